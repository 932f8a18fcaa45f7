package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Sight is what a glance saw.
type Sight uint8

// The sights.
const (
	Unsure Sight = iota // it takes a full lookup to tell
	Alive
	Absent // nothing is stored there, not even something expired
)

// Glance is the short way for the commonest calls, the read of a string or of one
// field. It looks at that entry alone and leaves its neighbours to the sweeper, so it
// never removes anything. It counts a hit if told to, but no miss.
//
// A new handle takes the lock, or a seat, and releases it again. One that has joined
// the key's shard leaves that to its caller.
func (k *Key) Glance(env *Env, name string, hash page.Hash, field string, isField, counts bool) (value string, until deadline.Time, sight Sight) {
	s, mode := k.shard, Unlocked
	var seat *seat
	var t *trail
	if s != nil {
		t = s.trail()
	} else {
		s, mode = env.ShardOf(hash), env.ReadMode()
		s.FetchHome(hash.Position())
		// Under the race detector, a call from inside a transaction is for Acquire to refuse.
		if env.seats.isOpen(s.index) && (!raceDetector || !env.InTransaction()) {
			seat = env.seats.sit(s)
		}
		if seat == nil && !s.Acquire(mode) {
			return "", 0, Unsure
		}
		k.JoinShared(s)
	}
	var fieldHash page.Hash
	if isField {
		fieldHash = env.Hash(field)
	}
	var at int
	if t.leadsTo(hash) {
		at = int(t.at)
	} else if at = s.table.FetchObject(hash.Position()); s.table.Large() && s.table.Due() != deadline.Never {
		k.Now() // while the object is on its way from memory
	}
	o, at := s.table.FindNear(at, name, hash.Position())
	spot := page.Vacancy(0)
	switch sight = Alive; {
	case o == nil:
		sight = Absent
	case o.IsHash() != isField:
		sight = Unsure
	case !isField:
		value, until = o.Value(), o.Deadline()
	default:
		if value, until, spot = o.Find(field, fieldHash); !spot.Found() {
			sight = Absent
		}
	}
	var hits uint64
	if sight == Alive && k.Passed(min(until, o.Deadline())) {
		value, sight = "", Unsure
	} else if sight == Alive && counts {
		if hits = 1; seat == nil && s.hits.Add(1)%hitsToOpen == 0 && mode == Shared {
			s.mu.openSeats()
		}
		if env.Policy != nil {
			env.Policy.Read(s.table.Use(at, spot))
		}
	}
	if t != nil {
		*t = trail{hash.Position(), uint32(at), spot}
	}
	switch {
	case seat != nil:
		seat.leave(s, hits)
	case mode == Shared:
		s.mu.unlockShared()
	case mode == Exclusive:
		s.Unlock()
	}
	return value, until, sight
}
