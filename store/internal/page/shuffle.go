package page

import (
	"iter"

	"github.com/wilt/wilt/store/internal/deadline"
)

// A table in order of position is fast only while the positions are spread
// evenly. Keys that come or go in the order of a scan are not: they cluster in
// some of the homes and leave gaps in the rest.
//
// A table that meets a cluster or a gap shuffles itself. It then stores each key by
// its position times shuffleFactor, which spreads any range over all the homes,
// and keeps a sorted list of the positions for scans. A lookup costs the same,
// and a key about 5 bytes more. Each resize looks whether the order can come
// back.

// The limits of an even table. Random keys pass one less than once in a billion
// changes.
const (
	maxProbe = 48   // entries between a key and its home
	maxShift = 1024 // entries that one change moves
	maxGap   = 512  // empty homes in a row
)

// shuffleFactor is 2^32 over the golden ratio, and unshuffleFactor its inverse.
const (
	shuffleFactor   = 0x9e3779b9
	unshuffleFactor = 0x144cbc89
)

// shuffle is what a table keeps only while it is shuffled.
type shuffle struct {
	positions ordered[struct{}]
	// untilResize is the insertions and removals left until a resize that the load
	// does not ask for, so that a table of steady size gets its order back too.
	untilResize int
}

func (a *array) sortKey(position uint32) uint32 {
	if a.shuffle != nil {
		return position * shuffleFactor
	}
	return position
}

func (a *array) position(sortKey uint32) uint32 {
	if a.shuffle != nil {
		return sortKey * unshuffleFactor
	}
	return sortKey
}

// clustered reports whether the entries from one index to another, which a change
// has just moved, are too many or too far from home.
func (a *array) clustered(from, to int) bool {
	for at := from; at <= to; at++ {
		if at-a.home(a.entries[at].sortKey) > maxProbe {
			return true
		}
	}
	return to-from > maxShift
}

// inGap reports whether the empty entry at an index is one of too many.
func (a *array) inGap(at int) bool {
	from, to := at, at
	for from > 0 && at-from <= maxGap && a.entries[from-1].object == nil {
		from--
	}
	for to < a.homes && to-from <= maxGap && a.entries[to].object == nil {
		to++
	}
	return to-from > maxGap
}

// wouldBeEven reports whether a shuffled table would keep well within the limits
// if it were in order.
func (a *array) wouldBeEven() bool {
	next := 0
	for at := range a.fromShuffled(0) {
		home := a.home(a.position(a.entries[at].sortKey))
		if next-home > maxProbe/2 || home-next > maxGap/2 {
			return false
		}
		next = max(next, home) + 1
	}
	return a.homes-next <= maxGap/2
}

// reorder shuffles a table that is in order, or the reverse.
func (t *Table) reorder() {
	old := t.array
	t.array = newArray(t.count)
	if old.shuffle == nil {
		t.shuffle = &shuffle{untilResize: t.count}
	}
	for _, e := range old.entries {
		if e.object != nil {
			position := old.position(e.sortKey)
			e.sortKey = t.sortKey(position)
			t.add(e)
			if t.shuffle != nil {
				t.shuffle.positions.put(position, struct{}{})
			}
		}
	}
	if t.MinDeadline() != deadline.Never {
		t.buckets.rebuild(t.entries)
	}
}

// fromShuffled is From for a shuffled table.
func (a *array) fromShuffled(from uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		for position := range a.shuffle.positions.from(from) {
			sortKey := a.sortKey(position)
			for at := a.seek(sortKey); a.has(at, sortKey); at++ {
				if !yield(at) {
					return
				}
			}
		}
	}
}
