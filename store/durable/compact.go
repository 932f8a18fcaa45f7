package durable

import (
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/page"
)

// compactor decides when the log is replaced with a snapshot.
//
// The directory is at its largest just before a compaction ends, with two
// snapshots and the log. To keep it within three, a compaction begins when the log
// is half a snapshot long, and the log is held once it would be a whole one.
type compactor struct {
	wake wal.Signal
	// wakeAt is the weight of the log that calls for a compaction.
	wakeAt atomic.Int64
	// stale says that the files may hold a value that the store no longer does.
	stale atomic.Bool

	running    sync.Mutex // held through a compaction; guards this group, and any change to the next
	memory     int64      // that the store took at the time of the snapshot
	staleSince time.Time  // or zero
	untidy     bool       // the snapshot counts, but files that it replaced are left
	pause      time.Duration
	notBefore  time.Time // the next attempt after a failure
	reported   string    // the trouble that was last logged

	mu    sync.Mutex // for DiskStats; nothing is locked under it
	bytes int64      // of the snapshot
	busy  bool
	count int64
	last  time.Time
	err   error // of the last compaction
}

// copyWeight is what copying or renaming a string or a hash adds to the log's weight. Its
// frame is short, but replaying that takes about as long as loading an eighth of the key.
func copyWeight(value string, hash *page.Object) int64 {
	if hash != nil {
		return int64(hash.Bytes()) / 8
	}
	return int64(len(value)) / 8
}

// erasureDelay is how long a deleted value may stay in files of that size. It grows with
// them, so that erasing writes less than 10 GiB a day until a day is reached.
func erasureDelay(bytes int64) time.Duration {
	const least, leastUpTo, most = 10 * time.Minute, 64 << 20, 24 * time.Hour
	return time.Duration(min(max(float64(bytes)/leastUpTo, 1)*float64(least), float64(most)))
}

// startFrom goes on from the files as they were found.
func (j *journal) startFrom(f *found) {
	c := &j.compactor
	c.bytes, c.memory = f.image.Snapshot.Size, f.snapshotMemory
	if !f.image.OnlySnapshot() { // Replay does not tell what was overwritten, or when.
		c.stale.Store(true)
		// The delay counts from the snapshot, or else restarts could put erasing off for good.
		const settling = 10 * time.Second
		delay := erasureDelay(c.bytes)
		c.staleSince = time.Now().Add(-min(max(time.Since(f.image.Snapshot.Written), 0), delay-settling))
	}
	c.err = j.log.Tidy()
	c.untidy = c.err != nil
	j.log.AddWeight(f.extraWeight)
	j.setBounds()
}

// setBounds follows a change of the snapshot's size or of the compactor's error.
func (j *journal) setBounds() {
	c := &j.compactor
	c.wakeAt.Store(c.bytes/2 + j.sizes.slack)
	if c.err != nil && !c.untidy { // A log that works is worth more than the bound.
		c.wakeAt.Store(wal.Unlimited)
		j.log.SetLimit(wal.Unlimited)
	} else {
		j.log.SetLimit(c.bytes + 2*j.sizes.slack)
	}
}

// appended follows each frame, which may have removed or replaced a value.
func (j *journal) appended(removes bool) {
	c := &j.compactor
	if removes && !c.stale.Load() {
		c.stale.Store(true)
	}
	if j.log.Weight() > c.wakeAt.Load() {
		c.wake.Send()
	}
}

// memory is about what the store and the outbox take, and more than a snapshot of them would.
func (j *journal) memory() int64 { return j.store.Stats().Bytes + j.totals().bytes }

// fitsReserve reports whether a full disk would gain room by giving its reserve to a snapshot.
func (j *journal) fitsReserve(memory int64) bool {
	logged, _ := j.log.Progress()
	return memory < j.sizes.reserve/2 && j.compactor.bytes+logged > j.sizes.reserve
}

// due needs compactor.running, as all below does but compact.
func (j *journal) due() bool {
	c, now, memory := &j.compactor, time.Now(), j.memory()
	if c.stale.Load() && c.staleSince.IsZero() {
		c.staleSince = now
	}
	if c.err != nil && !c.untidy {
		// Those who wait at a gap are not kept for the pause.
		return !now.Before(c.notBefore) || j.log.NeedsSnapshot() && c.pause > 0
	}
	estimate := float64(c.bytes)
	if memory < c.memory {
		estimate *= float64(memory) / float64(c.memory)
	}
	weight := j.log.Weight()
	return j.log.NeedsSnapshot() || weight > c.wakeAt.Load() ||
		c.bytes+weight > int64(1.5*estimate)+j.sizes.slack || // The store has shrunk.
		j.log.Refusal() != nil && j.fitsReserve(memory) ||
		!c.staleSince.IsZero() && now.Sub(c.staleSince) >= erasureDelay(int64(estimate))
}

