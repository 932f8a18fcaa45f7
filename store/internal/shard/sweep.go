package shard

import (
	"math"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
)

// sliceSize is about how many entries one slice of a sweep looks at. It ends
// with a whole page.
const sliceSize = 16

// Sweep takes the lock and removes a slice of what is due by cutoff, earliest
// first. It returns how many keys and fields reached their own deadline.
func (s *Shard) Sweep(cutoff deadline.Time) int {
	s.Lock()
	cutoff = min(cutoff, s.env.Clock()) // the clock may have stepped back since
	removed := s.reap(Key{now: cutoff, sweeping: true}, sliceSize, events.Expired)
	wanted := s.mu.wanted()
	s.Unlock()
	if wanted { // or the next slice would take the lock straight back
		sitOut()
	}
	return removed
}

// Reclaim is Sweep for a call that holds the lock and needs the memory. It brings
// the byte counts up to date, and reports whether more is due.
func (s *Shard) Reclaim(now deadline.Time) (more bool) {
	s.reap(Key{now: now}, sliceSize, events.Expired)
	s.PublishBytes()
	return s.table.Due() <= now
}

// Purge removes all that is due.
func (s *Shard) Purge(now deadline.Time) { s.reap(Key{now: now}, math.MaxInt, events.Expired) }

// EvictSoonest evicts what expires first in one page. It evicts nothing if the
// shard's due turns out to be early, and corrects it instead.
func (s *Shard) EvictSoonest() {
	if due := s.table.Due(); due != deadline.Never {
		s.reap(Key{now: due}, 1, events.Evicted)
	}
}

func (s *Shard) reap(k Key, budget int, cause events.Cause) int {
	k.shard = s
	if cause == events.Expired {
		s.latest = max(s.latest, k.now)
	}
	for budget > 0 && s.table.Due() <= k.now {
		s.dirty = true
		at, found, looked := s.table.NextDue(k.now)
		budget -= looked + 1
		if !found {
			continue
		}
		k.openAt(at)
		for more := true; more; more = budget > 0 && k.overdue() {
			looked, _ := k.reapNext(k.now, cause)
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
