package page

import (
	"math/bits"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// keysPerZone is the most keys that a zone holds on average. Filing zones
// rather than keys makes the index a tenth the size, and spares most writes a
// visit to it.
const keysPerZone = 16

// zones is a table's deadline index.
type zones struct {
	dues  []deadline.Time // by prefix of place; nil in an empty table
	depth uint8
	index deadline.Index // each zone's due, under its id
}

// zoneID turns a zone's first place into its id, and back. Zones with one due
// come up in order of id, so reversing the bits has a sweep thin the table
// evenly, where it would otherwise empty it from one end.
func zoneID(first uint32) uint32 { return bits.Reverse32(first) }

func (z *zones) bytes() int {
	return len(z.dues)*int(unsafe.Sizeof(deadline.Never)) + z.index.Bytes()
}

// fit keeps the number of zones in step with the number of keys.
func (z *zones) fit(keys int) {
	switch {
	case z.dues == nil:
		z.dues = []deadline.Time{deadline.Never}
	case keys > keysPerZone<<z.depth:
		z.redraw(z.depth + 1)
	case z.depth > 0 && keys < keysPerZone<<z.depth/8:
		z.redraw(z.depth - 1)
	}
}

// redraw halves, keeps or joins the zones. Each inherits its bound, so that no object
// needs to be read.
func (z *zones) redraw(depth uint8) {
	next := zones{dues: make([]deadline.Time, 1<<depth), depth: depth}
	for i := range next.dues {
		first := uint32(uint64(i) * width(depth))
		last := first + uint32(width(depth)-1)
		next.dues[i] = min(z.dues[prefix(first, z.depth)], z.dues[prefix(last, z.depth)])
		next.index.Move(zoneID(first), deadline.Never, next.dues[i])
	}
	*z = next
}

// refill files the zones afresh, for entries whose places have changed.
func (z *zones) refill(entries []entry) {
	for i := range z.dues {
		z.dues[i] = deadline.Never
	}
	for _, e := range entries {
		if e.object != nil {
			due := &z.dues[prefix(e.place, z.depth)]
			*due = min(*due, e.object.MinDeadline())
		}
	}
	z.redraw(z.depth)
}

func (z *zones) refile(place uint32, due deadline.Time) {
	filed := &z.dues[prefix(place, z.depth)]
	z.index.Move(zoneID(start(place, z.depth)), *filed, due)
	*filed = due
}

func (z *zones) lower(place uint32, due deadline.Time) {
	if due != deadline.Never && due < z.dues[prefix(place, z.depth)] {
		z.refile(place, due)
	}
}

// MinDeadline returns a lower bound on every deadline in the table.
func (t *Table) MinDeadline() deadline.Time {
	_, due := t.zones.index.Earliest()
	return due
}

// NextExpired looks through the zone that is due first for an object that is due by
// cutoff, and returns its index. If there is none it files the zone under its
// true due instead. Either way it reports how many objects it looked at.
func (t *Table) NextExpired(cutoff deadline.Time) (at int, found bool, looked int) {
	id, _ := t.zones.index.Earliest()
	earliest := deadline.Never
	for at := range t.Bucket(id) {
		looked++
		due := t.entries[at].object.MinDeadline()
		if due <= cutoff {
			return at, true, looked
		}
		earliest = min(earliest, due)
	}
	t.Reindex(id, earliest)
	return 0, false, looked
}