// compactIfDue runs in the background.
func (j *journal) compactIfDue() {
	c := &j.compactor
	c.running.Lock()
	defer c.running.Unlock()
	j.report()
	if j.due() {
		_ = j.compactLocked()
	} else if c.untidy && j.log.Tidy() == nil {
		c.mu.Lock()
		c.untidy, c.err = false, nil
		c.mu.Unlock()
	}
	j.report()
}

// report logs how the disk is, if that has changed.
func (j *journal) report() {
	c := &j.compactor
	trouble, err := "wilt: the log failed, so writes are refused until the disk works again", j.log.Failure()
	if err == nil {
		trouble, err = "wilt: the disk is full, so writes that add data are refused until there is room", j.log.Refusal()
	}
	if err == nil {
		trouble, err = "wilt: cannot compact the log, and will keep trying", c.err
	}
	switch {
	case j.core.Closed():
	case err != nil && trouble != c.reported:
		c.reported = trouble
		slog.Error(trouble, "error", err)
	case err == nil && c.reported != "":
		c.reported = ""
		slog.Info("wilt: the disk works again")
	}
}

// compact is for a caller who wants the files rid of all that is gone.
func (j *journal) compact() error {
	j.compactor.running.Lock()
	defer j.compactor.running.Unlock()
	j.removeDue()
	return j.compactLocked()
}

// removeDue takes out what has expired, which a snapshot would hold otherwise. That gains
// nothing if it would only move to the outbox.
func (j *journal) removeDue() {
	if !j.totals().listened {
		_, _ = j.store.DBSize() // Unlike Sweep, it waits for no subscriber.
	}
}

// compactToClose saves what is only in memory, and erases what is quick to erase. The
// log's Close reports what matters of the outcome.
func (j *journal) compactToClose() {
	if j.core.Closed() {
		return
	}
	needed := j.log.Settle() != nil
	if !needed && j.memory() < j.sizes.small {
		j.removeDue()
		needed = j.compactor.stale.Load()
	}
	if needed {
		_ = j.compact()
	}
}

func (j *journal) compactLocked() (err error) {
	if j.core.Closed() { // and so the directory may be another's by now
		return store.ErrClosed
	}
	c := &j.compactor
	c.mu.Lock()
	c.busy = true
	c.mu.Unlock()

	start, memory, wasStale := time.Now(), j.memory(), false
	bytes, err := j.log.Compact(func(w io.Writer, cut func()) error {
		return j.core.Save(untilClosed{w, j.core}, func() {
			wasStale = c.stale.Swap(false) || wasStale
			cut()
		})
	}, j.fitsReserve(memory))
	if err != nil {
		err = fmt.Errorf("compact: %w", err)
	}

	c.mu.Lock()
	c.busy, c.err, c.untidy = false, err, bytes > 0 && err != nil
	if bytes > 0 {
		c.bytes, c.count, c.last = bytes, c.count+1, time.Now()
	}
	c.mu.Unlock()
	if bytes > 0 {
		c.memory, c.staleSince, c.pause = memory, time.Time{}, 0
		c.wake.Send() // The log may have outgrown this snapshot already.
	} else {
		if wasStale {
			c.stale.Store(true)
		}
		j.backOff(time.Since(start))
	}
	j.setBounds()
	return err
}

// untilClosed gives up a snapshot once its store is closed, so that no successor waits for it.
type untilClosed struct {
	io.Writer
	core *engine.Caller
}

func (w untilClosed) Write(p []byte) (int, error) {
	if w.core.Closed() {
		return 0, store.ErrClosed
	}
	return w.Writer.Write(p)
}

// backOff plans the attempt after one that failed. An attempt can fill what room there is,
// so it gets at most a fifth of the time, and ever less while the log does without it.
func (j *journal) backOff(took time.Duration) {
	c := &j.compactor
	if c.pause = min(2*c.pause+time.Second/2, time.Minute); j.log.NeedsSnapshot() {
		c.pause = 0
	}
	c.notBefore = time.Now().Add(max(4*took, c.pause, time.Second/2))
}
