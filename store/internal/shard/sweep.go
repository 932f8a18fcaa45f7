package shard

import (
	"math"

	"github.com/wilt/wilt/store/internal/deadline"
)

// sliceSize is about how many entries one slice of a sweep looks at. It ends
// with a whole page.
const sliceSize = 16

// Sweep removes a slice of what is due by cutoff, earliest first, and returns how
// many keys and fields reached their own deadline. The caller is the sweeper.
func (s *Shard) Sweep(cutoff deadline.Time) int {
	cutoff = min(cutoff, s.env.Clock()) // the clock may have stepped back since
	return s.reap(Key{now: cutoff, sweeping: true}, sliceSize)
}

// GiveWay follows a slice's Unlock. It lets in whoever has been waiting, before
// the next slice takes the lock straight back.
func (s *Shard) GiveWay() {
	if s.mu.wanted.Load() {
		s.mu.wanted.Store(false)
		sitOut()
	}
}

// Reclaim is Sweep for a call that needs the memory.
func (s *Shard) Reclaim(now deadline.Time) { s.reap(Key{now: now}, sliceSize) }

// Expire removes a key if its own deadline had passed at an instant.
func (s *Shard) Expire(key string, now deadline.Time) {
	s.latest = max(s.latest, now)
	s.env.Open(key, false, now)
}

// Purge removes all that is due.
func (s *Shard) Purge(now deadline.Time) { s.reap(Key{now: now}, math.MaxInt) }

// reap works through the table with k, until it has looked at budget entries.
func (s *Shard) reap(k Key, budget int) int {
	k.shard = s
	s.latest = max(s.latest, k.now)
	for budget > 0 && s.table.Due() <= k.now {
		s.dirty = true // even if all that changes is a zone's due
		at, found, looked := s.table.NextDue(k.now)
		budget -= looked + 1
		if !found {
			continue
		}
		k.openAt(at)
		for more := true; more; more = budget > 0 && k.Overdue() {
			looked, _ := k.reapNext()
			budget -= looked + 1
		}
	}
	return k.gone
}

func (k *Key) openAt(at int) {
	k.at = at
	k.object, k.position = k.shard.table.At(at)
	k.name = k.object.Key()
}
