package page

import (
	"sync/atomic"
	"unsafe"
)

// A lookup in a large store waits for memory two or three times in a row. A prefetch starts
// one of those loads and returns, so that the caller can work meanwhile. None changes a result.

func prefetch(p unsafe.Pointer, lines int) { prefetchAt(uintptr(p), lines) }

// About the most that stays in the processor's caches, where a prefetch is a waste.
const (
	cachedBytes  = 64 << 10 // in each of a store's tables, with their objects
	cachedFields = 1 << 14  // in one hash
)

// Prefetcher knows where a large table's entries are, so that a call can ask for its own
// before it has the table's lock. A stale one only has the wrong memory loaded.
type Prefetcher struct {
	first atomic.Uintptr // zero for a table that is not large
	homes atomic.Uint32
}

// Update points p at t as it is now, with objects of that many bytes.
func (p *Prefetcher) Update(t *Table, bytes int64) {
	var first uintptr
	if bytes > cachedBytes && t.count > 0 {
		first = uintptr(unsafe.Pointer(&t.entries[0]))
	}
	if first != p.first.Load() || first != 0 && uint32(t.homes) != p.homes.Load() {
		p.homes.Store(uint32(t.homes))
		p.first.Store(first)
	}
}

// Large reports whether a lookup is likely to wait for memory.
func (p *Prefetcher) Large() bool { return p.first.Load() != 0 }

// PrefetchEntry starts loading the entry of a large table at which a Find begins.
func (p *Prefetcher) PrefetchEntry(position uint32) { prefetchAt(p.home(position), 2) }

func (p *Prefetcher) home(position uint32) uintptr {
	return p.first.Load() + uintptr(uint64(position)*uint64(p.homes.Load())>>32)*unsafe.Sizeof(entry{})
}

// PrefetchObject starts loading the object that a Find is likely to return.
func (t *Table) PrefetchObject(position uint32) {
	if t.count == 0 {
		return
	}
	sortKey := t.sortKey(position)
	if e := &t.entries[t.seek(sortKey)]; e.sortKey == sortKey {
		prefetch(unsafe.Pointer(e.object), e.lines())
	}
}

// prefetch starts loading all that a lookup reads of a leaf.
func (l leaf) prefetch() {
	if l.long == nil {
		prefetch(unsafe.Pointer(l.page), leafLines)
	} else { // a long text takes only an index's room in the page
		prefetch(unsafe.Pointer(l.page), leafLines/2)
		prefetch(unsafe.Pointer(l.long), longLines)
	}
}

// Large reports whether a lookup of a field is likely to wait for memory.
func (o *Object) Large() bool { return o.kind() == kindBig && o.asBig().count > cachedFields }
