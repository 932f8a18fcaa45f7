package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// A write takes the next stamp. A read only borrows it, so that readers share
// no memory, and still counts as later than every write so far.
func (e *Env) readStamp() page.Stamp  { return page.Stamp(e.Uses.Load()) }
func (e *Env) writeStamp() page.Stamp { return page.Stamp(e.Uses.Add(1) - 1) }

func (k *Key) touchWritten(f *Field) {
	if k.shard.env.Stamped {
		k.touch(f, (*Env).writeStamp)
	}
}

// touch stamps a string or, given one, a field.
func (k *Key) touch(f *Field, stamp func(*Env) page.Stamp) {
	now := stamp(k.shard.env)
	if f != nil {
		k.object.Touch(f.spot, now)
	} else if k.IsString() {
		k.shard.table.Touch(k.at, now)
	}
}

// Candidate is a string or a field that could be evicted.
type Candidate struct {
	Shard      *Shard
	Age        uint32 // in writes since its last use
	key, field string
	isField    bool
}

// hand is where a shard's search for candidates goes on. Going round in order,
// rather than picking keys at random, gives every page the same chance, however
// large its hash.
type hand struct{ key, page uint32 }

// NextCandidate returns the next string, or the stalest field of the next page.
func (s *Shard) NextCandidate() (Candidate, bool) {
	for _, from := range [...]uint32{s.hand.key, 0} {
		for at := range s.table.From(from) {
			return s.candidateAt(at)
		}
	}
	return Candidate{}, false
}

func (s *Shard) candidateAt(at int) (c Candidate, found bool) {
	o, position := s.table.At(at)
	if position != s.hand.key {
		s.hand = hand{key: position}
	}
	now, next := s.env.readStamp(), uint64(page.End)
	c = Candidate{Shard: s, key: o.Key(), isField: o.IsHash()}
	if o.IsHash() {
		c.field, c.Age, found, next = o.Stalest(s.hand.page, now)
	} else {
		c.Age, found = s.table.Stamp(at).Age(now), true
	}
	if s.hand.page = uint32(next); next == page.End {
		s.hand.key++
	}
	return c, found
}

// Evict removes the candidate if it is still there. The caller holds its
// shard's write lock.
func (c Candidate) Evict(now deadline.Time) {
	k := Key{shard: c.Shard, now: now, writing: true}
	k.Open(c.key, c.Shard.env.Hash(c.key))
	switch {
	case !c.isField && k.IsString():
		k.count(events.Evicted, 1)
		k.removeKey(events.Evicted)
	case c.isField && !k.IsString():
		var f Field
		if k.Find(&f, c.field); f.Found() {
			k.count(events.Evicted, 1)
			k.removeField(&f, events.Evicted)
		}
	}
}
