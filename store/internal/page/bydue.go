package page

import (
	"iter"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// BucketsByDeadline yields the id and the due of each zone that has one, earliest first.
// No zone may be refiled meanwhile.
func (t *Table) BucketsByDeadline() iter.Seq2[uint32, deadline.Time] { return t.zones.index.All() }

// Bucket yields the index of each object in a zone.
func (t *Table) Bucket(id uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := zoneID(id)
		last := first + uint32(width(t.zones.depth)-1)
		for at, lastHome := t.seek(first), t.home(last); at < lastHome || t.entries[at].object != nil; at++ {
			if t.entries[at].object == nil {
				continue
			}
			if t.entries[at].place > last {
				return
			}
			if next := &t.entries[at+1]; next.object != nil {
				prefetch(unsafe.Pointer(next.object), next.lines())
			}
			if !yield(at) {
				return
			}
		}
	}
}

// Reindex files a zone under the earliest due of its objects.
func (t *Table) Reindex(id uint32, due deadline.Time) { t.zones.refile(zoneID(id), due) }

// PagesByDeadline yields the position and the due of each page of a hash that has one,
// earliest first. The hash must not change meanwhile.
func (o *Object) PagesByDeadline() iter.Seq2[uint32, deadline.Time] {
	return func(yield func(uint32, deadline.Time) bool) {
		if o.kind() == kindBig {
			o.asBig().index.All()(yield)
		} else if due := o.MinFieldDeadline(); due != deadline.Never {
			yield(0, due)
		}
	}
}

// PagesWithoutDeadline yields the positions of the other pages.
func (o *Object) PagesWithoutDeadline() iter.Seq[uint32] {
	return func(yield func(uint32) bool) {
		for cursor := uint64(0); cursor < End; cursor = o.After(uint32(cursor)) {
			if o.MinDeadlineAt(uint32(cursor)) == deadline.Never && !yield(uint32(cursor)) {
				return
			}
		}
	}
}
