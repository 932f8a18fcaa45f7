package page

import (
	"math/bits"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// keysPerBucket is the most keys that a bucket holds on average. Indexing buckets
// rather than keys makes the index a tenth the size, and spares most writes a
// visit to it.
const keysPerBucket = 16

// buckets is a table's deadline index.
type buckets struct {
	minDeadlines []deadline.Time // by prefix of sortKey; nil in an empty table
	depth        uint8
	index        deadline.Index // each bucket's minDeadline, under its id
}

// bucketID turns a bucket's first sortKey into its id, and back. Buckets with one minDeadline
// come up in order of id, so reversing the bits has a sweep thin the table
// evenly, where it would otherwise empty it from one end.
func bucketID(first uint32) uint32 { return bits.Reverse32(first) }

func (z *buckets) bytes() int {
	return len(z.minDeadlines)*int(unsafe.Sizeof(deadline.Never)) + z.index.Bytes()
}

// fit keeps the number of buckets in step with the number of keys.
func (z *buckets) fit(keys int) {
	switch {
	case z.minDeadlines == nil:
		z.minDeadlines = []deadline.Time{deadline.Never}
	case keys > keysPerBucket<<z.depth:
		z.resize(z.depth + 1)
	case z.depth > 0 && keys < keysPerBucket<<z.depth/8:
		z.resize(z.depth - 1)
	}
}

// resize halves, keeps or joins the buckets. Each inherits its bound, so that no object
// needs to be read.
func (z *buckets) resize(depth uint8) {
	next := buckets{minDeadlines: make([]deadline.Time, 1<<depth), depth: depth}
	for i := range next.minDeadlines {
		first := uint32(uint64(i) * width(depth))
		last := first + uint32(width(depth)-1)
		next.minDeadlines[i] = min(z.minDeadlines[prefix(first, z.depth)], z.minDeadlines[prefix(last, z.depth)])
		next.index.Move(bucketID(first), deadline.Never, next.minDeadlines[i])
	}
	*z = next
}

// rebuild indexes the buckets afresh, for entries whose sort keys have changed.
func (z *buckets) rebuild(entries []entry) {
	for i := range z.minDeadlines {
		z.minDeadlines[i] = deadline.Never
	}
	for _, e := range entries {
		if e.object != nil {
			minDeadline := &z.minDeadlines[prefix(e.sortKey, z.depth)]
			*minDeadline = min(*minDeadline, e.object.MinDeadline())
		}
	}
	z.resize(z.depth)
}

func (z *buckets) reindex(sortKey uint32, minDeadline deadline.Time) {
	filed := &z.minDeadlines[prefix(sortKey, z.depth)]
	z.index.Move(bucketID(start(sortKey, z.depth)), *filed, minDeadline)
	*filed = minDeadline
}

func (z *buckets) lower(sortKey uint32, minDeadline deadline.Time) {
	if minDeadline != deadline.Never && minDeadline < z.minDeadlines[prefix(sortKey, z.depth)] {
		z.reindex(sortKey, minDeadline)
	}
}

// MinDeadline returns a lower bound on every deadline in the table.
func (t *Table) MinDeadline() deadline.Time {
	_, minDeadline := t.buckets.index.Earliest()
	return minDeadline
}

// NextExpired looks through the earliest bucket for an object whose MinDeadline is not after
// cutoff, and returns its index. If there is none, it makes the bucket's minDeadline exact
// instead. Either way it reports how many objects it looked at.
func (t *Table) NextExpired(cutoff deadline.Time) (at int, found bool, looked int) {
	id, _ := t.buckets.index.Earliest()
	earliest := deadline.Never
	for at := range t.Bucket(id) {
		looked++
		minDeadline := t.entries[at].object.MinDeadline()
		if minDeadline <= cutoff {
			return at, true, looked
		}
		earliest = min(earliest, minDeadline)
	}
	t.Reindex(id, earliest)
	return 0, false, looked
}
