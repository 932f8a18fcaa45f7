package evict

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

const (
	// sampleSize is how many strings or pages are compared at a time, and
	// sampleYield how many of them may be evicted before the next sample.
	sampleSize  = 16
	sampleYield = 4
)

// LRU evicts the strings and fields that were used least recently, judged from a
// sample. Each bears the stamp of its last use.
type LRU struct {
	writes atomic.Uint32
	hands  [shard.MaxShards]hand // each guarded by its shard's exclusive lock
}

// NewLRU returns the policy for env, whose shards must be empty.
func NewLRU(env *shard.Env) *LRU {
	env.Stamped = true
	return new(LRU)
}

// Read implements [shard.Policy]. A read only borrows the next stamp, so that
// readers share no memory, and still counts as later than every write so far.
func (l *LRU) Read(s *shard.Shard, use page.Use) { use.Stamp(s.Table(), page.Stamp(l.writes.Load())) }

// Wrote implements [shard.Policy].
func (l *LRU) Wrote(s *shard.Shard, use page.Use, _ bool) {
	use.Stamp(s.Table(), page.Stamp(l.writes.Add(1)-1))
}

func (*LRU) evictsAnything() bool { return true }

type candidate struct {
	shard *shard.Shard
	entry shard.Entry
	age   uint32 // in writes since its last use
}

func (l *LRU) evict(r *round) (more bool) {
	var room [sampleSize]candidate
	sample := l.sample(r, room[:0])
	slices.SortFunc(sample, func(a, b candidate) int { return cmp.Compare(b.age, a.age) })
	for _, c := range sample[:(len(sample)*sampleYield+sampleSize-1)/sampleSize] {
		if !r.done() && r.lock(c.shard) {
			c.shard.Evict(c.entry, 0, r.now)
			r.unlock(c.shard)
		}
	}
	return len(sample) > 0 || l.evictAny(r)
}

// sample visits the shards in proportion to their bytes. The visits are evenly
// spaced, so that in a small store they miss next to nothing.
func (l *LRU) sample(r *round, sample []candidate) []candidate {
	stride := r.used.Load()/sampleSize + 1
	distance := rand.Int64N(stride)
	for s := range r.env.Each(shard.All) {
		for distance -= s.Totals.Bytes.Load(); distance < 0 && len(sample) < sampleSize; distance += stride {
			if !r.lock(s) {
				continue
			}
			c, found := l.next(r, s)
			r.unlock(s)
			if found && !slices.Contains(sample, c) {
				sample = append(sample, c)
			}
		}
	}
	return sample
}

// next returns the string, or the stalest field of the page, at the shard's hand.
func (l *LRU) next(r *round, s *shard.Shard) (c candidate, found bool) {
	now := page.Stamp(l.writes.Load())
	for entry, use := range l.hands[s.Index()].advance(s) {
		if age := use.Age(s.Table(), now); (!found || age > c.age) && !r.spared.Has(entry) {
			c, found = candidate{s, entry, age}, true
		}
	}
	return c, found
}

// evictAny follows a sample that found nothing, because most of the bytes are
// spared or busy. It takes one lap of each shard at most.
func (l *LRU) evictAny(r *round) (evicted bool) {
	for s := range r.env.Each(shard.All) {
		if r.done() || s.Totals.Keys.Load() == 0 || !r.lock(s) {
			continue
		}
		for steps := lap(s); steps > 0 && !r.done(); steps-- {
			if c, found := l.next(r, s); found {
				s.Evict(c.entry, 0, r.now)
				evicted = true
			}
		}
		r.unlock(s)
	}
	return evicted
}
