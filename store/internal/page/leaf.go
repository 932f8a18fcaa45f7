package page

import (
	"slices"

	"github.com/wilt/wilt/store/internal/deadline"
)

// leaf is a page with the long texts that its records refer to. A method with
// a pointer receiver may replace either.
type leaf struct {
	*page
	long *longList // nil until there is one, and always in a small hash
}

func (l leaf) bytes() int { return int(l.size) + l.long.bytes() }

// text pins nothing: a live value that is not pinned may change under the result.
func (l leaf) text(c cell) string {
	if c.long {
		return l.long.texts()[c.index()].String()
	}
	return view(c.bytes)
}

func (l leaf) name(s slot) string  { return l.text(l.record(s).name()) }
func (l leaf) value(s slot) string { return l.text(l.record(s).value()) }

func (l leaf) field(index int) Field {
	s := l.slots()[index].pin()
	return Field{l.name(s), l.value(s), l.header(s).deadline()}
}

// indexOf returns the index of a field's slot, or -1.
func (l leaf) indexOf(name string, tag uint8) int {
	for i, s := range l.loadSlots {
		if s.tag() == tag && l.name(s) == name {
			return i
		}
	}
	return -1
}

// put stores f at the given index, or at the end if that is -1, and returns
// the index.
func (l *leaf) put(index int, tag uint8, f Field) int {
	size := recordSize(f.Name, f.Value)
	flags := slot(tag)
	if index < 0 {
		if l.room() < slotSize+size {
			l.grow(slotSize + size)
		}
		index = int(l.count)
		l.addSlot(hole)
	} else {
		flags = l.slots()[index]
		old := l.record(flags)
		if l.overwrite(old, &l.slots()[index], f.Value) {
			l.setDeadline(index, f.Deadline)
			return index
		}
		l.discard(old)
		if l.room() < size {
			l.slots()[index] = hole
			l.grow(size)
		}
	}

	s, r := l.allocRecord(size, flags)
	r.setHeader(f.Name, f.Value, f.Deadline)
	if isLong(f.Name) || isLong(f.Value) {
		l.fill(r.name(), f.Name)
		l.fill(r.value(), f.Value)
	} else {
		copy(r[recordHeader:], f.Name)
		copy(r[recordHeader+len(f.Name):], f.Value)
	}
	l.slots()[index] = s
	l.minDeadline = min(l.minDeadline, f.Deadline)
	return index
}

// overwrite gives a record a new value, unless that takes a new record. It writes over
// nothing that is pinned.
func (l leaf) overwrite(r record, s *slot, value string) bool {
	switch {
	case lengthOf(value) != r[valueLengthAt]:
		return false
	case isLong(value): // strings point at the text, and the cell has only its index
		l.long.replace(r.value().index(), value, *s&pinned == 0)
		*s &^= pinned
	case *s&pinned != 0:
		return false
	default:
		copy(r.value().bytes, value)
	}
	return true
}

// grow makes room for need bytes. A page that is only being filled gets no more
// than its size class adds, because most hashes soon stop growing. One that is
// being rewritten gets room for several more writes, to be copied less often.
// The quarter trades memory against speed: three eighths would make a write to a
// cached page a tenth quicker, and a rewritten store a ninth larger.
func (l *leaf) grow(need int) {
	if l.garbage > 0 {
		need += (l.live() + need) / 4
	}
	*l = l.rebuilt(l.Key(), need)
}

func (l *leaf) fill(c cell, text string) {
	if c.long {
		l.attach(c, copyLong(text))
	} else {
		copy(c.bytes, text)
	}
}

// discard turns r into garbage and lets go of its long texts.
func (l leaf) discard(r record) {
	l.garbage += uint32(r.size())
	if !r.hasLong() {
		return
	}
	for _, c := range [...]cell{r.name(), r.value()} {
		if c.long {
			l.long.set(c.index(), longText{})
		}
	}
}

func (l leaf) deadlineAt(index int) deadline.Time {
	return l.header(l.slots()[index].load()).deadline()
}

func (l leaf) setDeadline(index int, until deadline.Time) {
	l.header(l.slots()[index]).setDeadline(until)
	l.minDeadline = min(l.minDeadline, until)
}

func (l leaf) remove(index int) {
	slots := l.slots()
	l.discard(l.record(slots[index]))
	l.count = uint16(len(slices.Delete(slots, index, index+1)))
}

// removeExpired removes the fields that have expired by cutoff, appends them to gone, and
// makes the page's minDeadline exact.
func (l leaf) removeExpired(cutoff deadline.Time, gone []Field) []Field {
	slots := l.slots()
	l.count, l.minDeadline = 0, deadline.Never
	for _, s := range slots {
		r := l.record(s)
		if until := r.deadline(); until > cutoff {
			slots[l.count] = s
			l.count++
			l.minDeadline = min(l.minDeadline, until)
		} else {
			gone = append(gone, Field{l.text(r.name()), l.text(r.value()), until})
			l.discard(r)
		}
	}
	return gone
}

// shrink gives back the memory of removed fields, if there is enough of it.
func (l *leaf) shrink(tight bool) {
	need := slotsAt(l.keyLen()) + l.live()
	if need < int(l.size)/2 || tight && l.garbage > 0 {
		*l = l.rebuilt(l.Key(), 0)
	}
}

// rebuilt returns a copy of l without garbage, with the fields in the same
// order and spare bytes of room.
func (l leaf) rebuilt(key string, spare int) leaf {
	next := leaf{l.emptyLike(key, l.live()+spare), l.long.packed()}
	next.minDeadline, next.count = l.minDeadline, l.count
	from, to, slots := l.memory(), next.memory(), next.slots()
	used := 0
	for i, s := range l.loadSlots {
		if s != hole {
			r := record(from[len(from)-s.distance():])
			size := r.size()
			used += size
			copy(to[len(to)-used:], r[:size])
			slots[i] = s.movedTo(used)
		}
	}
	next.used = uint32(used)
	if next.long != nil {
		for i, s := range slots {
			if s != hole && next.reattach(l, i) {
				l.slots()[i].pin() // l may live on, as the source of a Copy does
			}
		}
	}
	return next
}

// copyRecord copies one record into l, which must have room for it, from a leaf that will not
// be changed again.
func (l *leaf) copyRecord(from leaf, s slot) {
	source := from.record(s)
	s, r := l.allocRecord(source.size(), s)
	copy(r, source)
	l.addSlot(s)
	l.minDeadline = min(l.minDeadline, r.deadline())
	if r.hasLong() {
		l.reattach(from, int(l.count)-1)
	}
}
