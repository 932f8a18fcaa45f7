package evict

import (
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Soonest evicts the keys and fields that expire first. The deadline index is all
// that it needs.
type Soonest struct{}

// NewSoonest returns the policy for a new cap.
func NewSoonest(*Cap) Policy { return Soonest{} }

// Read implements [shard.Policy].
func (Soonest) Read(page.Use) {}

// Wrote implements [shard.Policy].
func (Soonest) Wrote(*shard.Shard, page.Use, shard.Write) {}

func (Soonest) evictsAnything() bool { return false }

func (Soonest) evict(r *round) (more bool) {
	return r.passes == 0 && evictFirstDue(r) || evictRanked(r)
}

// evictFirstDue looks only where the index points. It evicts what is due there, or
// corrects the index, unless a spared entry stands in the way.
func evictFirstDue(r *round) (more bool) {
	s, _ := r.env.Earliest(^r.busy)
	if s == nil || !r.lock(s) {
		return s != nil
	}
	defer r.unlock(s)
	victim, found := s.FirstDue()
	if found && !r.spared.Has(victim) {
		s.Evict(victim, 0, r.now)
		return true
	}
	return !found
}

// evictRanked searches past the spared entries.
func evictRanked(r *round) (more bool) {
	// Each search passes over the spared entries again, so each finds twice as many.
	ranking := shard.Ranking{Size: 1 << min(r.passes, 16), AnyTie: true, Spared: r.spared}
	r.passes++
	for unseen := ^r.busy; ; {
		s, due := r.env.Earliest(unseen)
		if !ranking.Admits(due) {
			break
		}
		if unseen &^= s.Bit(); r.lock(s) {
			s.Rank(&ranking)
			r.unlock(s)
		}
	}
	victims := ranking.Best()
	for _, victim := range victims {
		if s := r.env.ShardOf(r.env.Hash(victim.Key)); !r.done() && r.lock(s) {
			s.Evict(victim.Entry, victim.Deadline, r.now)
			r.unlock(s)
		}
	}
	return len(victims) > 0
}
