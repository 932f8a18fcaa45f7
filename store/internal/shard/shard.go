package shard

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Shard is a table of keys behind a lock. Unless a method says otherwise, its
// caller holds the lock exclusively.
type Shard struct {
	// What most calls write comes first, so that one cache line passes between
	// cores. What they only read is kept off that line.
	mu           lock
	Hits, Misses atomic.Int64 // only the totals over all shards mean anything
	journal      *Journal     // ownJournal, or that of the transaction that holds the lock
	logged       uint64       // the log's position past the shard's last batch
	version      uint32       // counts the exclusive holds
	dirty        bool         // the table has changed in a way that Stats does not show yet

	prefetcher page.Prefetcher
	group      *Group
	watches    watches
	claims     claims
	index      int
	table      page.Table

	Stats      Stats
	ownJournal Journal
	_          [40]byte // to whole cache lines, on a 64-bit machine
}

// Stats can be read without the lock. The sizes are as of the last Unlock.
type Stats struct {
	Keys, Fields, Bytes           atomic.Int64
	Expiring                      atomic.Int64 // keys with a deadline of their own
	ExpiredLazily, Swept, Evicted atomic.Int64
	ExpiredKeys, EvictedKeys      atomic.Int64 // of those, the keys; an evicted last field is one
}

// Index returns the shard's place in [Group.Shards]. It needs no lock.
func (s *Shard) Index() int { return s.index }

// MinDeadline returns a lower bound on the shard's deadlines as of the last Unlock. It
// needs no lock.
func (s *Shard) MinDeadline() deadline.Time {
	return deadline.Time(s.group.minDeadlines[s.index].Load())
}

// Bytes returns the heap that the shard's data holds.
func (s *Shard) Bytes() int64 { return s.table.Totals().Bytes + int64(s.table.Bytes()) }

// Table returns the shard's keys, expired or not. The caller holds the lock in either mode,
// and may change nothing but the usage of entries.
func (s *Shard) Table() *page.Table { return &s.table }

// Freeze returns the shard's contents as they are now, in constant time.
func (s *Shard) Freeze() page.Frozen { return s.table.Freeze() }

// Unlock commits the journal, publishes the sizes and releases the lock. Of a transaction's
// shards, the first to be unlocked commits for all. It adds to pending, unless that is nil.
func (s *Shard) Unlock(pending *Pending) {
	// The commit goes first: whoever sees the new MinDeadline may count on the events of
	// what expired being queued.
	if s.journal.causes != 0 {
		s.journal.commit(s.group, pending)
	}
	if s.journal != &s.ownJournal {
		s.journal = &s.ownJournal
	}
	if pending != nil {
		pending.Position = max(pending.Position, s.logged)
	}
	if s.dirty {
		s.PublishSizes()
	}
	s.version++
	s.mu.unlockExclusive()
}

// PublishSizes brings Stats, MinDeadline and Group.Used up to date.
func (s *Shard) PublishSizes() {
	s.dirty = false
	s.prefetcher.Update(&s.table, s.publishBytes())
	publish(&s.Stats.Keys, int64(s.table.Len()))
	publish(&s.Stats.Fields, s.table.Totals().Fields)
	publish(&s.Stats.Expiring, s.table.Totals().Expiring)
	if next, before := s.table.MinDeadline(), s.MinDeadline(); next != before {
		s.group.minDeadlines[s.index].Store(uint64(next))
		if next < before && s.group.OnEarlierDeadline != nil {
			s.group.OnEarlierDeadline(next)
		}
	}
}

// publishBytes brings only the byte counts up to date.
func (s *Shard) publishBytes() int64 {
	bytes := s.Bytes()
	if grown := bytes - s.Stats.Bytes.Load(); grown != 0 {
		s.Stats.Bytes.Store(bytes)
		if s.group.Used != nil {
			s.group.Used.Add(grown)
		}
	}
	return bytes
}

// publish skips the atomic store, which is slow, where it can.
func publish(total *atomic.Int64, now int64) {
	if now != total.Load() {
		total.Store(now)
	}
}
