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

// Batch has room for the fields of one page.
type Batch [maxFields]Field

// Spot is where a field is in a hash, or would go. It holds until the hash
// gains or loses a field, and is as good in a clone.
type Spot struct {
	hash  Hash
	index int // of the slot, or -1
}

// Vacancy returns the spot of a field that is known not to exist.
func Vacancy(hash Hash) Spot { return Spot{hash, -1} }

// Found reports whether the field exists.
func (s Spot) Found() bool { return s.index >= 0 }

// NewHash returns an empty hash, with room for a first field of that many bytes.
func NewHash(key string, fieldBytes int, config *Config) *Object {
	trailer := config.trailer()
	if isLong(key) {
		return &promote(newPage("", deadline.Never, trailer, 0), key).Object
	}
	room := slotSize + recordHeader + min(fieldBytes, 2*longMark) + int(trailer)
	return &newPage(key, deadline.Never, trailer, room).Object
}

func (o *Object) leafAt(position uint32) leaf {
	if o.kind() == kindSmall {
		return leaf{page: o.asPage()}
	}
	return o.asBig().directory.leafAt(position)
}

// Find looks a field up, due or not, and pins its value.
func (o *Object) Find(name string, hash Hash) (value string, until deadline.Time, at Spot) {
	return o.find(name, hash, true)
}

// Locate is Find without the value, and leaves it free to be overwritten.
func (o *Object) Locate(name string, hash Hash) (until deadline.Time, at Spot) {
	_, until, at = o.find(name, hash, false)
	return until, at
}

func (o *Object) find(name string, hash Hash, withValue bool) (value string, until deadline.Time, at Spot) {
	l := leaf{page: o.asPage()}
	if o.kind() == kindBig {
		l = o.asBig().directory.leafAt(hash.Position())
		if l.long == nil {
			prefetch(unsafe.Pointer(l.page), leafLines)
		} else { // a long text takes only an index's room in the page
			prefetch(unsafe.Pointer(l.page), leafLines/2)
			prefetch(unsafe.Pointer(l.long), longLines)
		}
	}
	return l.lookUp(0, name, hash, withValue)
}

// FindNear is Find for one who guesses the spot. Any guess will do.
func (o *Object) FindNear(guess Spot, name string, hash Hash) (value string, until deadline.Time, at Spot) {
	if guess.hash == hash && guess.Found() {
		if value, until, at = o.leafAt(hash.Position()).lookUp(guess.index, name, hash, true); at.Found() {
			return value, until, at
		}
	}
	return o.Find(name, hash)
}

// lookUp searches the slots from an index on.
func (l leaf) lookUp(from int, name string, hash Hash, withValue bool) (value string, until deadline.Time, at Spot) {
	slots := l.slots()
	for i := uint(from); i < uint(len(slots)); i++ {
		s := slots[i].load()
		if s.tag() != hash.tag() {
			continue
		}
		// Every call comes this way, so a record with a short name is not taken apart
		// into cells.
		r := unsafe.Add(unsafe.Pointer(l.page), int(l.size)-s.distance())
		header := record((*[recordHeader]byte)(r)[:])
		n, length := int(header[nameLengthAt]), int(header[valueLengthAt])
		switch {
		case n == longMark && l.text(l.record(s).name()) != name,
			n != longMark && !same(unsafe.String((*byte)(r), recordHeader+n)[recordHeader:], name):
			continue // another name with this tag
		case !withValue:
		case n == longMark:
			value = l.field(int(i)).Value
		case length == longMark:
			slots[i].pin()
			index := (*[indexSize]byte)(unsafe.Add(r, recordHeader+n))
			value = l.text(cell{index[:], true})
		default:
			slots[i].pin()
			value = unsafe.String((*byte)(r), recordHeader+n+length)[recordHeader+n:]
		}
		return value, header.deadline(), Spot{hash, int(i)}
	}
	return "", deadline.Never, Vacancy(hash)
}

// Put stores a copy of f at its spot, and returns the spot that it then has.
func (o *Object) Put(at Spot, f Field, config *Config) (*Object, Spot) {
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
		b.horizon.remove(e.deadlineAt(at.index))
	}
	b.horizon.add(f.Deadline)
	at.index = e.put(at.index, at.hash.tag(), f)
	b.close(&e)
	return o, at
}

// MoveBack returns a field that has just been Put to the place in its page's
// order that it had before it was deleted.
func (o *Object) MoveBack(at, before Spot) {
	slots := o.leafAt(at.hash.Position()).slots()
	for i := at.index; i > before.index; i-- {
		slots[i], slots[i-1] = slots[i-1], slots[i]
	}
}

// SetFieldDeadline sets the deadline of the field that was found at a spot.
func (o *Object) SetFieldDeadline(at Spot, until deadline.Time) {
	if o.kind() == kindSmall {
		leaf{page: o.asPage()}.setDeadline(at.index, until)
		return
	}
	b := o.asBig()
	e := b.open(at.hash.Position())
	b.horizon.remove(e.deadlineAt(at.index))
	b.horizon.add(until)
	e.setDeadline(at.index, until)
	b.close(&e)
}

// Delete removes the field that was found at a spot.
func (o *Object) Delete(at Spot, config *Config) *Object {
	if o.kind() == kindBig {
		o.asBig().horizon.remove(o.leafAt(at.hash.Position()).deadlineAt(at.index))
	}
	return o.thin(at.hash.Position(), config, func(l leaf) { l.remove(at.index) })
}

// Reap removes the fields that are due by cutoff from the page at position. It
// returns them, in batch if they fit, and how many fields the page kept.
func (o *Object) Reap(position uint32, cutoff deadline.Time, batch *Batch, config *Config) (next *Object, gone []Field, kept int) {
	next = o.thin(position, config, func(l leaf) {
		gone = l.reap(cutoff, batch[:0])
		kept = int(l.count)
	})
	if next.kind() == kindBig {
		for _, f := range gone {
			next.asBig().horizon.remove(f.Deadline)
		}
	}
	return next, gone, kept
}

// thin has remove take fields from the page at position, then gives back
// whatever memory that frees.
func (o *Object) thin(position uint32, config *Config, remove func(leaf)) *Object {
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
	b.directory.trim(b.count)
	return b.demoted()
}

// DueAt returns the due of the page at position.
func (o *Object) DueAt(position uint32) deadline.Time { return o.leafAt(position).due }

// FirstDue returns the position of the page that is due first.
func (o *Object) FirstDue() uint32 {
	if o.kind() == kindSmall {
		return 0
	}
	position, _ := o.asBig().index.Earliest()
	return position
}

// Page visits the fields of the page at cursor, due or not, and returns the next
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

// Fields yields every field, due or not. The hash must not change meanwhile.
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
	return o.asBig().directory.tickets()*maxFields/o.Len() + 1
}

// After returns the cursor of the page that follows the one at cursor.
func (o *Object) After(cursor uint32) uint64 { return o.leafAt(cursor).after(cursor) }

// ValueAt pins the value of the field that was found or put at a spot.
func (o *Object) ValueAt(at Spot) string {
	l := o.leafAt(at.hash.Position())
	return l.text(l.record(l.slots()[at.index].pin()).value())
}

// Trim gives back the spare room of the page that a spot is in.
func (o *Object) Trim(at Spot) *Object {
	if o.kind() == kindSmall {
		return &leaf{page: o.asPage()}.rebuilt(o.Key(), 0).Object
	}
	e := o.asBig().open(at.hash.Position())
	e.leaf = e.rebuilt("", 0)
	o.asBig().close(&e)
	return o
}
