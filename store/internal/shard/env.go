package shard

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/goroutine"
	"github.com/wilt/wilt/store/internal/page"
)

// MaxShards is the most shards in a store, so that a set of them is one word.
const MaxShards = 64

// Env is the shards of one store, with what they have in common. Its plain
// fields do not change once the store is in use.
type Env struct {
	page.Config
	Shards []Shard
	Clock  func() deadline.Time
	Feed   change.Feed
	Log    change.Log // may be nil
	// Policy is told of uses. It is nil unless the store evicts.
	Policy Policy
	// Used totals the shards' bytes. It is nil in a store without a cap, whose
	// writers then share no memory.
	Used *atomic.Int64
	// DueEarlier is called when a shard's due moves earlier. It may be nil.
	DueEarlier func(deadline.Time)

	seats         *seats
	transactions  goroutine.Mark // is on the stack of a user's transaction
	hasTransacted atomic.Bool

	// dues is each shard's due as of its last Unlock. They lie side by side, since
	// they are read together far more often than one changes.
	dues *[MaxShards]atomic.Uint64
}

// Policy is the part of an eviction policy that follows the uses of entries.
type Policy interface {
	// Read is called under the shard's lock, as [Env.ReadMode] takes it.
	Read(use page.Use)
	// Wrote is called under the exclusive lock.
	Wrote(s *Shard, use page.Use, write Write)
}

// Write is what a write did to an entry.
type Write uint8

// The writes.
const (
	Created Write = iota
	Overwritten
	Rescheduled
)

// ReadMode returns how a read takes a lock. Stamps are not atomic, so where reads
// leave them they take turns.
func (e *Env) ReadMode() Mode {
	if e.Stamped {
		return Exclusive
	}
	return Shared
}

// Size adds up the shards' totals. It needs no lock.
func (e *Env) Size() (keys, fields int64) {
	for s := range e.Each(All) {
		keys, fields = keys+s.Totals.Keys.Load(), fields+s.Totals.Fields.Load()
	}
	return keys, fields
}

// MakeShards gives e a power of two of empty shards.
func (e *Env) MakeShards(count int) {
	tuneSpins()
	e.transactions = goroutine.NewMark()
	e.Shards, e.dues, e.seats = make([]Shard, count), new([MaxShards]atomic.Uint64), new(seats)
	for i := range e.Shards {
		s := &e.Shards[i]
		s.env, s.index, s.journal = e, i, &s.own
		s.mu.init(e.seats, i)
		e.dues[i].Store(uint64(deadline.Never))
	}
}

// ShardOf picks a key's shard, by bits that neither a position nor a tag uses.
func (e *Env) ShardOf(hash page.Hash) *Shard { return &e.Shards[int(hash>>8)&(len(e.Shards)-1)] }

// Earliest returns the shard of a set that is due first, or nil and Never. It
// needs no lock.
func (e *Env) Earliest(among Set) (first *Shard, due deadline.Time) {
	due = deadline.Never
	for i := range e.Shards {
		if next := deadline.Time(e.dues[i].Load()); next < due && among&(1<<i) != 0 {
			first, due = &e.Shards[i], next
		}
	}
	return first, due
}
