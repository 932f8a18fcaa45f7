package durable

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
)

// compactor decides when the log is replaced with a snapshot.
//
// The directory is at its largest just before a compaction ends, with two
// snapshots and the log. To keep it within three, a compaction begins when the log
// is half a snapshot long, and writers wait for it once the log is a whole one.
type compactor struct {
	slack int64
	wake  signal
	// wakeAt is the position past which a writer has more to do.
	wakeAt atomic.Uint64

	running  sync.Mutex // held through a compaction, and so by whoever changes base or err
	reported string     // the trouble that was last logged; guarded by running

	mu        sync.Mutex // guards the rest; nothing is locked under it
	base      base
	busy      bool
	finished  chan struct{} // closed, and replaced, when a compaction ends
	count     int64
	last      time.Time
	err       error     // of the last compaction
	notBefore time.Time // the next attempt after that error
}

// base is the snapshot that the log follows.
type base struct {
	cut           uint64
	bytes, memory int64 // its size on disk, and the store's in memory at the time
	// owed is about how much of the log after the cut is debts that were carried
	// over. Another compaction would only repeat those, so they call for none.
	owed int64
}

func (c *compactor) init(slack int64, b base) {
	c.slack, c.wake, c.finished = slack, make(signal, 1), make(chan struct{})
	c.rebase(b)
}

func (c *compactor) rebase(b base) {
	c.base = b
	c.wakeAt.Store(b.cut + uint64(b.owed+b.bytes/2+c.slack))
}

// due reports whether the files are half again as large as a new snapshot would
// be. A store that has shrunk can get there with no log at all.
func (c *compactor) due(end uint64, memory, owed int64) bool {
	estimate := float64(c.base.bytes)
	if memory < c.base.memory {
		estimate *= float64(memory) / float64(c.base.memory)
	}
	return end > c.wakeAt.Load() || c.base.bytes+int64(end-c.base.cut) > int64(1.5*estimate)+owed+c.slack
}

// pace is what a writer owes the compactor. It holds no lock of its own call.
func (j *journal) pace(position uint64) {
	c := &j.compactor
	for position > c.wakeAt.Load() && j.lifetime.Err() == nil {
		c.mu.Lock()
		finished, failing, limit := c.finished, c.err != nil, c.base.cut+uint64(c.base.owed+c.base.bytes+2*c.slack)
		c.mu.Unlock()
		if failing { // A log that works is worth more than the bound.
			return
		}
		// A Store call inside a transaction is under locks that a compaction needs.
		if c.wake.send(); position <= limit || j.core.Reentry() != nil {
			return
		}
		select {
		case <-finished:
		case <-j.lifetime.Done():
		}
	}
}

// compactIfDue runs in the background.
func (j *journal) compactIfDue() {
	c := &j.compactor
	c.running.Lock()
	defer c.running.Unlock()
	j.report()
	memory := j.store.Stats().Bytes
	c.mu.Lock()
	due := !time.Now().Before(c.notBefore)
	if c.err == nil {
		due = j.log.Failure() != nil || c.due(j.log.End(), memory, j.expiries.bytes.Load())
	}
	c.mu.Unlock()
	if due {
		_ = j.compactLocked()
		j.report()
	}
}

// report logs how the disk is, if that has changed. It needs compactor.running.
func (j *journal) report() {
	c := &j.compactor
	trouble, err := "wilt: the log failed, so writes are refused until the disk works again", j.log.Failure()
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

func (j *journal) compact() error {
	j.compactor.running.Lock()
	defer j.compactor.running.Unlock()
	return j.compactLocked()
}

func (j *journal) compactLocked() (err error) {
	c := &j.compactor
	c.mu.Lock()
	c.busy = true
	c.mu.Unlock()

	start, b := time.Now(), base{memory: j.store.Stats().Bytes}
	if j.core.Closed() { // and so the directory may be another's by now
		err = store.ErrClosed
	} else if b.cut, b.bytes, err = j.log.Compact(j.save); err != nil {
		err = fmt.Errorf("compact: %w", err)
	}
	b.owed = j.expiries.bytes.Load()

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy, c.err = false, err; b.bytes > 0 { // It counts, even if old files would not go.
		c.rebase(b)
		c.count, c.last = c.count+1, time.Now()
	}
	// An attempt can fill what room there is, so it gets at most a fifth of the time.
	c.notBefore = time.Now().Add(max(4*time.Since(start), time.Second/2))
	close(c.finished)
	c.finished = make(chan struct{})
	return err
}

// save is the journal's wal.Saver.
func (j *journal) save(w io.Writer, cut func()) error {
	if err := j.core.SaveAt(w, cut); err != nil {
		return err
	}
	j.expiries.carryOver()
	return nil
}

// awaitRecovery returns once the log works, or ctx has ended.
func (j *journal) awaitRecovery(ctx context.Context) {
	for ctx.Err() == nil {
		j.compactor.mu.Lock()
		finished := j.compactor.finished
		j.compactor.mu.Unlock()
		if j.log.Failure() == nil {
			return
		}
		select {
		case <-finished:
		case <-ctx.Done():
		}
	}
}
