package page

import (
	"iter"
	"math/rand/v2"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Field is one field of a hash.
type Field struct {
	Name     string
	Value    string
	Deadline deadline.Time
}

// FieldBuffer has room for the fields of one page.
type FieldBuffer [maxFields]Field

// Location is where a field is in a hash, or would go. It holds until the hash
// gains or loses a field, and is as good in a clone.
type Location struct {
	hash  Hash
	index int // of the slot, or -1
}

// Missing returns the location of a field that is known not to exist.
func Missing(hash Hash) Location { return Location{hash, -1} }

// Found reports whether the field exists.
func (s Location) Found() bool { return s.index >= 0 }

// NewHash returns an empty hash, with room for a first field of that many bytes.
func NewHash(key string, fieldBytes int) *Object {
	if isLong(key) {
		return &promote(newPage("", deadline.Never, 0), key).Object
	}
	return &newPage(key, deadline.Never, slotSize+recordHeader+min(fieldBytes, 2*longMark)).Object
}

func (o *Object) leafAt(position uint32) leaf {
	if o.kind() == kindSmall {
		return leaf{page: o.asPage()}
	}
	return o.asBig().directory.leafAt(position)
}

// Find looks a field up, expired or not. It leaves the value free to be overwritten.
func (o *Object) Find(name string, hash Hash) (until deadline.Time, at Location) {
	_, until, at = o.lookUp(name, hash, prefetchLeaf)
	return until, at
}

// Get is Find that also pins the value, and returns it.
func (o *Object) Get(name string, hash Hash) (value string, until deadline.Time, at Location) {
	return o.lookUp(name, hash, prefetchLeaf|pinValue)
}

// What a lookup does besides finding the field.
const (
	prefetchLeaf = 1 << iota
	pinValue
)

func (o *Object) lookUp(name string, hash Hash, also uint8) (value string, until deadline.Time, at Location) {
	l := leaf{page: o.asPage()}
	if o.kind() == kindBig {
		if l = o.asBig().directory.leafAt(hash.Position()); also&prefetchLeaf != 0 {
			l.prefetch()
		}
	}
	slots := l.slots()
	for i := nextWith(slots, hash.tag(), 0); i < len(slots); i = nextWith(slots, hash.tag(), i+1) {
		s := slots[i].load()
		h := l.header(s)
		if h.hasLong() {
			return l.lookUpLong(name, hash, also)
		}
		if l.bytesAt(l.nameAt(s), int(h[nameLengthAt])) != name {
			continue // another name with this tag
		}
		if also&pinValue != 0 {
			value = l.bytesAt(l.nameAt(slots[i].pin())+len(name), int(h[valueLengthAt]))
		}
		return value, h.deadline(), Location{hash, i}
	}
	return "", deadline.Never, Missing(hash)
}

// lookUpLong is the rest of lookUp for one that meets a long text.
func (l leaf) lookUpLong(name string, hash Hash, also uint8) (value string, until deadline.Time, at Location) {
	index := l.indexOf(name, hash.tag())
	if index < 0 {
		return "", deadline.Never, Missing(hash)
	}
	if also&pinValue != 0 {
		value = l.value(l.slots()[index].pin())
	}
	return value, l.deadlineAt(index), Location{hash, index}
}

// nextWith returns the index of the first slot from an index on that has a tag, or len(slots).
func nextWith(slots []slot, tag uint8, from int) int {
	for uint(from) < uint(len(slots)) && slots[from].load().tag() != tag {
		from++
	}
	return from
}

// Put stores a copy of f at its location, and returns the location that it then has.
func (o *Object) Put(at Location, f Field, config *Config) (*Object, Location) {
	if o.kind() == kindSmall {
		l := leaf{page: o.asPage()}
		if (at.Found() || l.count < maxFields) && !isLong(f.Name) && !isLong(f.Value) {
			at.index = l.put(at.index, at.hash.tag(), f)
			return &l.Object, at
		}
		o = &promote(l.page, o.Key()).Object
	}
	b := o.asBig()
	if !at.Found() {
		if l := b.directory.leafAt(at.hash.Position()); l.count >= maxFields {
			b.split(l, at.hash.Position(), config)
		}
	}
	e := b.open(at.hash.Position())
	if at.Found() {
		b.latest.remove(e.deadlineAt(at.index))
	}
	b.latest.add(f.Deadline)
	at.index = e.put(at.index, at.hash.tag(), f)
	b.close(&e)
	return o, at
}

// MoveBack returns a field that has just been Put to the place in its page's
// order that it had before it was deleted.
func (o *Object) MoveBack(at, before Location) {
	slots := o.leafAt(at.hash.Position()).slots()
	for i := at.index; i > before.index; i-- {
		slots[i], slots[i-1] = slots[i-1], slots[i]
	}
}

// SetFieldDeadline sets the deadline of the field that was found at a location.
func (o *Object) SetFieldDeadline(at Location, until deadline.Time) {
	if o.kind() == kindSmall {
		leaf{page: o.asPage()}.setDeadline(at.index, until)
		return
	}
	b := o.asBig()
	e := b.open(at.hash.Position())
	b.latest.remove(e.deadlineAt(at.index))
	b.latest.add(until)
	e.setDeadline(at.index, until)
	b.close(&e)
}

// Delete removes the field that was found at a location.
func (o *Object) Delete(at Location, config *Config) *Object {
	if o.kind() == kindBig {
		o.asBig().latest.remove(o.leafAt(at.hash.Position()).deadlineAt(at.index))
	}
	return o.removeFrom(at.hash.Position(), config, func(l leaf) { l.remove(at.index) })
}

// RemoveExpired removes the fields that have expired by cutoff from the page at position. It
// returns them, in batch if they fit, and how many fields the page kept.
func (o *Object) RemoveExpired(position uint32, cutoff deadline.Time, batch *FieldBuffer, config *Config) (next *Object, gone []Field, kept int) {
	next = o.removeFrom(position, config, func(l leaf) {
		gone = l.removeExpired(cutoff, batch[:0])
		kept = int(l.count)
	})
	if next.kind() == kindBig {
		for _, f := range gone {
			next.asBig().latest.remove(f.Deadline)
		}
	}
	return next, gone, kept
}

// removeFrom has remove take fields from the page at position, then gives back
// whatever memory that frees.
func (o *Object) removeFrom(position uint32, config *Config, remove func(leaf)) *Object {
	if o.kind() == kindSmall {
		l := leaf{page: o.asPage()}
		remove(l)
		if l.count > 0 { // an empty hash is about to be dropped
			l.shrink(config.Tight)
		}
		return &l.Object
	}
	b := o.asBig()
	prefetch(unsafe.Pointer(b.directory.entryAt(position).page), leafLines)
	prefetch(unsafe.Pointer(b.directory.entryAt(position^uint32(width(b.directory.depth))).page), 1) // the likely sibling
	e := b.open(position)
	remove(e.leaf)
	e.shrink(config.Tight)
	b.close(&e)
	b.merge(position, e.leaf)
	b.directory.shrink(b.count)
	return b.demoted()
}

// MinDeadlineAt returns the minDeadline of the page at position.
func (o *Object) MinDeadlineAt(position uint32) deadline.Time { return o.leafAt(position).minDeadline }

// Soonest returns the position of the page with the earliest minDeadline.
func (o *Object) Soonest() uint32 {
	if o.kind() == kindSmall {
		return 0
	}
	position, _ := o.asBig().index.Earliest()
	return position
}

// Page visits the fields of the page at cursor, expired or not, and returns the next
// cursor, which is [End] after the last page.
func (o *Object) Page(cursor uint32, config *Config, visit func(Field)) uint64 {
	l := o.leafAt(cursor)
	// If the page has merged since the cursor was made, part of it has been seen.
	partly := cursor != start(cursor, l.depth)
	for i := range int(l.count) {
		if f := l.field(i); !partly || config.Hash(f.Name).Position() >= cursor {
			visit(f)
		}
	}
	return l.after(cursor)
}

// after returns the cursor of the page that follows p, which is at cursor.
func (p *page) after(cursor uint32) uint64 { return uint64(start(cursor, p.depth)) + width(p.depth) }

// Fields yields every field, expired or not. The hash must not change meanwhile.
func (o *Object) Fields() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for cursor := uint64(0); cursor < End; {
			l := o.leafAt(uint32(cursor))
			for i := range int(l.count) {
				if !yield(l.field(i)) {
					return
				}
			}
			cursor = l.after(uint32(cursor))
		}
	}
}

