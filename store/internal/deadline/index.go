package deadline

import (
	"iter"

	"github.com/google/btree"
)

const (
	degree = 16
	// itemBytes is an item's share of a btree whose nodes are two-thirds full.
	itemBytes = 28
	treeBytes = 192
)

// Index orders groups of entries by time. Its owner names each group with an
// id, and remembers the time that it gave the group. A group whose time is
// [Never] is left out. The zero Index is empty.
type Index struct {
	first item                // the earliest, kept out so that reading it costs no descent
	rest  *btree.BTreeG[item] // nil while it would be empty
}

// item has no pointers, so the collector skips the tree's leaves.
type item struct {
	at Time // zero in the first of an empty index
	id uint32
}

func (a item) less(b item) bool { return a.at < b.at || a.at == b.at && a.id < b.id }

// Earliest returns the group with the earliest time, or Never.
func (x *Index) Earliest() (id uint32, at Time) {
	if x.first.at == 0 {
		return 0, Never
	}
	return x.first.id, x.first.at
}

// Move gives a group a new time. Moving from Never adds the group, and
// moving to Never removes it.
func (x *Index) Move(id uint32, from, to Time) {
	if from == to {
		return
	}
	if from != Never {
		x.remove(item{from, id})
	}
	if to != Never {
		x.add(item{to, id})
	}
	if x.rest != nil && x.rest.Len() == 0 {
		x.rest = nil
	}
}

func (x *Index) add(it item) {
	if x.first.at == 0 {
		x.first = it
		return
	}
	if it.less(x.first) {
		it, x.first = x.first, it
	}
	if x.rest == nil {
		x.rest = btree.NewWithFreeListG(degree, item.less, btree.NewFreeListG[item](1))
	}
	x.rest.ReplaceOrInsert(it)
}

func (x *Index) remove(it item) {
	switch {
	case it != x.first:
		x.rest.Delete(it)
	case x.rest == nil:
		x.first = item{}
	default:
		x.first, _ = x.rest.DeleteMin()
	}
}

// Clone returns an independent copy in constant time.
func (x *Index) Clone() Index {
	if x.rest == nil {
		return *x
	}
	return Index{x.first, x.rest.Clone()}
}

// Bytes estimates the heap that the index holds.
func (x *Index) Bytes() int {
	if x.rest == nil {
		return 0
	}
	return treeBytes + x.rest.Len()*itemBytes
}

// All yields each group's id and time, earliest first.
func (x *Index) All() iter.Seq2[uint32, Time] {
	return func(yield func(uint32, Time) bool) {
		if x.first.at != 0 && yield(x.first.id, x.first.at) && x.rest != nil {
			x.rest.Ascend(func(it item) bool { return yield(it.id, it.at) })
		}
	}
}
