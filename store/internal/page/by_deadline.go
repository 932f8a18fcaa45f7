package page

import (
	"iter"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// BucketsByDeadline yields the id and the minDeadline of each bucket that has one, earliest first.
// No bucket may be reindexed meanwhile.
func (t *Table) BucketsByDeadline() iter.Seq2[uint32, deadline.Time] { return t.buckets.index.All() }

// Bucket yields the index of each object in a bucket.
func (t *Table) Bucket(id uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		first := bucketID(id)
		last := first + uint32(width(t.buckets.depth)-1)
		for at, lastHome := t.seek(first), t.home(last); at < lastHome || t.entries[at].object != nil; at++ {
			if t.entries[at].object == nil {
				continue
			}
			if t.entries[at].sortKey > last {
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

// Reindex gives a bucket a new minDeadline.
func (t *Table) Reindex(id uint32, minDeadline deadline.Time) {
	t.buckets.reindex(bucketID(id), minDeadline)
}

// PagesByDeadline yields the position and the minDeadline of each page of a hash that has one,
// earliest first. The hash must not change meanwhile.
func (o *Object) PagesByDeadline() iter.Seq2[uint32, deadline.Time] {
	return func(yield func(uint32, deadline.Time) bool) {
		if o.kind() == kindBig {
			o.asBig().index.All()(yield)
		} else if minDeadline := o.MinFieldDeadline(); minDeadline != deadline.Never {
			yield(0, minDeadline)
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
