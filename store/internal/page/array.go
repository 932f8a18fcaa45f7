package page

import (
	"slices"
	"sync/atomic"
)

// array is the part of a table that a Frozen holds.
//
// It is open addressing with its entries sorted by their sortKey: an entry sits at its
// home or, pushed by earlier ones, in the unbroken run after it. So a miss ends
// early, resizing is one pass, and a scan resumes from a position. The last
// entry is always empty, which ends every run.
type array struct {
	entries []entry
	homes   int      // entries that can be a home; the rest let the last run grow
	shuffle *shuffle // nil while each sortKey is its position
}

type entry struct {
	object  *Object // nil if the entry is empty
	sortKey uint32
	flags   uint32 // a string's Usage, or else hashFlag and the cache lines to prefetch
}

// hashFlag says that the object is a hash, without a cache miss to find out.
const hashFlag = 1 << 30

func newEntry(o *Object, sortKey uint32) entry {
	switch o.kind() {
	case kindString:
		return entry{o, sortKey, 0}
	case kindSmall:
		return entry{o, sortKey, hashFlag | smallLines}
	default:
		return entry{o, sortKey, hashFlag | bigLines}
	}
}

// lines returns how much of the object to fetch. It loads atomically, since readers who
// share the lock may be changing a string's Usage.
func (e *entry) lines() int {
	if flags := atomic.LoadUint32(&e.flags); flags&hashFlag != 0 {
		return int(flags - hashFlag)
	}
	return stringLines
}

// newArray returns an empty array for that many keys.
func newArray(keys int) array {
	homes := int(int64(keys)*100/resizedLoad) + 1
	entries := slices.Grow([]entry(nil), homes+min(homes/4+1, 32))
	return array{entries: entries[:cap(entries)], homes: homes}
}

func (a *array) home(sortKey uint32) int { return int(uint64(sortKey) * uint64(a.homes) >> 32) }

// seek returns where a run would hold sortKey: the first index from its home on
// that is empty or has no smaller one. The array must have entries.
func (a *array) seek(sortKey uint32) int {
	at := a.home(sortKey)
	for a.entries[at].object != nil && a.entries[at].sortKey < sortKey {
		at++
	}
	return at
}

// has reports whether an entry with that sortKey is at an index.
func (a *array) has(at int, sortKey uint32) bool {
	return a.entries[at].object != nil && a.entries[at].sortKey == sortKey
}

// add puts e at the index at, and pushes the rest of its run up to the index last.
func (a *array) add(e entry) (at, last int) {
	at = a.seek(e.sortKey)
	for last = at; a.entries[last].object != nil; {
		last++
	}
	a.reach(last)
	copy(a.entries[at+1:], a.entries[at:last])
	a.entries[at] = e
	return at, last
}

// drop takes out the entry at an index, pulls the rest of its run closer to
// home, and returns the index that has become empty.
func (a *array) drop(at int) (emptied int) {
	end := at + 1
	for a.entries[end].object != nil && a.home(a.entries[end].sortKey) < end {
		end++
	}
	copy(a.entries[at:], a.entries[at+1:end])
	a.entries[end-1] = entry{}
	return end - 1
}

// reach makes sure that an empty entry follows the one at an index.
func (a *array) reach(at int) {
	if at+1 == len(a.entries) {
		// Not append, which would add a quarter for the sake of one long run.
		longer := make([]entry, len(a.entries)+len(a.entries)/32+2)
		copy(longer, a.entries)
		a.entries = longer
	}
}

// resized returns a's entries in an array for that many keys, and how far from
// home the furthest one is there.
func (a *array) resized(keys int) (next array, probe int) {
	next = newArray(keys)
	next.shuffle = a.shuffle
	at := -1
	for _, e := range a.entries {
		if e.object != nil {
			home := next.home(e.sortKey)
			at = max(at+1, home)
			probe = max(probe, at-home)
			next.reach(at)
			next.entries[at] = e
		}
	}
	return next, probe
}
