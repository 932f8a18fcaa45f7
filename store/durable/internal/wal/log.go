package wal

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/durable/internal/disk"
)

// Log appends frames to a directory. A frame goes through three stages, and each
// has a lock of its own, so that none waits for a slower one:
//
//  1. Append puts it in a buffer. That fixes its order, and touches no file.
//  2. Write moves the buffer to the segments. The frame now survives the process.
//  3. Sync syncs those, and then says so in the head. It now survives a power cut.
//
// Whoever needs a stage does it, for all frames so far. The order of the locks is
// syncing, writing, appending.
//
// After any error in stage 2 or 3 the files cannot be trusted: a kernel may drop
// what it failed to sync, and report success the next time. So the log has then
// failed, and stays so until Compact has made a new start from a snapshot.
type Log struct {
	dir     disk.Dir
	options Options
	size    uint64 // of a segment
	failure atomic.Pointer[error]
	// restarts counts the failures that are over, and grows before failure is cleared.
	restarts atomic.Int64

	appending sync.Mutex
	pending   []byte        // the frames before end that are not written
	end       atomic.Uint64 // changed under appending

	writing sync.Mutex
	spare   []byte     // the next pending
	open    []*segment // in order: the one being filled, and full ones that await a sync
	newName bool       // a segment was made since the directory was synced
	written atomic.Uint64

	syncing   sync.Mutex
	head      head
	headFile  disk.File
	headDirty bool
	synced    atomic.Uint64

	rounding sync.Mutex // guards the two below; nothing is locked under it
	// round is closed when the sync that callers share is over. It is nil between rounds.
	round    chan struct{}
	followed bool // somebody has waited for the latest round
}

// Options configures a log.
type Options struct {
	// Mapped makes Write cheap. It is for a log that is seldom synced, since each
	// sync makes the next write to a mapping a page fault.
	Mapped bool
	// Failed is told when the log fails. It must not wait.
	Failed func()
}

// Append adds a frame whose payload fill appends, and returns the position after
// it. Calls of fill come one at a time, in the order of the log.
func (l *Log) Append(fill func([]byte) []byte) uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	before := len(l.pending)
	l.pending = appendFrame(l.pending, l.end.Load(), fill)
	return l.end.Add(uint64(len(l.pending) - before))
}

// End returns the position after the last frame.
func (l *Log) End() uint64 { return l.end.Load() }

// Progress returns how far the log is synced, and how far it is written.
func (l *Log) Progress() (synced, written uint64) { return l.synced.Load(), l.written.Load() }

// Failure returns why the log has failed, or nil.
func (l *Log) Failure() error {
	if err := l.failure.Load(); err != nil {
		return *err
	}
	return nil
}

// Restarts returns how often the log has recovered from a failure.
func (l *Log) Restarts() int64 { return l.restarts.Load() }

// attempt runs a step on the files unless the log has failed, and fails the log
// if the step does.
func (l *Log) attempt(step func() error) error {
	if err := l.Failure(); err != nil {
		return err
	}
	err := step()
	if err != nil {
		l.fail(err)
	}
	return err
}

func (l *Log) fail(err error) {
	if l.failure.CompareAndSwap(nil, &err) {
		l.options.Failed()
	}
}

// Write returns once all before position survives the process.
func (l *Log) Write(position uint64) error {
	if l.written.Load() >= position {
		return nil
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.written.Load() >= position {
		return nil
	}
	return l.attempt(l.write)
}

// Sync returns once all before position survives a power cut. The first caller
// leads a round; those who come meanwhile wait for it, and then for the next if
// they came too late.
func (l *Log) Sync(position uint64) error {
	for l.synced.Load() < position {
		l.rounding.Lock()
		round, company := l.round, l.followed
		if l.followed = round != nil; round == nil {
			l.round = make(chan struct{})
		}
		l.rounding.Unlock()
		if round != nil {
			<-round
		} else if err := l.lead(company); err != nil && l.synced.Load() < position {
			return err
		}
	}
	return nil
}

// gatherYields bounds how long a leader lets others join its round.
const gatherYields = 8

// lead runs a round. Company says that the last one had followers.
func (l *Log) lead(company bool) error {
	defer func() {
		l.rounding.Lock()
		defer l.rounding.Unlock()
		close(l.round)
		l.round = nil
	}()
	// Those whom the last round woke are about to write again. Without them, every
	// other round would be nearly empty. A lone writer does not yield: that wakes
	// another thread, which can cost as much as the sync.
	for i := 0; company && i < gatherYields; i++ {
		end := l.end.Load()
		if runtime.Gosched(); l.end.Load() == end {
			break
		}
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	return l.attempt(l.sync)
}

// Settle syncs all so far, and the head too. Only then is damage to it told from
// a torn tail even after a power cut.
func (l *Log) Settle() error {
	if err := l.Sync(l.End()); err != nil {
		return err
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	return l.attempt(l.syncHead)
}
