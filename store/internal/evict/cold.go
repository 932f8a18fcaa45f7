package evict

import (
	"math"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Cold evicts what is seldom used. It is the policy known as S3-FIFO, without links
// between the entries, each of which has three bits of heat instead.
//
//   - A new entry is on probation. Its trace joins a [queue] that spans a twelfth
//     of the cap. If it has been used by the time it comes out, it stays; if not, it goes.
//     So entries that are used once pass through without disturbing the rest.
//   - What stays counts its uses, up to three. A hand goes round them like that of a
//     clock, takes one use from each, and evicts those that have none.
//   - A [ghost] remembers what failed its probation. One that comes back soon stays.
//   - A cache that has only just filled is warming: it is mostly entries that were
//     never used. Until those are few they are the probation, with no queue, and the
//     hand evicts them without taking from the rest.
//
// Reading an entry that has three uses writes nothing.
type Cold struct {
	cap   *Cap
	ghost ghost
	// surplus is positive while the cache is warming. The hand adds to it for each
	// unused entry that it meets, and takes from it for each other.
	surplus atomic.Int32

	_     [64]byte // the fields above are seldom written
	queue queue
	stop  atomic.Uint64 // that the hand is in
	hands [shard.MaxShards]struct {
		page.Hand
		stop stop // that this Hand is in; each needs its shard's exclusive lock
	}
}

// The heats. Those up to hottest are the uses of an entry that is not on probation.
const (
	hottest  page.Heat = 3
	unproven page.Heat = 4 // on probation, and not used yet
	// overlooked is unproven, and has been passed by the hand. The queue loses sight of
	// an entry that is renamed or copied, so the hand ends probations too.
	overlooked page.Heat = 5
	proven     page.Heat = 6 // on probation, and used
)

// What a use, and the passing of the hand, make of each heat.
var (
	afterUse  = [8]page.Heat{1, 2, hottest, hottest, proven, proven, proven}
	afterHand = [8]page.Heat{0, 0, 1, 2, overlooked, 0, 1}
)

// Warming ends once the hand meets more than usedPerUnused used entries for each
// unused one, for long enough that it is no chance.
const usedPerUnused, fullSurplus = 4, 256

// NewCold returns the policy for a new cap.
func NewCold(limit *Cap) Policy {
	limit.headroom = min(limit.max/256, 4<<10)
	c := &Cold{cap: limit}
	c.surplus.Store(fullSurplus)
	return c
}

func (*Cold) evictsAnything() bool { return true }

// Read implements [shard.Policy].
func (*Cold) Read(use page.Use) {
	if heat := use.Heat(); afterUse[heat] != heat {
		use.SetHeat(afterUse[heat])
	}
}

// Wrote implements [shard.Policy].
func (c *Cold) Wrote(s *shard.Shard, use page.Use, write shard.Write) {
	if write == shard.Created {
		c.welcome(s, use)
	} else if write == shard.Overwritten || use.Heat() <= hottest && !c.warming() {
		c.Read(use) // but a write and then its TTL prove nothing
	}
}

func (c *Cold) warming() bool { return c.surplus.Load() > 0 }

func (c *Cold) probationBytes() int64 { return c.cap.max / 12 }

func (c *Cold) waiterFor(s *shard.Shard, use page.Use) waiter {
	return waiter{trace: use.Trace(&c.cap.env.Config), shard: uint8(s.Index())}
}

func (c *Cold) welcome(s *shard.Shard, use page.Use) {
	if c.cap.Fits(c.probationBytes()) { // the cache has yet to fill, or to fill again
		if c.surplus.Load() != fullSurplus {
			c.surplus.Store(fullSurplus)
		}
		return
	}
	w := c.waiterFor(s, use)
	if c.ghost.forget(w.name()) {
		use.SetHeat(1)
		return
	}
	// Only evictions shorten the queue, so it needs a bound for when expiries and
	// deletions make all the room.
	if w.setBytes(use.Bytes()); !c.warming() && c.queue.push(w, c.probationBytes()*9/8) {
		use.SetHeat(unproven)
	}
}

func (c *Cold) evict(r *round) (more bool) {
	return c.judgeOldest(r, c.probationBytes()) || c.turnHand(r) || c.judgeOldest(r, 0)
}

// judgeOldest takes entries from the queue, as far as it spans more than some bytes.
func (c *Cold) judgeOldest(r *round, span int64) (found bool) {
	// Those that r cannot judge go to the back, and are not to come round again.
	var room [16]waiter
	batch := c.queue.pop(room[:0], r.shortfall(), span, r.requeued)
	for _, w := range batch {
		if r.lenient && r.done() || !c.judge(r, w) {
			c.queue.push(w, math.MaxInt64)
			r.requeued++
		}
	}
	return len(batch) > 0
}

// judge ends a probation, unless the entry is out of reach or spared.
func (c *Cold) judge(r *round, w waiter) (ended bool) {
	s := &r.env.Shards[w.shard]
	if !r.lock(s) {
		return false
	}
	defer r.unlock(s)
	for use := range s.Table().Traced(w.trace) {
		switch use.Heat() {
		case proven:
			use.SetHeat(0)
			return true
		case unproven, overlooked:
			if ended = r.evictUnlessSpared(s, use); ended {
				c.ghost.remember(w.name(), r.env)
			}
			return ended
		}
	}
	return true // it has expired or been deleted
}

// Laps of the hand in one search. The first is partial. Warming cannot outlast a
// whole one; the hottest entry takes four more; and if readers have kept every entry
// warm even then, any will do.
const warmingLaps, fairLaps, allLaps = 2, 7, 8

// turnHand evicts one entry that has no use left.
func (c *Cold) turnHand(r *round) (more bool) {
	if c.stop.Load() == 0 {
		c.stop.CompareAndSwap(0, uint64(lapFor(r.env, 1)))
	}
	at := stop(c.stop.Load())
	for laps := 0; laps < allLaps; {
		if s := &r.env.Shards[at.shard()]; s.Totals.Keys.Load() > 0 && r.lock(s) {
			evicted := c.turnWithin(r, s, at, laps >= fairLaps)
			if r.unlock(s); evicted {
				return true
			}
		}
		if r.done() {
			return true
		}
		c.stop.CompareAndSwap(uint64(at), uint64(at.next(r.env))) // unless another evictor has
		before := at
		if at = stop(c.stop.Load()); at.lap() != before.lap() {
			if laps++; laps == warmingLaps {
				c.surplus.Store(0)
			}
		}
	}
	return false
}

func (c *Cold) turnWithin(r *round, s *shard.Shard, at stop, anyWillDo bool) (evicted bool) {
	hand := &c.hands[s.Index()]
	first, last := at.positions()
	if hand.stop != at {
		hand.Hand, hand.stop = page.HandAt(first), at
	}
	before := c.surplus.Load()
	surplus := before
	evicted = r.evictNext(s, &hand.Hand, last, func(use page.Use) (cold bool) {
		heat := use.Heat()
		switch {
		case surplus > 0 && heat == 0:
			surplus = min(surplus+usedPerUnused, fullSurplus)
			c.ghost.remember(c.waiterFor(s, use).name(), r.env)
		case surplus > 0:
			surplus--
		case heat != 0:
			use.SetHeat(afterHand[heat])
		}
		return heat == 0 || anyWillDo
	})
	if surplus != before {
		c.surplus.CompareAndSwap(before, surplus)
	}
	return evicted
}

// Bytes returns the heap of the queue and the ghost, for tests.
func (c *Cold) Bytes() int { return c.queue.heap() + c.ghost.heap() }
