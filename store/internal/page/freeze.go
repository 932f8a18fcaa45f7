package page

import (
	"iter"
	"math/bits"
	"slices"
	"sync/atomic"
)

// Frozen is a table's contents at one instant. It is read without a lock, and
// only for keys, values, deadlines and [Object.Fields].
type Frozen struct{ freeze *freeze }

// freeze is what a Frozen and its table both know.
type freeze struct {
	array atomic.Pointer[array] // nil once released
	older *freeze               // belongs to the table, under its lock
}

// Freeze returns the table as it is now, in constant time. Until
// [Frozen.Release] the table pays, by copying whatever it is about to change.
func (t *Table) Freeze() Frozen {
	t.forgetReleased()
	t.freezes = &freeze{older: t.freezes}
	now := t.array
	t.freezes.array.Store(&now)
	return Frozen{t.freezes}
}

// Release ends the freeze: nothing is copied on its account any more, and the
// old versions of what has changed are let go. Its objects must not be read
// again. It needs no lock, whatever has become of the table, and may be repeated.
func (f Frozen) Release() { f.freeze.array.Store(nil) }

// Objects yields every object, expired or not. It jumps about so that any stretch of
// them is spread evenly, and a table that is filled with them need not shuffle.
func (f Frozen) Objects() iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		const block = 4 // entries in a cache line
		entries := f.freeze.array.Load().entries
		depth := uint8(bits.Len(uint(len(entries) / block)))
		for i := range uint32(1) << depth {
			first := block * prefix(bits.Reverse32(i), depth)
			for at := first; at < min(first+block, len(entries)); at++ {
				if o := entries[at].object; o != nil && !yield(o) {
					return
				}
			}
		}
	}
}

// holds reports whether f is not released and has this very object.
func (f *freeze) holds(o *Object, position uint32) bool {
	a := f.array.Load()
	if a == nil || a.homes == 0 {
		return false
	}
	sortKey := a.sortKey(position)
	for at := a.seek(sortKey); a.has(at, sortKey); at++ {
		if a.entries[at].object == o {
			return true
		}
	}
	return false
}

// shares reports whether a Frozen holds the object at an index.
func (t *Table) shares(at int) bool {
	for f := t.freezes; f != nil; f = f.older {
		if f.holds(t.At(at)) {
			return true
		}
	}
	return false
}

// Edit returns the object at an index, ready to be changed in place. If a Frozen
// holds it, a clone takes its place first.
func (t *Table) Edit(at int) *Object {
	if t.freezes != nil {
		t.unshare(at)
	}
	return t.entries[at].object
}

func (t *Table) unshare(at int) {
	t.forgetReleased()
	if !t.shares(at) {
		return
	}
	t.unshareEntries()
	e := &t.entries[at]
	if e.object.kind() != kindBig {
		e.object = e.object.Clone(e.object.Key())
		return
	}
	// The index moves to the successor, since no reader of a Frozen looks at it.
	e.object = &e.object.asBig().successor().Object
}

// unshareEntries comes before any change to the entries.
func (t *Table) unshareEntries() {
	t.forgetReleased()
	for f := t.freezes; f != nil && t.count > 0; f = f.older {
		if a := f.array.Load(); a != nil && a.homes > 0 && &a.entries[0] == &t.entries[0] {
			t.entries = slices.Clone(t.entries)
		}
	}
}

func (t *Table) forgetReleased() {
	for link := &t.freezes; *link != nil; {
		if f := *link; f.array.Load() == nil {
			*link = f.older
		} else {
			link = &f.older
		}
	}
}
