package page

import "iter"

// Hand is a place among a table's strings and fields that survives changes, like
// a cursor. Around a change it may miss an entry, or meet one again.
type Hand struct {
	key  uint32 // the position of the next key
	skip int    // how many keys of that very position it has passed
	page uint32 // the cursor of the next page of that key
	slot int    // the next field of that page
}

// HandAt returns a hand before the keys of a position.
func HandAt(position uint32) Hand { return Hand{key: position} }

// Turn yields the entries from the hand on, as far as the keys of position last,
// and moves the hand past each. The table must not change meanwhile.
func (h *Hand) Turn(t *Table, last uint32) iter.Seq[Ref] {
	return func(yield func(Ref) bool) {
		passed := 0
		for at := range t.From(h.key) {
			position := t.position(t.entries[at].sortKey)
			if position > last {
				return
			}
			if position != h.key {
				*h, passed = HandAt(position), 0
			}
			if passed++; passed > h.skip && !h.turnKey(t, at, yield) {
				return
			}
		}
	}
}

func (h *Hand) turnKey(t *Table, at int, yield func(Ref) bool) bool {
	if t.entries[at].flags&hashFlag == 0 { // the string itself is not even read
		h.skip++
		return yield(t.Ref(at, Missing(0)))
	}
	for cursor := uint64(h.page); cursor < End; {
		h.page = uint32(cursor)
		l := t.entries[at].object.leafAt(h.page)
		for h.slot < int(l.count) {
			if h.slot++; !yield(Ref{t, at, Location{Hash(h.page) << 32, h.slot - 1}}) {
				return false
			}
		}
		cursor, h.slot = l.after(h.page), 0
	}
	h.page, h.skip = 0, h.skip+1
	return true
}

// Removed tells the hand that the last entry it yielded is gone, and that the next
// has taken its place.
func (h *Hand) Removed() {
	if h.slot > 0 {
		h.slot--
	} else {
		h.skip--
	}
}
