package page

import (
	"iter"
	"sync/atomic"
)

// Ref is a string or a field as an eviction policy sees it. The policy keeps a
// [Usage] in it. A Ref holds until its table changes.
type Ref struct {
	table    *Table
	at       int      // the key's index in the table
	location Location // of a field; not found for a string
}

// Ref returns the field at a location of the hash at an index or, if the location is a
// [Missing], the string there.
func (t *Table) Ref(at int, location Location) Ref { return Ref{t, at, location} }

// PageRefs yields the fields of the page at cursor, of the hash at an index.
func (t *Table) PageRefs(at int, cursor uint32) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		for i := range int(t.entries[at].object.leafAt(cursor).count) {
			if !yield(Ref{t, at, Location{Hash(cursor) << 32, i}}) {
				return
			}
		}
	}
}

// IsField tells a field from a string.
func (u Ref) IsField() bool { return u.location.Found() }

func (u Ref) object() *Object { return u.table.entries[u.at].object }

func (u Ref) field() (leaf, record) {
	l := u.object().leafAt(u.location.hash.Position())
	return l, l.record(l.slots()[u.location.index].load())
}

// Names returns the key and, unless u is a string, the field's name.
func (u Ref) Names() (key, field string, isField bool) {
	if !u.IsField() {
		return u.object().Key(), "", false
	}
	l, r := u.field()
	return u.object().Key(), l.text(r.name()), true
}

// Bytes returns about how much heap u takes.
func (u Ref) Bytes() int {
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

// Usage is three bits that an entry keeps when it is overwritten or moved. A new
// entry has none. Readers who share a lock change them, so they are atomic, and so
// is every reading of the word that they lie in while readers may be about.
type Usage uint8

const (
	usageShift = 8
	usageMask  = 7 << usageShift
)

func (u Ref) word() *uint32 {
	if !u.IsField() {
		return &u.table.entries[u.at].flags
	}
	return (*uint32)(&u.object().leafAt(u.location.hash.Position()).slots()[u.location.index])
}

// Usage returns u's usage.
func (u Ref) Usage() Usage { return Usage(atomic.LoadUint32(u.word()) & usageMask >> usageShift) }

// SetUsage sets u's usage. Of two readers who do so at once, either may win. It must not
// undo a third one's pin, which is in the same word.
func (u Ref) SetUsage(usage Usage) {
	for word := u.word(); ; {
		old := atomic.LoadUint32(word)
		if atomic.CompareAndSwapUint32(word, old, old&^usageMask|uint32(usage)<<usageShift) {
			return
		}
	}
}

// Fingerprint is enough of an entry's hashes to find it again, without holding its names.
// A few entries may share one.
type Fingerprint struct {
	key   uint32 // the position
	field uint32 // the top of the position, fieldBit and the tag; zero for a string
}

const fieldBit = 1 << 8

// Bits returns the fingerprint as a number.
func (t Fingerprint) Bits() uint64 { return uint64(t.key)<<32 | uint64(t.field) }

// Fingerprint returns u's fingerprint, which depends on its names alone.
func (u Ref) Fingerprint(config *Config) Fingerprint {
	_, position := u.table.At(u.at)
	if !u.IsField() {
		return Fingerprint{key: position}
	}
	l, r := u.field()
	hash := config.Hash(l.text(r.name()))
	return Fingerprint{position, hash.Position()&^(2*fieldBit-1) | fieldBit | uint32(hash.tag())}
}

// Matching yields the entries that have a fingerprint.
func (t *Table) Matching(fingerprint Fingerprint) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		if t.count == 0 {
			return
		}
		sortKey := t.sortKey(fingerprint.key)
		for at := t.seek(sortKey); t.has(at, sortKey); at++ {
			switch isHash := t.entries[at].flags&hashFlag != 0; {
			case isHash != (fingerprint.field != 0):
			case !isHash:
				if !yield(t.Ref(at, Missing(0))) {
					return
				}
			default:
				for i, s := range t.entries[at].object.leafAt(fingerprint.field).loadSlots {
					if s.tag() == uint8(fingerprint.field) && !yield(Ref{t, at, Location{Hash(fingerprint.field) << 32, i}}) {
						return
					}
				}
			}
		}
	}
}
