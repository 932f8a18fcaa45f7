package shard

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Totals can be read without the lock. They are as of the last Unlock.
type Totals struct {
	Keys, Fields, Bytes           atomic.Int64
	Expiring                      atomic.Int64 // keys with a deadline of their own
	ExpiredLazily, Swept, Evicted atomic.Int64
	ExpiredKeys, EvictedKeys      atomic.Int64 // of those, the keys; an evicted last field is one
}

// sizes is what a table's objects add up to.
type sizes struct{ bytes, fields, expiring int64 }

// counts is those of the Totals that the table does not know, as the holder of the
// lock keeps them.
type counts struct {
	fields, expiring              int64
	expiredLazily, swept, evicted int64
	expiredKeys, evictedKeys      int64
}

// Shard is a table of keys behind a lock. Unless a method says otherwise, its
// caller holds the lock exclusively.
type Shard struct {
	// What most calls write comes first, so that one cache line passes between
	// cores. What they only read is kept off that line.
	mu           lock
	hits, Misses atomic.Int64 // only totals over all shards and seats mean anything
	// latest is the instant of the last exclusive holder who read the clock.
	latest      deadline.Time
	objectBytes int64
	journal     *Journal // own, or that of the transaction that holds the lock
	// dirty says that the table or the counts changed since the last Unlock.
	dirty bool

	page.Beacon
	env     *Env
	table   page.Table
	watches watches
	loads   loads
	index   int
	_       [32]byte // to a cache line of its own, on a 64-bit machine

	counts counts
	Totals Totals
	logged uint64 // the log's position past the shard's last batch
	own    Journal
}

// Index returns the shard's place in [Env.Shards]. It needs no lock.
func (s *Shard) Index() int { return s.index }

// Due returns a lower bound on the shard's deadlines as of the last Unlock. It
// needs no lock.
func (s *Shard) Due() deadline.Time { return deadline.Time(s.env.dues[s.index].Load()) }

// UnpublishedDue is Due as it is now.
func (s *Shard) UnpublishedDue() deadline.Time { return s.table.Due() }

// Len returns the number of keys, due or not.
func (s *Shard) Len() int { return s.table.Len() }

// Bytes returns the heap that the shard's data holds.
func (s *Shard) Bytes() int64 { return s.objectBytes + int64(s.table.Bytes()) }

// Table is for the eviction policy, which may change heats and stamps and nothing
// else. The caller holds the lock in either mode.
func (s *Shard) Table() *page.Table { return &s.table }

// Freeze returns the shard's contents as they are now, in constant time.
func (s *Shard) Freeze() page.Frozen { return s.table.Freeze() }

// UnlockShared releases the lock that was taken as [Shared].
func (s *Shard) UnlockShared() { s.mu.unlockShared() }

// Unlock commits the journal, publishes the totals and releases the lock. Of a
// transaction's shards, the first to be unlocked commits for all.
func (s *Shard) Unlock() Receipt {
	// The commit goes first: whoever sees the new due may count on the events of
	// what expired being queued.
	var receipt Receipt
	if j := s.journal; j.causes != 0 {
		receipt.Causes = j.commit(s.env)
	}
	if s.journal != &s.own {
		s.journal = &s.own
	}
	receipt.Position = s.logged
	if s.dirty {
		s.PublishTotals()
	}
	s.mu.unlockExclusive()
	return receipt
}

// PublishTotals brings Totals, Due and Env.Used up to date.
func (s *Shard) PublishTotals() {
	s.dirty = false
	s.Follow(&s.table)
	s.publishBytes()
	publish(&s.Totals.Keys, int64(s.table.Len()))
	publish(&s.Totals.Fields, s.counts.fields)
	publish(&s.Totals.Expiring, s.counts.expiring)
	publish(&s.Totals.ExpiredLazily, s.counts.expiredLazily)
	publish(&s.Totals.Swept, s.counts.swept)
	publish(&s.Totals.Evicted, s.counts.evicted)
	publish(&s.Totals.ExpiredKeys, s.counts.expiredKeys)
	publish(&s.Totals.EvictedKeys, s.counts.evictedKeys)
	if due, before := s.table.Due(), s.Due(); due != before {
		s.env.dues[s.index].Store(uint64(due))
		if due < before && s.env.DueEarlier != nil {
			s.env.DueEarlier(due)
		}
	}
}

// publishBytes brings only the byte counts up to date.
func (s *Shard) publishBytes() {
	bytes := s.Bytes()
	if grown := bytes - s.Totals.Bytes.Load(); grown != 0 {
		s.Totals.Bytes.Store(bytes)
		if s.env.Used != nil {
			s.env.Used.Add(grown)
		}
	}
}

// publish skips the atomic store, which is slow, where it can.
func publish(total *atomic.Int64, now int64) {
	if now != total.Load() {
		total.Store(now)
	}
}
