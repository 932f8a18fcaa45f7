package page

import (
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// A lookup in a large store waits for memory two or three times in a row. These
// methods start one of those loads and return, so that a caller with other work, or
// other lookups, need not stand still meanwhile. None changes a result.

// cachedKeys is about the most keys whose table and objects stay in the cache.
const cachedKeys = 256

// Large reports whether a lookup is likely to wait for memory.
func (t *Table) Large() bool { return t.count > cachedKeys }

// FetchHome starts on the first load of a Find.
func (t *Table) FetchHome(position uint32) {
	if t.count > 0 {
		prefetch(unsafe.Pointer(&t.entries[t.home(t.place(position))]), 2)
	}
}

// FetchObject starts on the second.
func (t *Table) FetchObject(position uint32) {
	if t.count > 0 {
		e := &t.entries[t.seek(t.place(position))]
		prefetch(unsafe.Pointer(e.object), 2)
		e.prefetch()
	}
}

// Large reports whether a lookup of a field is likely to wait for memory.
func (o *Object) Large() bool { return o.kind() == kindBig && o.asBig().count > 64*cachedKeys }

// FetchDirectory starts on the first load of a Find in a large hash.
func (o *Object) FetchDirectory(hash Hash) {
	d := &o.asBig().directory
	prefetch(unsafe.Pointer(&d.entries[prefix(hash.Position(), d.depth)]), 1)
}

// FetchSlots starts on the second, but of the page's header and slots alone.
func (o *Object) FetchSlots(hash Hash) { prefetch(unsafe.Pointer(o.leafAt(hash.Position()).page), 3) }

// FetchRecord starts on the third.
func (o *Object) FetchRecord(hash Hash) {
	l := o.leafAt(hash.Position())
	slots := l.slots()
	for i := range slots {
		if s := slots[i].load(); s.tag() == hash.tag() {
			prefetch(unsafe.Pointer(&l.record(s)[0]), 2)
			return
		}
	}
}

// FindFetched is Find after those three, which so leaves the rest of the page alone.
func (o *Object) FindFetched(name string, hash Hash) (value string, until deadline.Time, at Spot) {
	return o.leafAt(hash.Position()).lookUp(name, hash)
}
