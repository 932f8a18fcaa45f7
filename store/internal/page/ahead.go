package page

import (
	"sync/atomic"
	"unsafe"
)

// A lookup in a large store waits for memory two or three times in a row. These
// methods start one of those loads and return, so that a caller with other work, or
// other lookups, need not stand still meanwhile. None changes a result.

func prefetch(p unsafe.Pointer, lines int) { prefetchAt(uintptr(p), lines) }

// About the most that stays in a core's own cache.
const (
	cachedKeys   = 64      // in each shard's table
	cachedFields = 1 << 14 // in one hash
)

// Large reports whether a lookup is likely to wait for memory.
func (t *Table) Large() bool { return t.count > cachedKeys }

// Beacon says where a large table's entries are, to those who do not hold its lock
// yet. A stale one only has the wrong memory loaded.
type Beacon struct {
	first atomic.Uintptr // zero for a table that is not large, or is shuffled
	homes atomic.Uint32
}

// Follow points b at t as it is now.
func (b *Beacon) Follow(t *Table) {
	var first uintptr
	if t.Large() && t.shuffle == nil {
		first = uintptr(unsafe.Pointer(&t.entries[0]))
	}
	if first != b.first.Load() || first != 0 && uint32(t.homes) != b.homes.Load() {
		b.homes.Store(uint32(t.homes))
		b.first.Store(first)
	}
}

// FetchHome starts on the first load of a Find.
func (b *Beacon) FetchHome(position uint32) {
	if first := b.first.Load(); first != 0 {
		prefetchAt(b.home(first, position), 2)
	}
}

func (b *Beacon) home(first uintptr, position uint32) uintptr {
	return first + uintptr(uint64(position)*uint64(b.homes.Load())>>32)*unsafe.Sizeof(entry{})
}

// FetchObject starts on the second, and returns where the key is likely to be.
func (t *Table) FetchObject(position uint32) (at int) {
	if t.count == 0 {
		return 0
	}
	place := t.place(position)
	if at = t.seek(place); t.has(at, place) {
		e := &t.entries[at]
		prefetch(unsafe.Pointer(e.object), e.lines())
	}
	return at
}

// Large reports whether a lookup of a field is likely to wait for memory.
func (o *Object) Large() bool { return o.kind() == kindBig && o.asBig().count > cachedFields }
