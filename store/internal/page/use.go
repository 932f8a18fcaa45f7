package page

import (
	"iter"
	"sync/atomic"
)

// Use is a string or a field as an eviction policy sees it. The policy keeps a
// [Heat] or a [Stamp] in it. A Use holds until its table changes.
type Use struct {
	table *Table
	at    int  // the key's index in the table
	spot  Spot // of a field; not found for a string
}

// Use returns the field at a spot of the hash at an index or, if the spot is a
// [Vacancy], the string there.
func (t *Table) Use(at int, spot Spot) Use { return Use{t, at, spot} }

// PageUses yields the fields of the page at cursor, of the hash at an index.
func (t *Table) PageUses(at int, cursor uint32) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		for i := range int(t.entries[at].object.leafAt(cursor).count) {
			if !yield(Use{t, at, Spot{Hash(cursor) << 32, i}}) {
				return
			}
		}
	}
}

// IsField tells a field from a string.
func (u Use) IsField() bool { return u.spot.Found() }

func (u Use) object() *Object { return u.table.entries[u.at].object }

func (u Use) field() (leaf, record) {
	l := u.object().leafAt(u.spot.hash.Position())
	return l, l.record(l.slots()[u.spot.index].load())
}

// Names returns the key and, unless u is a string, the field's name.
func (u Use) Names() (key, field string, isField bool) {
	if !u.IsField() {
		return u.object().Key(), "", false
	}
	l, r := u.field()
	return u.object().Key(), l.text(r.name()), true
}

// Bytes returns about how much heap u takes.
func (u Use) Bytes() int {
	if !u.IsField() {
		return int(u.object().size) + bytesPerKey
	}
	l, r := u.field()
	return len(l.text(r.name())) + len(l.text(r.value())) + BytesPerField
}

const (
	// BytesPerField is about what a field takes besides its name and value.
	BytesPerField = 20
	bytesPerKey   = 26 // of its table
)

// Heat is three bits that an entry keeps when it is overwritten or moved. A new
// entry has none. Readers who share a lock change them, so they are atomic, and so
// is every reading of the word that they lie in while readers may be about.
type Heat uint8

const (
	heatShift = 8
	heatMask  = 7 << heatShift
)

func (u Use) word() *uint32 {
	if !u.IsField() {
		return &u.table.entries[u.at].marks
	}
	return (*uint32)(&u.object().leafAt(u.spot.hash.Position()).slots()[u.spot.index])
}

// Heat returns u's heat.
func (u Use) Heat() Heat { return Heat(atomic.LoadUint32(u.word()) & heatMask >> heatShift) }

// SetHeat sets u's heat. Of two readers who do so at once, either may win. It must not
// undo a third one's pin, which is in the same word.
func (u Use) SetHeat(heat Heat) {
	for word := u.word(); ; {
		old := atomic.LoadUint32(word)
		if atomic.CompareAndSwapUint32(word, old, old&^heatMask|uint32(heat)<<heatShift) {
			return
		}
	}
}

// Stamp returns u's stamp, in a store that keeps them.
func (u Use) Stamp() Stamp {
	if !u.IsField() {
		return Stamp(u.table.entries[u.at].marks & stampMask)
	}
	_, r := u.field()
	return r.stamp()
}

// SetStamp needs the exclusive lock. It may write to what a Frozen holds, whose
// readers never look at stamps.
func (u Use) SetStamp(now Stamp) {
	if !u.IsField() {
		u.table.entries[u.at].marks = uint32(now) & stampMask
		return
	}
	_, r := u.field()
	r.setStamp(now)
}

// Trace is enough of an entry's hashes to find it again, without holding its names.
// A few entries may share one.
type Trace struct {
	key   uint32 // the position
	field uint32 // the top of the position, fieldBit and the tag; zero for a string
}

const fieldBit = 1 << 8

// Bits returns the trace as a number.
func (t Trace) Bits() uint64 { return uint64(t.key)<<32 | uint64(t.field) }

// Trace returns u's trace, which depends on its names alone.
func (u Use) Trace(config *Config) Trace {
	_, position := u.table.At(u.at)
	if !u.IsField() {
		return Trace{key: position}
	}
	l, r := u.field()
	hash := config.Hash(l.text(r.name()))
	return Trace{position, hash.Position()&^(2*fieldBit-1) | fieldBit | uint32(hash.tag())}
}

// Traced yields the entries that have a trace.
func (t *Table) Traced(trace Trace) iter.Seq[Use] {
	return func(yield func(Use) bool) {
		if t.count == 0 {
			return
		}
		place := t.place(trace.key)
		for at := t.seek(place); t.has(at, place); at++ {
			switch isHash := t.entries[at].marks&hashMark != 0; {
			case isHash != (trace.field != 0):
			case !isHash:
				if !yield(t.Use(at, Vacancy(0))) {
					return
				}
			default:
				for i, s := range t.entries[at].object.leafAt(trace.field).loadSlots {
					if s.tag() == uint8(trace.field) && !yield(Use{t, at, Spot{Hash(trace.field) << 32, i}}) {
						return
					}
				}
			}
		}
	}
}
