package store

import (
	"cmp"
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

const (
	// sampleSize is how many strings or pages EvictLRU compares at a time, and
	// sampleYield how many of them it may evict before it takes a new sample.
	sampleSize  = 16
	sampleYield = 4
	// lockTries bounds the wait for a lock that cannot be taken in order.
	lockTries = 1000
)

// admit decides whether a capped store takes a write. The caller holds the lock
// of own, or those of its transaction.
func (o *ops) admit(own *shard.Shard, size payload, now deadline.Time) error {
	s := o.store
	batch := size // eviction comes after the write, or after the whole transaction
	if o.tx != nil {
		batch += o.tx.written
		for sh := range s.each(o.tx.held) {
			sh.PublishBytes()
		}
	}
	var admitted bool
	switch policy := s.options.Eviction; {
	case s.outweighs(size): // even in an empty store
	case s.fits(size), policy != EvictLRU && o.reclaim(own, size, now):
		admitted = true
	case policy == EvictLRU, policy == EvictSoonest && o.hasDeadlines(own):
		admitted = !s.outweighs(batch)
	}
	if !admitted {
		return ErrFull
	}
	if o.tx != nil {
		o.tx.written = batch
	}
	return nil
}

func (s *Store) fits(size payload) bool { return s.env.Used.Load()+int64(size) <= s.options.MaxBytes }

// outweighs reports whether a write is too large to evict for. Once its overhead
// is added, it might be evicted itself, after everything else.
func (s *Store) outweighs(size payload) bool {
	return s.options.Eviction != EvictNone && int64(size) > s.options.MaxBytes/2
}

// holdsLock reports whether the call holds the lock of the shard at an index.
func (o *ops) holdsLock(own *shard.Shard, i int) bool {
	return &o.store.shards[i] == own || o.tx != nil && o.tx.held&(1<<i) != 0
}

func (o *ops) hasDeadlines(own *shard.Shard) bool {
	for i := range o.store.shards {
		sh := &o.store.shards[i]
		due := sh.Due()
		if o.holdsLock(own, i) {
			due = sh.UnpublishedDue()
		}
		if due != deadline.Never {
			return true
		}
	}
	return false
}

// reclaim removes expired data until size fits, and reports whether it does.
// The caller holds locks already, so it cannot wait for the others; it passes
// over a shard that stays busy.
func (o *ops) reclaim(own *shard.Shard, size payload, now deadline.Time) bool {
	s := o.store
	for i := range s.shards {
		sh := &s.shards[i]
		held := o.holdsLock(own, i)
		if sh.Due() > now || !held && !lockBriefly(sh) {
			continue
		}
		for more := true; more && !s.fits(size); {
			more = sh.Reclaim(now)
		}
		if !held {
			sh.Unlock()
		}
		if s.fits(size) {
			return true
		}
	}
	return s.fits(size)
}

func lockBriefly(sh *shard.Shard) bool {
	for range lockTries {
		if sh.TryLock() {
			return true
		}
		runtime.Gosched()
	}
	return false
}

// evict brings the store back under its cap, if its policy allows. The caller
// holds no lock. It reports whether a subscriber has fallen too far behind.
func (s *Store) evict(now deadline.Time) (crowded bool) {
	if s.options.Eviction == EvictNone || s.fits(0) {
		return false
	}
	s.evicting.Lock()
	defer s.evicting.Unlock()
	locked := func(sh *shard.Shard, remove func()) {
		sh.Lock()
		remove()
		crowded = sh.Unlock() || crowded
	}
	for !s.fits(0) {
		switch sh, due := s.earliest(); {
		case due <= now:
			locked(sh, func() { sh.Reclaim(now) })
		case s.options.Eviction == EvictLRU:
			var sample [sampleSize]shard.Candidate
			for _, c := range s.stalest(sample[:0]) {
				if !s.fits(0) {
					locked(c.Shard, func() { c.Evict(now) })
				}
			}
		case due == deadline.Never:
			return crowded
		default:
			locked(sh, sh.EvictSoonest)
		}
	}
	return crowded
}

// stalest samples the shards in proportion to their bytes, and returns the
// candidates that have gone unused the longest. The samples are evenly spaced,
// so that in a small store they miss next to nothing.
func (s *Store) stalest(sample []shard.Candidate) []shard.Candidate {
	stride := s.env.Used.Load()/sampleSize + 1
	distance := rand.Int64N(stride)
	for sh := range s.each(allShards) {
		for distance -= sh.Totals.Bytes.Load(); distance < 0 && len(sample) < sampleSize; distance += stride {
			sh.Lock()
			c, found := sh.NextCandidate()
			sh.Unlock()
			if found && !slices.Contains(sample, c) {
				sample = append(sample, c)
			}
		}
	}
	slices.SortFunc(sample, func(a, b shard.Candidate) int { return cmp.Compare(b.Age, a.Age) })
	return sample[:(len(sample)*sampleYield+sampleSize-1)/sampleSize]
}
