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
// or that finds the store well over its cap, takes on a debt of its size until it
// has evicted. While debts and data together exceed the cap by an allowance, further
// writes let go of their lock and wait.
package evict

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/shard"
)

// Policy chooses what to evict.
type Policy interface {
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
	env    *shard.Env
	policy Policy // nil if the store never evicts
	max    int64
	// ceiling is max plus the allowance.
	ceiling int64
	// small is the largest write that needs no debt. One on each shard at once adds
	// no more than a sixteenth of the cap.
	small int64
	// headroom is how far under the cap an eviction goes, so that the next few writes
	// need none.
	headroom int64

	// stuck says that the last eviction ran out of victims.
	stuck atomic.Bool

	// Those who wait pass the turnstile one by one, so that settling a debt wakes
	// only the first.
	turnstile, settled chan struct{}

	_          [64]byte // every writer changes the two below
	used, debt atomic.Int64
	_          [48]byte
}

// NewCap caps the shards of env, which must be empty. Without newPolicy, which may
// be nil, nothing is evicted.
func NewCap(env *shard.Env, maxBytes int64, newPolicy func(*Cap) Policy) *Cap {
	c := &Cap{
		env: env, max: maxBytes, ceiling: maxBytes, small: maxBytes / 16 / shard.MaxShards,
		turnstile: make(chan struct{}, 1), settled: make(chan struct{}, 1),
	}
	env.Used, env.Tight = &c.used, true
	if newPolicy != nil {
		c.policy = newPolicy(c)
		env.Policy = c.policy
		c.ceiling = max(maxBytes, maxBytes+maxBytes/16) // which may overflow
	}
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

// pending returns how much the held shards have grown. A transaction publishes that
// only when it ends: until then nobody may evict for it, or take the room it freed.
func (c *Cap) pending(held shard.Set) (bytes int64) {
	for s := range c.env.Each(held) {
		bytes += s.Bytes() - s.Totals.Bytes.Load()
	}
	return bytes
}

// Exceeded reports whether the store is over its cap, with the changes to the shards
// that the caller holds.
func (c *Cap) Exceeded(held shard.Set) bool { return !c.Fits(c.pending(held)) }

// NeedsExpired reports whether a write's admission may depend on what has expired.
// If so, that must be removed first, or the reply would depend on the sweeper.
func (c *Cap) NeedsExpired(w Write) bool {
	return !c.EvictsAnything() && !c.Fits(w.Size+c.pending(w.Held))
}

// EvictsAnything reports whether room can be made even where nothing has a deadline.
func (c *Cap) EvictsAnything() bool { return c.policy != nil && c.policy.evictsAnything() }

// Admits reports whether a write can be made to fit.
func (c *Cap) Admits(w Write) bool {
	switch pending := c.pending(w.Held); {
	case c.Outweighs(w.Size):
		return false
	case c.Fits(w.Size + pending):
		return true
	case c.policy == nil || c.Outweighs(w.Size+max(w.Earlier, pending)):
		return false
	default:
		return c.policy.evictsAnything() || c.hasVictims(w)
	}
}

// Borrow returns the debt of an admitted write, which Settle must follow, or
// reports that the write must let go of its lock and Await.
func (c *Cap) Borrow(size int64) (debt int64, ok bool) {
	if size <= c.small && c.used.Load()+size <= c.ceiling {
		return 0, true
	}
	// Passing those who wait could keep a large write out for ever.
	if others := c.debt.Add(size) - size; c.blocks(others, size) || others > 0 && len(c.turnstile) > 0 {
		c.Settle(size)
		return 0, false
	}
	return size, true
}

// Crowded is Borrow's refusal for a transaction, whose size is yet unknown.
func (c *Cap) Crowded() bool { return c.blocks(c.debt.Load(), 0) }

// Owe returns the debt of a transaction that has written that much and is about to
// unlock. It runs up none earlier, since a slow one would then hold up all writers.
func (c *Cap) Owe(size int64) (debt int64) {
	if c.used.Load()+size <= c.ceiling {
		return 0
	}
	c.debt.Add(size)
	return size
}

// blocks never holds for the only debtor, so somebody always goes on.
func (c *Cap) blocks(debt, size int64) bool { return debt > 0 && c.used.Load()+debt+size > c.ceiling }

// Settle ends a debt, once its call has evicted or has stored nothing.
func (c *Cap) Settle(debt int64) {
	if debt == 0 {
		return
	}
	c.debt.Add(-debt)
	select {
	case c.settled <- struct{}{}:
	default:
	}
}

// Await waits for debts to be settled, until a write of that size could borrow.
// The caller holds no lock.
func (c *Cap) Await(size int64) {
	c.turnstile <- struct{}{}
	for c.blocks(c.debt.Load(), size) {
		<-c.settled
	}
	<-c.turnstile
}
