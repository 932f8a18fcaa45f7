package evict

import (
	"math"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// soonest evicts the keys and fields that expire first. The deadline index is all
// that it needs.
type soonest struct{}

// Read implements [shard.Policy].
func (soonest) Read(page.Ref) {}

// Wrote implements [shard.Policy].
func (soonest) Wrote(*shard.Shard, page.Ref, shard.Write) {}

func (soonest) evictsAnything() bool { return false }

func (soonest) evict(r *round) (more bool) {
	return r.searches == 0 && evictFirst(r) || evictRanked(r)
}

// evictFirst looks only where the index points. It evicts what it finds there, or
// corrects the index, unless a spared entry stands in the way.
func evictFirst(r *round) (more bool) {
	s, _ := r.group.Earliest(^r.busy)
	if s == nil || !r.lock(s) {
		return s != nil
	}
	defer r.unlock(s)
	victim, found := s.Soonest()
	if found && !r.spared.Has(victim) {
		s.Evict(victim, 0, r.now)
		return true
	}
	return !found
}

// evictRanked searches past the spared entries.
func evictRanked(r *round) (more bool) {
	// Each search passes over the spared entries again, so each finds twice as many.
	ranking := shard.Ranking{Size: 1 << min(r.searches, 16), AnyTie: true, Spared: r.spared}
	r.searches++
	for unseen := ^r.busy; ; {
		s, earliest := r.group.Earliest(unseen)
		if !ranking.Admits(earliest) {
			break
		}
		if unseen &^= s.Bit(); r.lock(s) {
			s.Rank(&ranking)
			r.unlock(s)
		}
	}
	victims := ranking.Best()
	for _, victim := range victims {
		if s := r.group.ShardOf(r.group.Hash(victim.Key)); !r.done() && r.lock(s) {
			s.Evict(victim.Entry, victim.Deadline, r.now)
			r.unlock(s)
		}
	}
	return len(victims) > 0
}

// hasVictims reports whether soonest has anything to evict for a write. As a rule any
// deadline will do. But each call spares its own, so once an eviction has run out, the
// next write must show enough to make up for it, or the store could grow for ever.
func (c *Cap) hasVictims(w Write) bool {
	over := c.used.Load() - c.max
	if over <= 0 || !c.stuck.Load() {
		_, earliest := c.group.Earliest(^w.Held)
		for s := range c.group.Each(w.Held) {
			earliest = min(earliest, s.Table().MinDeadline())
		}
		return earliest != deadline.Never
	}
	const smallestEntry = 16
	ranking := shard.Ranking{
		Size: int(min(over/smallestEntry+1, math.MaxInt32)), AnyTie: true,
		Spared: shard.Sparing(shard.Entry{Key: w.Key, IsField: true}), // and so the key's own deadline
	}
	for s := range c.group.Each(shard.All) {
		if w.Held&s.Bit() != 0 {
			s.Rank(&ranking)
		} else if s.MinDeadline() != deadline.Never && s.TryLock() {
			s.Rank(&ranking)
			s.Unlock(nil)
		}
	}
	for _, victim := range ranking.Best() {
		over -= int64(victim.Bytes)
	}
	return over <= 0
}
