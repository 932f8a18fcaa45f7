package evict

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

const (
	// A sample is that many visits to a shard, each of which looks at a few strings
	// or at a page's worth of fields, whose stamps lie side by side.
	sampleVisits              = 16
	visitStrings, visitFields = 4, 16
	// The stalest eighth of a sample is evicted, up to this many, before the next.
	sampleYield = 8
)

// LRU evicts the strings and fields that were used least recently, judged from a
// sample. Each bears the stamp of its last use.
type LRU struct {
	writes atomic.Uint32
	_      [60]byte
	// Going round in order, rather than picking keys at random, gives each field the
	// same chance, however large its hash. A hand needs its shard's exclusive lock.
	hands [shard.MaxShards]page.Hand

	mu      sync.Mutex
	victims []victim // left from the last sample, stalest last
}

// victim is evicted only if it still has its stamp.
type victim struct {
	shard *shard.Shard
	trace page.Trace
	stamp page.Stamp
}

// NewLRU returns the policy for a new cap.
func NewLRU(c *Cap) Policy {
	c.env.Stamped = true
	return new(LRU)
}

// Read implements [shard.Policy]. A read only borrows the next stamp, so that
// readers share no memory, and still counts as later than every write so far.
func (l *LRU) Read(use page.Use) { use.SetStamp(page.Stamp(l.writes.Load())) }

// Wrote implements [shard.Policy].
func (l *LRU) Wrote(_ *shard.Shard, use page.Use, _ shard.Write) {
	use.SetStamp(page.Stamp(l.writes.Add(1) - 1))
}

func (*LRU) evictsAnything() bool { return true }

func (l *LRU) evict(r *round) (more bool) {
	v, found := l.nextVictim(r)
	if !found {
		return l.evictAny(r)
	}
	if !r.done() && r.lock(v.shard) {
		defer r.unlock(v.shard)
		for use := range v.shard.Table().Traced(v.trace) {
			if use.Stamp() == v.stamp && r.evictUnlessSpared(v.shard, use) {
				break
			}
		}
	}
	return true
}

func (l *LRU) nextVictim(r *round) (v victim, found bool) {
	l.mu.Lock()
	if last := len(l.victims) - 1; last >= 0 {
		v, found, l.victims = l.victims[last], true, l.victims[:last]
	}
	l.mu.Unlock()
	if found {
		return v, true
	}
	var room [sampleYield + 1]victim
	stalest := l.sample(r, room[:0])
	if len(stalest) == 0 {
		return v, false
	}
	if r.lenient { // the sample has missed much of the store, and must not mislead others
		return stalest[0], true
	}
	slices.Reverse(stalest[1:])
	l.mu.Lock()
	defer l.mu.Unlock()
	l.victims = append(l.victims[:0], stalest[1:]...)
	return stalest[0], true
}

// sample visits the shards in proportion to their bytes, and returns what to evict,
// stalest first. The visits are evenly spaced, so that in a small store they miss
// next to nothing.
func (l *LRU) sample(r *round, stalest []victim) []victim {
	// Writes go on meanwhile, and their stamps must not seem to be the oldest.
	now, seen := page.Stamp(l.writes.Load())+1<<20, 0
	staler := func(a victim, stamp page.Stamp) int { return cmp.Compare(stamp.Age(now), a.stamp.Age(now)) }
	stride := r.used.Load()/sampleVisits + 1
	distance := rand.Int64N(stride)
	for s := range r.env.Each(shard.All) {
		visits := 0
		for distance -= s.Totals.Bytes.Load(); distance < 0; distance += stride {
			visits++
		}
		if visits == 0 || !r.lock(s) {
			continue
		}
		l.visit(s, visits*visitFields, func(use page.Use) {
			seen++
			stamp := use.Stamp()
			if len(stalest) == sampleYield && staler(stalest[sampleYield-1], stamp) <= 0 || r.spares(use) {
				return
			}
			at, _ := slices.BinarySearchFunc(stalest, stamp, staler)
			stalest = slices.Insert(stalest, at, victim{s, use.Trace(&r.env.Config), stamp})
			stalest = stalest[:min(len(stalest), sampleYield)]
		})
		r.unlock(s)
	}
	return stalest[:min(len(stalest), (seen+7)/8)]
}

// visit turns a shard's hand by that many fields, or by fewer strings, and by one
// lap at most.
func (l *LRU) visit(s *shard.Shard, fields int, look func(page.Use)) {
	hand, entries := &l.hands[s.Index()], max(s.Totals.Keys.Load(), s.Totals.Fields.Load())
	for range 2 {
		for use := range hand.Turn(s.Table(), math.MaxUint32) {
			look(use)
			if fields--; !use.IsField() {
				fields -= visitFields/visitStrings - 1
			}
			if entries--; fields <= 0 || entries == 0 {
				return
			}
		}
		*hand = page.Hand{}
	}
}

// evictAny follows a sample that found nothing, because most of the bytes are
// spared or busy.
func (l *LRU) evictAny(r *round) (evicted bool) {
	for s := range r.env.Each(shard.All) {
		if r.done() || s.Totals.Keys.Load() == 0 || !r.lock(s) {
			continue
		}
		var hand page.Hand
		for !r.done() && r.evictNext(s, &hand, math.MaxUint32, func(page.Use) bool { return true }) {
			evicted = true
		}
		r.unlock(s)
	}
	return evicted
}
