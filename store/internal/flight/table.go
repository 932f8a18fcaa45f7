package flight

import (
	"container/list"
	"strings"
	"time"
)

// Table is the flights and memos of one site. Its unexported methods need the
// site's lock unless they say otherwise.
type Table struct {
	Group *Group
	Site  Site

	slots     map[Entry]*slot
	grown     bool      // slots has been large; a map never shrinks, so it goes once it is empty
	memos     list.List // of the slots that have a memo, oldest first
	memoBytes int64     // their bytes
}

// slot is all that is known of an entry. It exists while it has a flight, a memo
// or a running load, and never has both a flight and a memo.
type slot struct {
	Entry
	flight  *flight // that callers may join
	memo    *memo
	running int     // loads, of earlier flights too
	overdue backoff // those of them that are, since a flight last had its answer
}

// memo holds off loads or refreshes until an instant, or until its claim is lost.
type memo struct {
	claim  Claim
	until  time.Time
	absent error // what a miss gets; nil if the memo holds off refreshes
	place  *list.Element
}

// memoOverhead is about the most heap that a memo, its slot and its claim hold, besides
// two copies of the entry's names.
const memoOverhead = 800

func (s *slot) bytes() int64 { return memoOverhead + 2*(int64(len(s.Key))+int64(len(s.Field))) }

// open returns an entry's slot, without what has lapsed. cleanUp must follow.
func (t *Table) open(entry Entry) *slot {
	t.trimMemos()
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
	if s.memo != nil && t.lapsed(s.memo) {
		t.dropMemo(s)
	}
	return s
}

// cleanUp ends a flight that nothing can come of, and removes a slot that is empty.
func (t *Table) cleanUp(s *slot) {
	if f := s.flight; f != nil && f.callers == 0 && f.running == 0 {
		s.endFlight()
	}
	if s.flight == nil && s.memo == nil && s.running == 0 && t.slots[s.Entry] == s {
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

func (t *Table) lapsed(n *memo) bool { return n.claim.Lost() || !t.Group.Now().Before(n.until) }

// remember ends a flight that is still its slot's, and leaves a memo with its claim.
func (t *Table) remember(f *flight, span time.Duration, absent error) {
	s := f.slot
	if s.flight != f {
		return
	}
	if span <= 0 || f.claim.Lost() {
		s.endFlight()
		return
	}
	s.flight, s.memo = nil, &memo{f.claim, t.Group.Now().Add(span), absent, t.memos.PushBack(s)}
	t.charge(s.bytes())
	t.trimMemos()
}

func (t *Table) dropMemo(s *slot) {
	s.memo.claim.Release()
	t.memos.Remove(s.memo.place)
	s.memo = nil
	t.charge(-s.bytes())
}

func (t *Table) charge(bytes int64) {
	t.memoBytes += bytes
	t.Group.memoBytes.Add(bytes)
}

// trimMemos drops the oldest memos while they have lapsed or are too many. One
// table may take the whole budget, as for the fields of one hash, and each of
// the others is then left its even share.
func (t *Table) trimMemos() {
	for g := t.Group; t.memos.Len() > 0; {
		oldest := t.memos.Front().Value.(*slot)
		if tooMany := g.memoBytes.Load() > g.Budget && t.memoBytes > g.Budget/g.Tables; !tooMany && !t.lapsed(oldest.memo) {
			return
		}
		t.dropMemo(oldest)
		t.cleanUp(oldest)
	}
}
