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

// Group is the shards of one store, with what they have in common. Its plain fields do not
// change once the store is in use.
type Group struct {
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
	// OnEarlierDeadline is called when a shard's MinDeadline moves earlier. It may be nil.
	OnEarlierDeadline func(deadline.Time)
	// SquashAfter is how many bytes of a transaction's steps are not worth squashing. Only tests
	// change it.
	SquashAfter int64

	// checks is zero while whoever gets a lock may simply use it. It has closedBit, and in a
	// test binary counts the users' transactions that are running.
	checks        atomic.Int32
	transactions  goroutine.Mark // is on the stack of a user's transaction
	hasTransacted atomic.Bool

	// minDeadlines is each shard's as of its last Unlock. They lie side by side, since
	// they are read together far more often than one changes.
	minDeadlines *[MaxShards]atomic.Uint64
}

const closedBit = 1 << 30

// Policy is the part of an eviction policy that follows the uses of entries.
type Policy interface {
	// Read is called under the shard's lock, which may be shared.
	Read(entry page.Ref)
	// Wrote is called under the exclusive lock.
	Wrote(s *Shard, entry page.Ref, write Write)
}

// Write is what a write did to an entry.
type Write uint8

// The writes.
const (
	Created Write = iota
	Overwritten
	Rescheduled
)

// MakeShards gives g a power of two of empty shards.
func (g *Group) MakeShards(count int) {
	tuneSpins()
	g.transactions, g.SquashAfter = goroutine.NewMark(), defaultSquashAfter
	g.Shards, g.minDeadlines = make([]Shard, count), new([MaxShards]atomic.Uint64)
	for i := range g.Shards {
		s := &g.Shards[i]
		s.group, s.index, s.journal = g, i, &s.ownJournal
		s.mu.init()
		g.minDeadlines[i].Store(uint64(deadline.Never))
	}
}

// ShardOf picks a key's shard, by bits that neither a position nor a tag uses.
func (g *Group) ShardOf(hash page.Hash) *Shard { return &g.Shards[int(hash>>8)&(len(g.Shards)-1)] }

// Size adds up the shards' keys and fields. It needs no lock.
func (g *Group) Size() (keys, fields int64) {
	for s := range g.Each(All) {
		keys, fields = keys+s.Stats.Keys.Load(), fields+s.Stats.Fields.Load()
	}
	return keys, fields
}

// Earliest returns the shard of a set with the earliest MinDeadline, or nil and Never. It
// needs no lock.
func (g *Group) Earliest(among Set) (first *Shard, earliest deadline.Time) {
	earliest = deadline.Never
	for i := range g.Shards {
		if next := deadline.Time(g.minDeadlines[i].Load()); next < earliest && among&(1<<i) != 0 {
			first, earliest = &g.Shards[i], next
		}
	}
	return first, earliest
}

// Close drops every key. Whoever asks for a lock from then on is told that the store is closed.
func (g *Group) Close() {
	g.checks.Or(closedBit)
	for s := range g.Each(All) {
		s.LockAlways()
		s.Drop()
		s.Unlock(nil)
	}
}

// Closed reports whether Close has begun.
func (g *Group) Closed() bool { return g.checks.Load()&closedBit != 0 }
