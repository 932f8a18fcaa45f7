package store

import (
	"math"
	"time"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

// Stats is a store's size and counters.
type Stats struct {
	// Keys, Fields and Bytes are what is in memory, which includes expired
	// entries that have yet to be removed.
	Keys, Fields, Bytes int64
	// MaxBytes is [Options.MaxBytes].
	MaxBytes int64
	// Hits and Misses count the reads of a string, a field or a whole hash. A
	// GetOrLoad counts once.
	Hits, Misses int64
	// ExpiredLazily and ExpiredBySweeper count the keys and fields whose own
	// deadline passed, by whether a call or a sweep came upon them.
	ExpiredLazily, ExpiredBySweeper int64
	// Evicted counts the keys and fields that made room under the cap.
	Evicted int64
	// BacklogEvents and Backlog are how many events wait for their handlers, and the bytes
	// that those hold. They include the expired entries that stay in the store while a handler
	// of expiries is behind, which are counted about once a second.
	BacklogEvents, Backlog int64
	// EventsDropped counts what [Options.DropEvents] dropped.
	EventsDropped int64
	// HandlerPanics counts the calls of an event handler that panicked.
	HandlerPanics int64
	// SweepLag is how long the sweeper's oldest work has been waiting. That
	// work may be only to note that a deadline was extended.
	SweepLag time.Duration
	// Loads counts the calls of a [Loader], and Refreshes those of them that
	// [Options.RefreshAhead] made. LoadFailures counts those that ended in an
	// error or a panic; not in [Absent], nor after another load had succeeded.
	Loads, LoadFailures, Refreshes int64
}

// Stats returns the store's size and counters. It takes no lock, and its cost
// does not grow with the store. Under load its figures are not of one instant.
//
// Redis: INFO.
func (s *Store) Stats() Stats {
	db := s.caller.DB
	stats := Stats{
		MaxBytes:      db.Options.MaxBytes,
		EventsDropped: db.Hub.Dropped.Load(),
		HandlerPanics: db.Hub.Panics.Load(),
		Loads:         db.Loads().Loads.Load(),
		LoadFailures:  db.Loads().Failures.Load(),
		Refreshes:     db.Loads().Refreshes.Load(),
	}
	stats.BacklogEvents, stats.Backlog = db.Backlog()
	for sh := range db.Group.Each(shard.All) {
		stats.Keys += sh.Stats.Keys.Load()
		stats.Fields += sh.Stats.Fields.Load()
		stats.Bytes += sh.Stats.Bytes.Load()
		stats.Hits += sh.Hits.Load()
		stats.Misses += sh.Misses.Load()
		stats.ExpiredLazily += sh.Stats.ExpiredLazily.Load()
		stats.ExpiredBySweeper += sh.Stats.Swept.Load()
		stats.Evicted += sh.Stats.Evicted.Load()
	}
	if _, earliest := db.Group.Earliest(shard.All); earliest != deadline.Never {
		const longest = deadline.Time(math.MaxInt64 / time.Millisecond)
		stats.SweepLag = time.Duration(min(max(db.Group.Clock(), earliest)-earliest, longest)) * time.Millisecond
	}
	return stats
}
