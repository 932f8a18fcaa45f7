package evict

import (
	"math"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// cold evicts what is seldom used. It is the policy known as S3-FIFO, without links
// between the entries, each of which has three bits of usage instead.
//
//   - A new entry is on probation. Its fingerprint joins a [queue] that spans a twelfth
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
type cold struct {
	cap   *Cap
	ghost ghost
	// surplus is positive while the cache is warming. The hand adds to it for each
	// unused entry that it meets, and takes from it for each other.
	surplus atomic.Int32

	_     [64]byte // the fields above are seldom written
	queue queue
	hand  hand
}

// The usages. Those up to maxUses are the uses of an entry that is not on probation.
const (
	maxUses  page.Usage = 3
	unproven page.Usage = 4 // on probation, and not used yet
	// overlooked is unproven, and has been passed by the hand. The queue loses sight of
	// an entry that is renamed or copied, so the hand ends probations too.
	overlooked page.Usage = 5
	proven     page.Usage = 6 // on probation, and used
)

// What a use, and the passing of the hand, make of each usage.
var (
	afterUse  = [8]page.Usage{1, 2, maxUses, maxUses, proven, proven, proven}
	afterHand = [8]page.Usage{0, 0, 1, 2, overlooked, 0, 1}
)

// Warming ends once the hand meets more than usedPerUnused used entries for each
// unused one, for long enough that it is no chance.
const usedPerUnused, fullSurplus = 4, 256

func newCold(limit *Cap) *cold {
	limit.headroom = min(limit.max/256, 4<<10)
	c := &cold{cap: limit}
	c.surplus.Store(fullSurplus)
	return c
}

func (*cold) evictsAnything() bool { return true }

// Read implements [shard.Policy].
func (*cold) Read(ref page.Ref) {
	if usage := ref.Usage(); afterUse[usage] != usage {
		ref.SetUsage(afterUse[usage])
	}
}

// Wrote implements [shard.Policy].
func (c *cold) Wrote(s *shard.Shard, ref page.Ref, write shard.Write) {
	if write == shard.Created {
		c.admit(s, ref)
	} else if write == shard.Overwritten || ref.Usage() <= maxUses && !c.warming() {
		c.Read(ref) // but a write and then its TTL prove nothing
	}
}

func (c *cold) warming() bool { return c.surplus.Load() > 0 }

func (c *cold) probationBytes() int64 { return c.cap.max / 12 }

func (c *cold) candidateOf(s *shard.Shard, ref page.Ref) candidate {
	return candidate{fingerprint: ref.Fingerprint(&c.cap.group.Config), shard: uint8(s.Index())}
}

func (c *cold) admit(s *shard.Shard, ref page.Ref) {
	if c.cap.Fits(c.probationBytes()) { // the cache has yet to fill, or to fill again
		if c.surplus.Load() != fullSurplus {
			c.surplus.Store(fullSurplus)
		}
		return
	}
	w := c.candidateOf(s, ref)
	if c.ghost.forget(w.name()) {
		ref.SetUsage(1)
		return
	}
	// Only evictions shorten the queue, so it needs a bound for when expiries and
	// deletions make all the room.
	if w.setBytes(ref.Bytes()); !c.warming() && c.queue.push(w, c.probationBytes()*9/8) {
		ref.SetUsage(unproven)
	}
}

func (c *cold) evict(r *round) (more bool) {
	return c.endOldest(r, c.probationBytes()) || c.turnHand(r) || c.endOldest(r, 0)
}

// endOldest takes entries from the queue, as far as it spans more than some bytes.
func (c *cold) endOldest(r *round, span int64) (found bool) {
	// Those that r cannot reach go to the back, and are not to come round again.
	var room [16]candidate
	batch := c.queue.pop(room[:0], r.shortfall(), span, r.requeued)
	for _, w := range batch {
		if r.onlyToCeiling && r.done() || !c.endProbation(r, w) {
			c.queue.push(w, math.MaxInt64)
			r.requeued++
		}
	}
	return len(batch) > 0
}

// endProbation keeps or evicts an entry, unless the entry is out of reach or spared.
func (c *cold) endProbation(r *round, w candidate) (ended bool) {
	s := &r.group.Shards[w.shard]
	if !r.lock(s) {
		return false
	}
	defer r.unlock(s)
	for ref := range s.Table().Matching(w.fingerprint) {
		switch ref.Usage() {
		case proven:
			ref.SetUsage(0)
			return true
		case unproven, overlooked:
			if ended = r.evictUnlessSpared(s, ref); ended {
				c.ghost.remember(w.name(), r.group)
			}
			return ended
		}
	}
	return true // it has expired or been deleted
}

// Laps of the hand in one search. The first is partial. Warming cannot outlast a
// whole one; an entry with the most uses takes four more; and if readers have kept every entry
// warm even then, any will do.
const warmingLaps, fairLaps, allLaps = 2, 7, 8

// turnHand evicts one entry that has no use left.
func (c *cold) turnHand(r *round) (more bool) {
	return c.hand.turn(r, allLaps, func(s *shard.Shard, ref page.Ref, laps int) (unused bool) {
		usage := ref.Usage()
		switch surplus := c.surplus.Load(); {
		case surplus > 0 && laps >= warmingLaps:
			c.surplus.Store(0)
		case surplus > 0 && usage == 0:
			c.surplus.Store(min(surplus+usedPerUnused, fullSurplus))
			c.ghost.remember(c.candidateOf(s, ref).name(), r.group)
		case surplus > 0:
			c.surplus.Store(surplus - 1)
		case usage != 0:
			ref.SetUsage(afterHand[usage])
		}
		return usage == 0 || laps >= fairLaps
	})
}

// Bytes returns the heap of the queue and the ghost, for tests.
func (c *cold) Bytes() int { return c.queue.heap() + c.ghost.heap() }
