package durable

import "time"

// DiskStats is the state of a store's directory.
type DiskStats struct {
	// Failure is why writes are refused, or nil. A full disk may still take deletions.
	Failure error
	// Recoveries counts the times since Open that the store has got over a failure: a disk
	// that was full or failed, or files that another program removed.
	Recoveries int64
	// CompactionFailure is why the last compaction failed, or nil. Until one
	// succeeds, the directory grows past its bound.
	CompactionFailure error

	// SnapshotBytes and LogBytes are the sizes of the snapshot and of the log since.
	SnapshotBytes, LogBytes int64
	// UnsyncedBytes is how much of the log a power cut could lose.
	UnsyncedBytes int64
	// DroppedBytes is the size of the torn tail that Open dropped.
	DroppedBytes int64

	// Listener says that the directory keeps its expiries for [Options.OnExpired], and
	// Pending counts those that it has yet to handle.
	Listener bool
	Pending  int64

	// Compacting says that a compaction is running.
	Compacting bool
	// Compactions counts those since Open, and LastCompaction is when the last of
	// them ended, by the system's clock.
	Compactions    int64
	LastCompaction time.Time
}

// DiskStats returns the state of the store's directory. It never waits for the disk.
func (s *Store) DiskStats() DiskStats {
	if s.journal == nil {
		return s.view.diskStats()
	}
	return s.journal.diskStats()
}

func (v *view) diskStats() DiskStats {
	pending := v.totals()
	return DiskStats{SnapshotBytes: v.snapshotBytes, LogBytes: v.logBytes, Listener: pending.listened, Pending: pending.count}
}

func (j *journal) diskStats() DiskStats {
	pending := j.totals()
	stats := DiskStats{DroppedBytes: j.dropped, Listener: pending.listened, Pending: pending.count}
	if !j.core.Closed() {
		stats.Failure = j.diskRefusal(false)
	}
	stats.Recoveries = j.log.Recoveries()
	stats.LogBytes, stats.UnsyncedBytes = j.log.Progress()
	c := &j.compactor
	c.mu.Lock()
	defer c.mu.Unlock()
	stats.SnapshotBytes, stats.CompactionFailure = c.bytes, c.err
	stats.Compacting, stats.Compactions, stats.LastCompaction = c.busy, c.count, c.last
	return stats
}
