// Package shard is one lock's worth of a store.
//
// A [Key] is the way in. Its lookups (key.go) alone decide what is alive, and
// remove what they find expired. Its mutators (mutate.go) alone change the
// table, and keep the totals, the undo log, the watchers and the subscribers
// informed. The sweeper and the evictor go through the same two; only
// keyspace.go, which swaps whole tables, goes round them.
package shard

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// Env is what the shards of one store have in common.
type Env struct {
	page.Config
	Clock func() deadline.Time
	Hub   *events.Hub
	// Used totals the shards' bytes. It is nil in a store without a cap, whose
	// writers then share no memory.
	Used *atomic.Int64
	// Uses counts writes, for stamps. It is nil unless Stamped is set.
	Uses *atomic.Uint32
	// DueEarlier is called when a shard's due moves earlier.
	DueEarlier func(deadline.Time)
}

// Totals can be read without the lock. They are as of the last Unlock.
type Totals struct {
	Keys, Fields, Bytes           atomic.Int64
	ExpiredLazily, Swept, Evicted atomic.Int64
	due                           atomic.Uint64
}

// counts is Totals as the holder of the lock keeps them.
type counts struct {
	keys, fields, bytes           int64
	expiredLazily, swept, evicted int64
}

// Shard is a table of keys behind a lock. Unless a method says otherwise, its
// caller holds the write lock.
type Shard struct {
	// What most calls write comes first, so that one cache line passes between
	// cores. What they only read is kept off that line.
	mu           lock
	Hits, Misses atomic.Int64
	// latest is the time as the last writer saw it.
	latest      deadline.Time
	objectBytes int64
	// dirty says that the table or the counts changed since the last Unlock.
	dirty bool
	hand  hand

	env      *Env
	table    page.Table
	journal  *Journal // own, or that of the transaction that holds the lock
	watchers map[string]*watchList
	own      Journal

	counts, published counts
	Totals            Totals
	_                 [48]byte // to whole cache lines, on a 64-bit machine
}

// Make returns empty shards.
func Make(count int, env *Env) []Shard {
	shards := make([]Shard, count)
	for i := range shards {
		s := &shards[i]
		s.env, s.journal = env, &s.own
		s.Totals.due.Store(uint64(deadline.Never))
	}
	return shards
}

// Stage returns empty shards that keep their changes for [Shard.Replace].
func Stage(count int, env *Env) []Shard {
	shards := Make(count, env)
	for i := range shards {
		shards[i].own.Tentative = true
	}
	return shards
}

// Due returns a lower bound on the shard's deadlines as of the last Unlock. It
// needs no lock.
func (s *Shard) Due() deadline.Time { return deadline.Time(s.Totals.due.Load()) }

// UnpublishedDue is Due as it is now.
func (s *Shard) UnpublishedDue() deadline.Time { return s.table.Due() }

// Len returns the number of keys, due or not.
func (s *Shard) Len() int { return s.table.Len() }

// Bytes returns the heap that the shard's data holds.
func (s *Shard) Bytes() int64 { return s.objectBytes + int64(s.table.Bytes()) }

// Lock takes the write lock.
func (s *Shard) Lock() { s.mu.lock() }

// TryLock takes the write lock if it is free.
func (s *Shard) TryLock() bool { return s.mu.tryLock() }

// LockFor takes the write lock for a transaction, whose journal then records
// the shard's changes. The transaction publishes it before it unlocks.
func (s *Shard) LockFor(journal *Journal) {
	s.mu.lock()
	s.journal = journal
}

// Saw records the instant at which a transaction works on the shard.
func (s *Shard) Saw(now deadline.Time) { s.latest = now }

// Unlock publishes what changed and releases the write lock. It reports whether
// a subscriber has fallen too far behind.
func (s *Shard) Unlock() (crowded bool) {
	if s.journal != &s.own {
		s.journal = &s.own
	}
	// Events go first: whoever sees the new due may count on their being queued.
	if len(s.own.changes) > 0 {
		crowded = s.own.Publish(s.env.Hub)
	}
	if s.dirty {
		s.PublishTotals()
	}
	s.mu.unlock()
	return crowded
}

// PublishTotals brings Totals and Env.Used up to date.
func (s *Shard) PublishTotals() {
	s.dirty = false
	s.PublishBytes()
	now, was := &s.counts, &s.published
	now.keys = int64(s.table.Len())
	if *now != *was {
		publish(&s.Totals.Keys, now.keys, was.keys)
		publish(&s.Totals.Fields, now.fields, was.fields)
		publish(&s.Totals.ExpiredLazily, now.expiredLazily, was.expiredLazily)
		publish(&s.Totals.Swept, now.swept, was.swept)
		publish(&s.Totals.Evicted, now.evicted, was.evicted)
		*was = *now
	}
	if due, before := s.table.Due(), s.Due(); due != before {
		s.Totals.due.Store(uint64(due))
		if due < before {
			s.env.DueEarlier(due)
		}
	}
}

// PublishBytes brings only the byte counts up to date.
func (s *Shard) PublishBytes() {
	bytes := s.Bytes()
	if grown := bytes - s.published.bytes; grown != 0 {
		s.counts.bytes, s.published.bytes = bytes, bytes
		s.Totals.Bytes.Store(bytes)
		if s.env.Used != nil {
			s.env.Used.Add(grown)
		}
	}
}

// publish skips the atomic store, which is slow, where it can.
func publish(total *atomic.Int64, now, was int64) {
	if now != was {
		total.Store(now)
	}
}

// Freeze returns the shard's contents as they are now, in constant time.
func (s *Shard) Freeze() page.Frozen { return s.table.Freeze() }
