package evict

import (
	"context"
	"sync"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// waitMode is how long a round waits for a shard. It grows only when nothing
// more can be had from the shards that are free.
type waitMode uint8

const (
	noWait    waitMode = iota
	shortWait          // sits out a call or a preemption, but no slow transaction
	anyWait
)

// round is one call's work of making room.
type round struct {
	*Cap
	ctx    context.Context // ends the wait for a slow transaction
	now    deadline.Time
	need   int64 // bytes that must fit besides what is stored
	spared shard.Spared

	waitMode, limit waitMode
	held            shard.Set // by the caller, and so out of reach
	busy            shard.Set // passed over in the present waitMode
	busyBytes       int64
	// onlyToCeiling says that a slow holder has much of the data. The rest is then evicted
	// only to stay within the allowance, since it may all be hotter than what is held.
	onlyToCeiling bool
	pending       shard.Pending

	searches int // that Soonest has made
	requeued int // entries that Cold could not reach
}

var rounds = sync.Pool{New: func() any { return new(round) }}

// Evict brings the store under its cap, as far as its policy can. The caller holds
// no lock. It returns pending with what the eviction adds to it.
func (c *Cap) Evict(ctx context.Context, now deadline.Time, spared shard.Spared, pending shard.Pending) shard.Pending {
	r := rounds.Get().(*round) // it would escape to the heap through the policy
	*r = round{Cap: c, ctx: ctx, now: now, need: c.headroom, spared: spared, limit: anyWait, pending: pending}
	stuck := false
	for more := true; more && !r.done(); {
		// Expired data goes first, then the policy's choice. Waiting for busy shards is
		// the last resort, and not one for the sake of headroom.
		if more = r.reclaim() || c.policy.evict(r); !more && !c.Fits(0) {
			// Only now can one tell: waitLonger forgets what was busy, and a round that is
			// done can be undone by the next writer.
			stuck = r.busy == 0
			more = r.waitLonger()
		}
	}
	if stuck != c.stuck.Load() {
		c.stuck.Store(stuck)
	}
	pending = r.pending
	*r = round{}
	rounds.Put(r)
	return pending
}

// Reclaim removes what has expired until size fits. The caller holds the given
// shards, if any, and then does not wait for others.
func (c *Cap) Reclaim(size int64, now deadline.Time, held shard.Set, pending shard.Pending) shard.Pending {
	for s := range c.group.Each(held) {
		for s.Table().MinDeadline() <= now && !c.Fits(size+c.growth(held)) {
			s.Reclaim(now)
		}
	}
	r := &round{Cap: c, now: now, need: size + c.growth(held), held: held, busy: held, pending: pending}
	if held == 0 {
		r.limit = shortWait
	}
	for more := true; more && !r.done(); {
		more = r.reclaim() || r.waitLonger()
	}
	return r.pending
}

func (r *round) done() bool { return r.Fits(r.need) }

func (r *round) shortfall() int64 { return r.used.Load() + r.need - r.max }

// reclaim removes a slice of what has expired, and reports whether there was any.
func (r *round) reclaim() bool {
	s, earliest := r.group.Earliest(^r.busy)
	if earliest > r.now {
		return false
	}
	if r.lock(s) {
		s.Reclaim(r.now)
		r.unlock(s)
	}
	return true
}

// waitLonger gives the busy shards another chance, and reports whether it did. Only a
// store that is over its allowance is worth waiting for a slow transaction.
func (r *round) waitLonger() bool {
	if r.busy == r.held || r.waitMode == r.limit {
		return false
	}
	r.waitMode, r.busy, r.busyBytes = r.waitMode+1, r.held, 0
	r.searches, r.requeued = 0, 0
	return r.waitMode < anyWait || r.used.Load() > r.ceiling
}

// lock takes a shard exclusively, or notes that it is busy.
func (r *round) lock(s *shard.Shard) (ok bool) {
	switch {
	case r.busy&s.Bit() != 0:
		return false
	case r.waitMode == noWait:
		ok = s.TryLock() || r.holdsMuch(s) && s.LockUnlessSlow()
	case r.waitMode == shortWait:
		ok = s.LockUnlessSlow()
	default:
		if ok = s.Lock(r.ctx, shard.Exclusive) == nil; ok {
			r.now = r.group.Clock() // what expired during the wait is not to be evicted
		}
	}
	if !ok {
		if r.holdsMuch(s) {
			r.onlyToCeiling, r.need = true, r.max-r.ceiling
		}
		r.busy, r.busyBytes = r.busy|s.Bit(), r.busyBytes+s.Stats.Bytes.Load()
	}
	return ok
}

// holdsMuch reports whether s and the busy shards hold so much of the data that a policy
// would choose badly without them.
func (r *round) holdsMuch(s *shard.Shard) bool {
	return r.limit == anyWait && r.busyBytes+s.Stats.Bytes.Load() > r.used.Load()/8
}

func (r *round) unlock(s *shard.Shard) { s.Unlock(&r.pending) }

func entryOf(ref page.Ref) (entry shard.Entry) {
	entry.Key, entry.Field, entry.IsField = ref.Names()
	return entry
}

// evictUnlessSpared needs the shard's lock. If it evicts, the table has changed.
func (r *round) evictUnlessSpared(s *shard.Shard, ref page.Ref) (evicted bool) {
	entry := entryOf(ref)
	if r.spared.Has(entry) {
		return false
	}
	s.Evict(entry, 0, r.now)
	return true
}
