package flight

import (
	"container/list"
	"strings"
	"time"
)

// Table is the flights and notes of one site. Its unexported methods need the
// site's lock unless they say otherwise.
type Table struct {
	Group *Group
	Site  Site

	slots map[Entry]*slot
	grown bool      // slots has been large; a map never shrinks, so it goes once it is empty
	notes list.List // of the slots that have a note, oldest first
	noted int64     // their bytes
}

// slot is all that is known of an entry. It exists while it has a flight, a note
// or a running load, and never has both a flight and a note.
type slot struct {
	Entry
	flight  *flight // that callers may join
	note    *note
	running int  // loads, of earlier flights too
	overdue pace // those of them that are, since a flight last had its answer
}

// note holds off loads or refreshes until an instant, or until its claim is lost.
type note struct {
	claim  Claim
	until  time.Time
	absent error // what a miss gets; nil if the note holds off refreshes
	place  *list.Element
}

// noteOverhead is about the most heap that a note, its slot and its claim hold, besides
// two copies of the entry's names.
const noteOverhead = 800

func (s *slot) noteBytes() int64 { return noteOverhead + 2*(int64(len(s.Key))+int64(len(s.Field))) }

// open returns an entry's slot, without what has lapsed. Tidy must follow.
func (t *Table) open(entry Entry) *slot {
	t.trimNotes()
	s := t.slots[entry]
	if s == nil {
		if t.slots == nil {
			t.slots = map[Entry]*slot{}
		}
		s = &slot{Entry: Entry{strings.Clone(entry.Key), strings.Clone(entry.Field), entry.IsField}}
		t.slots[s.Entry] = s
		t.grown = t.grown || len(t.slots) > 8
	}
	if s.flight != nil && s.flight.claim.Lost() {
		s.flight = nil // its callers wait on, but what it loads is too old for others
	}
	if s.note != nil && t.lapsed(s.note) {
		t.dropNote(s)
	}
	return s
}

// tidy ends a flight that nothing can come of, and removes a slot that is empty.
func (t *Table) tidy(s *slot) {
	if f := s.flight; f != nil && f.callers == 0 && f.running == 0 {
		s.endFlight()
	}
	if s.flight == nil && s.note == nil && s.running == 0 && t.slots[s.Entry] == s {
		if delete(t.slots, s.Entry); len(t.slots) == 0 && t.grown {
			t.slots, t.grown = nil, false
		}
	}
}

// endFlight leaves the slot's flight unable to store anything.
func (s *slot) endFlight() {
	s.flight.claim.Release()
	s.flight = nil
}

func (t *Table) lapsed(n *note) bool { return n.claim.Lost() || !t.Group.Now().Before(n.until) }

// remember ends a flight that is still its slot's, and leaves a note with its claim.
func (t *Table) remember(f *flight, span time.Duration, absent error) {
	s := f.slot
	if s.flight != f {
		return
	}
	if span <= 0 || f.claim.Lost() {
		s.endFlight()
		return
	}
	s.flight, s.note = nil, &note{f.claim, t.Group.Now().Add(span), absent, t.notes.PushBack(s)}
	t.charge(s.noteBytes())
	t.trimNotes()
}

// Found forgets an entry's absence, for a site that does not see every write. The
// site's lock must not be held.
func (t *Table) Found(entry Entry) {
	t.Site.Lock()
	defer t.Site.Unlock()
	if s := t.slots[entry]; s != nil && s.note != nil && s.note.absent != nil {
		t.dropNote(s)
		t.tidy(s)
	}
}

func (t *Table) dropNote(s *slot) {
	s.note.claim.Release()
	t.notes.Remove(s.note.place)
	s.note = nil
	t.charge(-s.noteBytes())
}

func (t *Table) charge(bytes int64) {
	t.noted += bytes
	t.Group.noted.Add(bytes)
}

// trimNotes drops the oldest notes while they have lapsed or are too many. One
// table may take the whole budget, as for the fields of one hash, and each of
// the others is then left its even share.
func (t *Table) trimNotes() {
	for g := t.Group; t.notes.Len() > 0; {
		oldest := t.notes.Front().Value.(*slot)
		if tooMany := g.noted.Load() > g.Budget && t.noted > g.Budget/g.Tables; !tooMany && !t.lapsed(oldest.note) {
			return
		}
		t.dropNote(oldest)
		t.tidy(oldest)
	}
}
