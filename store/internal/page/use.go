package page

import (
	"iter"
	"strings"
)

// Use names what a call has used, for an eviction policy: a string, one field or
// all the fields of a page. It holds until the table changes.
type Use struct {
	hash *Object // nil for a string
	at   int     // the key's index in its table
	spot Spot    // of the field; not found if the whole page is meant
}

// StringUse names the string at an index.
func StringUse(at int) Use { return Use{at: at} }

// FieldUse names a field of the hash at an index.
func FieldUse(hash *Object, at int, spot Spot) Use { return Use{hash, at, spot} }

// PageUse names the fields of the page at cursor.
func PageUse(hash *Object, cursor uint32) Use {
	return Use{hash: hash, spot: Vacancy(Hash(cursor) << 32)}
}

// Uses yields the fields of the page at cursor, of the hash at an index.
func (o *Object) Uses(at int, cursor uint32) iter.Seq2[string, Use] {
	return func(yield func(string, Use) bool) {
		l := o.leafAt(cursor)
		for i, s := range l.slots() {
			if !yield(l.text(l.record(s).name()), Use{o, at, Spot{Hash(cursor) << 32, i}}) {
				return
			}
		}
	}
}

// After returns the cursor of the page that follows the one at cursor.
func (o *Object) After(cursor uint32) uint64 { return o.leafAt(cursor).after(cursor) }

// Stamp stamps what u names.
func (u Use) Stamp(t *Table, now Stamp) {
	switch {
	case u.hash == nil:
		t.Touch(u.at, now)
	case u.spot.Found():
		u.hash.Touch(u.spot, now)
	default:
		u.hash.TouchPage(u.spot.hash.Position(), now)
	}
}

// Age returns how long ago a string or a field was stamped.
func (u Use) Age(t *Table, now Stamp) uint32 {
	if u.hash == nil {
		return t.Stamp(u.at).Age(now)
	}
	l := u.hash.leafAt(u.spot.hash.Position())
	return l.record(l.slots()[u.spot.index]).stamp().Age(now)
}

// At returns the field that was found or put at a spot.
func (o *Object) At(at Spot) Field {
	l := o.leafAt(at.hash.Position())
	return l.field(l.slots()[at.index])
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

// maxPinned is the largest allocation that a key may point into when it is handed
// out as a name.
const maxPinned = 512

// Name is Key for handing out: keeping it keeps no large value.
func (o *Object) Name() string {
	if o.kind() != kindBig && o.size > maxPinned {
		return strings.Clone(o.Key())
	}
	return o.Key()
}
