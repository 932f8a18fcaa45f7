// Package evict keeps a store within its memory cap.
//
// # The protocol
//
// A write is admitted under its shard's lock, by the size of its data. It evicts
// afterwards, holding no lock but that of the shard it evicts from, and only if it
// stored something. Any number of writers evict at once, each passing over shards
// that are busy unless they hold much of the data, and each spares what it stored.
//
// So the store is over its cap for a moment. To bound that, a write that is large,
// or that finds the store well over its cap, holds a reservation of its size until it
// has evicted. While reservations and data together exceed the cap by an allowance,
// further writes let go of their lock and wait.
package evict

import (
	"context"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/shard"
)

// policy chooses what to evict.
type policy interface {
	shard.Policy
	// evictsAnything tells a policy that always finds a victim from one that needs
	// deadlines.
	evictsAnything() bool
	// evict removes some entries that r does not spare, through r's locks, and
	// reports whether trying again could remove more. It stops once r is done.
	evict(r *round) (more bool)
}

// Cap is the limit on one store's bytes.
type Cap struct {
	group  *shard.Group
	policy policy // nil if the store never evicts
	max    int64
	// ceiling is max plus the allowance.
	ceiling int64
	// small is the largest write that needs no reservation. One on each shard at once adds
	// no more than a sixteenth of the cap.
	small int64
	// headroom is how far under the cap an eviction goes, so that the next few writes
	// need none.
	headroom int64

	// stuck says that the last eviction ran out of victims.
	stuck atomic.Bool

	// Writers wait for the one place in waiting, so that a release wakes only the first.
	waiting, released chan struct{}

	_              [64]byte // every writer changes the two below
	used, reserved atomic.Int64
	_              [48]byte
}

// Kind names a policy, as store.Eviction does.
type Kind uint8

// The kinds.
const (
	None Kind = iota
	LRU
	Soonest
	Cold
)

// RedisName returns Redis's name for the nearest policy.
func (k Kind) RedisName() string {
	return [...]string{None: "noeviction", LRU: "allkeys-lru", Soonest: "volatile-ttl", Cold: "allkeys-lfu"}[k]
}

// NewCap caps the shards of group, which must be empty.
func NewCap(group *shard.Group, maxBytes int64, kind Kind) *Cap {
	c := &Cap{
		group: group, max: maxBytes, ceiling: maxBytes, small: maxBytes / 16 / shard.MaxShards,
		waiting: make(chan struct{}, 1), released: make(chan struct{}, 1),
	}
	group.Used, group.Tight = &c.used, true
	switch kind {
	case None:
		return c
	case LRU:
		c.policy = &lru{cap: c}
	case Soonest:
		c.policy = soonest{}
	case Cold:
		c.policy = newCold(c)
	}
	group.Policy = c.policy
	c.ceiling = max(maxBytes, maxBytes+maxBytes/16) // which may overflow
	return c
}

// Fits reports whether that many more bytes stay within the cap.
func (c *Cap) Fits(size int64) bool { return c.used.Load()+size <= c.max }

// Outweighs reports whether a write is too large to evict for. Its size is an
// estimate, so half of the cap is left for the layout's overhead.
func (c *Cap) Outweighs(size int64) bool { return c.policy != nil && size > c.max/2 }

// Write is a write that asks to be admitted.
type Write struct {
	Key  string
	Size int64
	// Earlier is the size of the earlier writes of its transaction.
	Earlier int64
	Held    shard.Set
}

// growth returns how much the held shards have grown. A transaction publishes that
// only when it ends: until then nobody may evict for it, or take the room it freed.
func (c *Cap) growth(held shard.Set) (bytes int64) {
	for s := range c.group.Each(held) {
		bytes += s.Bytes() - s.Stats.Bytes.Load()
	}
	return bytes
}

// Exceeded reports whether the store is over its cap, with the changes to the shards
// that the caller holds.
func (c *Cap) Exceeded(held shard.Set) bool { return !c.Fits(c.growth(held)) }

// NeedsExpired reports whether a write's admission may depend on what has expired.
// If so, that must be removed first, or the reply would depend on the sweeper.
func (c *Cap) NeedsExpired(w Write) bool {
	return !c.EvictsAnything() && !c.Fits(w.Size+c.growth(w.Held))
}

// EvictsAnything reports whether room can be made even where nothing has a deadline.
func (c *Cap) EvictsAnything() bool { return c.policy != nil && c.policy.evictsAnything() }

// Admits reports whether a write can be made to fit.
func (c *Cap) Admits(w Write) bool {
	switch growth := c.growth(w.Held); {
	case c.Outweighs(w.Size):
		return false
	case c.Fits(w.Size + growth):
		return true
	case c.policy == nil || c.Outweighs(w.Size+max(w.Earlier, growth)):
		return false
	default:
		return c.policy.evictsAnything() || c.hasVictims(w)
	}
}

// Reserve returns the reservation of an admitted write, which Release must follow, or
// reports that the write must let go of its lock and Wait.
func (c *Cap) Reserve(size int64) (reserved int64, ok bool) {
	if size <= c.small && c.used.Load()+size <= c.ceiling {
		return 0, true
	}
	// Passing those who wait could keep a large write out for ever.
	if others := c.reserved.Add(size) - size; c.blocks(others, size) || others > 0 && len(c.waiting) > 0 {
		c.Release(size)
		return 0, false
	}
	return size, true
}

// Blocked is Reserve's refusal for a transaction, whose size is yet unknown.
func (c *Cap) Blocked() bool { return c.blocks(c.reserved.Load(), 0) }

// ReserveWritten returns the reservation of a transaction that has written that much and is
// about to unlock. It takes none earlier, since a slow one would then hold up all writers.
func (c *Cap) ReserveWritten(size int64) (reserved int64) {
	if c.used.Load()+size <= c.ceiling {
		return 0
	}
	c.reserved.Add(size)
	return size
}

// blocks never holds for the only reservation, so somebody always goes on.
func (c *Cap) blocks(reserved, size int64) bool {
	return reserved > 0 && c.used.Load()+reserved+size > c.ceiling
}

// Release ends a reservation, once its call has evicted or has stored nothing.
func (c *Cap) Release(reserved int64) {
	c.reserved.Add(-reserved)
	select {
	case c.released <- struct{}{}:
	default:
	}
}

// Wait waits for releases until a write of that size could reserve, or until ctx ends.
// The caller holds no lock.
func (c *Cap) Wait(ctx context.Context, size int64) error {
	select {
	case c.waiting <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-c.waiting }()
	for c.blocks(c.reserved.Load(), size) {
		select {
		case <-c.released:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
