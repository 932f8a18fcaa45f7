package page

import (
	"encoding/binary"
	"slices"
	"unsafe"
)

// longText is a name or a value that is too long to be in its page.
type longText struct {
	data   *byte // nil if the place is free
	length uint32
	size   uint32 // bytes allocated
}

// longList heads an array of longText, in the same allocation so that a read
// waits for memory once. It is itself the array's first element, and so must have
// the same shape.
type longList struct {
	_      *byte
	places uint32
	units  uint32 // the size of its texts, in a unit that keeps 48 of the largest within 32 bits
}

const (
	longUnit  = 8 // every allocation is a multiple
	longLines = 3
)

// copyLong appends to nothing, which unlike make does not zero what it is about
// to overwrite.
func copyLong(text string) longText {
	b := append([]byte(nil), text...)
	return longText{unsafe.SliceData(b), uint32(len(b)), uint32(cap(b))}
}

func (t longText) String() string { return unsafe.String(t.data, t.length) }

// newLongList returns a list with at least that many places, all free.
func newLongList(places int) *longList {
	array := slices.Grow([]longText(nil), 1+places)
	list := (*longList)(unsafe.Pointer(unsafe.SliceData(array)))
	list.places = uint32(cap(array) - 1)
	return list
}

func (l *longList) texts() []longText {
	return unsafe.Slice((*longText)(unsafe.Pointer(l)), 1+l.places)[1:]
}

func (l *longList) bytes() int {
	if l == nil {
		return 0
	}
	return int(1+l.places)*int(unsafe.Sizeof(longText{})) + int(l.units)*longUnit
}

// set puts text at an index, in place of whatever is there.
func (l *longList) set(index uint32, text longText) {
	place := &l.texts()[index]
	l.units += text.size/longUnit - place.size/longUnit
	*place = text
}

// replace is set for a copy of text, which may lie over the old one if that is free.
func (l *longList) replace(index uint32, text string, free bool) {
	if old := l.texts()[index]; free && int(old.length) == len(text) {
		copy(unsafe.Slice(old.data, old.length), text)
	} else {
		l.set(index, copyLong(text))
	}
}

// packed returns an empty list with places for the texts of l, or nil if there
// are none.
func (l *longList) packed() *longList {
	if l == nil || l.units == 0 {
		return nil
	}
	texts := 0
	for _, text := range l.texts() {
		if text.data != nil {
			texts++
		}
	}
	return newLongList(texts)
}

// attach adds text to the long list and points c at it.
func (l *leaf) attach(c cell, text longText) {
	if l.long == nil {
		l.long = newLongList(1)
	}
	index := slices.Index(l.long.texts(), longText{})
	if index < 0 {
		full := l.long
		index = int(full.places)
		l.long = newLongList(index + index/2 + 1)
		l.long.units = full.units
		copy(l.long.texts(), full.texts())
	}
	l.long.set(uint32(index), text)
	binary.LittleEndian.PutUint32(c.bytes, uint32(index))
}

// reattach gives l the long texts of a record that was copied out of from. They are shared,
// not copied, so it pins a long value, and reports whether there was one.
func (l *leaf) reattach(from leaf, index int) (sharesValue bool) {
	s := &l.slots()[index]
	r := l.record(*s)
	for _, c := range [...]cell{r.name(), r.value()} {
		if c.long {
			l.attach(c, from.long.texts()[c.index()])
		}
	}
	if sharesValue = r.value().long; sharesValue {
		*s |= pinned
	}
	return sharesValue
}
