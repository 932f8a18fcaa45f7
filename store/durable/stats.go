package durable

import "time"

// DiskStats is the state of a store's directory.
type DiskStats struct {
	// Failure is why writes are refused, or nil.
	Failure error
	// CompactionFailure is why the last compaction failed, or nil. Until one
	// succeeds, the log grows past its bound.
	CompactionFailure error

	// SnapshotBytes and LogBytes are the sizes of the snapshot and of the log since.
	SnapshotBytes, LogBytes int64
	// UnsyncedBytes is how much of the log a power cut could lose.
	UnsyncedBytes int64
	// DroppedBytes is the size of the torn tail that Open dropped.
	DroppedBytes int64
	// Untold counts the expiries that [Options.OnExpired] has yet to handle.
	Untold int64

	// Compacting says that a compaction is running.
	Compacting bool
	// Compactions counts those since Open, and LastCompaction is when the last of
	// them ended, by the system's clock.
	Compactions    int64
	LastCompaction time.Time
}

// DiskStats returns the state of the store's directory. It never waits for the disk.
func (s *Store) DiskStats() DiskStats {
	j := s.journal
	stats := DiskStats{DroppedBytes: s.dropped, Untold: j.expiries.count()}
	if !j.core.Closed() {
		stats.Failure = j.log.Failure()
	}
	c := &j.compactor
	c.mu.Lock()
	defer c.mu.Unlock()
	synced, end := j.log.Progress()
	stats.SnapshotBytes, stats.LogBytes, stats.UnsyncedBytes = c.base.bytes, int64(end-c.base.cut), int64(end-synced)
	stats.CompactionFailure, stats.Compacting, stats.Compactions, stats.LastCompaction = c.err, c.busy, c.count, c.last
	return stats
}