// RandomField returns a field of a hash that is not empty, each as likely as
// any other.
func (o *Object) RandomField() Field {
	if o.kind() == kindSmall {
		l := leaf{page: o.asPage()}
		return l.field(rand.IntN(int(l.count)))
	}
	for {
		// Every leaf counts as if it were full.
		l := o.asBig().directory.randomLeaf()
		if index := rand.IntN(max(maxFields, int(l.count))); index < int(l.count) {
			return l.field(index)
		}
	}
}

// RandomCost estimates how many tries RandomField takes.
func (o *Object) RandomCost() int {
	if o.kind() == kindSmall {
		return 1
	}
	return o.asBig().directory.sampleRange()*maxFields/o.Len() + 1
}

// After returns the cursor of the page that follows the one at cursor.
func (o *Object) After(cursor uint32) uint64 { return o.leafAt(cursor).after(cursor) }

// ValueAt pins the value of the field that was found or put at a location.
func (o *Object) ValueAt(at Location) string {
	l := o.leafAt(at.hash.Position())
	return l.value(l.slots()[at.index].pin())
}

// PeekValueAt is ValueAt without the pin, so the string is good only until the hash changes.
func (o *Object) PeekValueAt(at Location) string {
	l := o.leafAt(at.hash.Position())
	return l.value(l.slots()[at.index].load())
}

// Trim gives back the spare room of the page that a location is in.
func (o *Object) Trim(at Location) *Object {
	if o.kind() == kindSmall {
		return &leaf{page: o.asPage()}.rebuilt(o.Key(), 0).Object
	}
	e := o.asBig().open(at.hash.Position())
	e.leaf = e.rebuilt("", 0)
	o.asBig().close(&e)
	return o
}
