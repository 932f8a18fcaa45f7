package wal

import (
	"context"
	"errors"
	"math"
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
// Whoever needs a stage does it, for all frames so far, or has a goroutine of the log do
// it. The order of the locks is syncing, writing, appending.
//
// A snapshot makes the frames before its cut needless, whichever stage they are at. So
// Compact is the way out whenever frames cannot be written:
//
//   - The log is held while they would take it past its limit, or follow a gap.
//   - It is stuck while the disk has no room for them. They are tried again each second.
//   - It is broken after any other error, since its files cannot be trusted then: a kernel
//     may drop what it failed to sync, and report success the next time.
type Log struct {
	dir     disk.Dir
	options Options
	size    uint64 // of a segment

	broken, stuck        fault
	full                 fault // why the reserve cannot be kept whole
	held                 atomic.Bool
	setbacks, recoveries atomic.Int64

	// The log's weight is its length since base, plus extra.
	base         atomic.Uint64
	extra, limit atomic.Int64

	appending sync.Mutex
	sealed    []run         // the frames before pending that are not written
	pending   []byte        // the frames that end at end
	end       atomic.Uint64 // changed under appending
	gap       uint64        // the position after the latest gap that no snapshot covers, or zero

	writing   sync.Mutex
	backlog   []run      // taken from the buffer, and not yet written
	spare     []byte     // the next pending
	open      []*segment // in order: full ones that await a sync, the current one, the reserve
	newName   bool       // a segment got its first frame since the directory was synced
	allocated uint64     // where the reserve ends
	written   stage

	syncing   semaphore
	head      head
	headFile  disk.File
	headDirty bool
	foreign   bool             // the head on the disk is another store's
	sizes     map[string]int64 // of the files that are needed and are not open
	synced    stage

	doubtful bool // the last Compact failed

	stop       context.CancelFunc
	background sync.WaitGroup
}

// Options configures a log.
type Options struct {
	// Reserve is how many bytes are kept allocated past the end, up to a segment.
	Reserve uint64
	// Changed is told when the log is held, or begins or ceases to refuse. It must not wait.
	Changed func()
	// BlocksCompaction reports whether the calling goroutine holds what a snapshot needs.
	BlocksCompaction func() bool
}

// run is frames that follow each other without a skip.
type run struct {
	position uint64
	frames   []byte
}

// Append adds a frame whose payload fill appends, and returns the position after
// it. Calls of fill come one at a time, in the order of the log.
func (l *Log) Append(fill func([]byte) []byte) uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	return l.append(fill)
}

func (l *Log) append(fill func([]byte) []byte) uint64 {
	before := len(l.pending)
	l.pending = appendFrame(l.pending, l.end.Load(), fill)
	return l.end.Add(uint64(len(l.pending) - before))
}

// AppendGap stands for a change that is too large to log, and returns the position after
// it. Nothing more is written until a snapshot has the change.
func (l *Log) AppendGap() uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.gap = l.end.Load() + 1
	l.skipTo(l.gap)
	return l.gap
}

// skipTo moves the end. It needs l.appending.
func (l *Log) skipTo(position uint64) {
	if len(l.pending) > 0 {
		l.sealed = append(l.sealed, run{l.end.Load() - uint64(len(l.pending)), l.pending})
		l.pending = nil
	}
	l.end.Store(position)
}

// End returns the position after the last frame whose Append has begun.
func (l *Log) End() uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	return l.end.Load()
}

// Progress returns how many bytes have been written since the snapshot, and how many of
// those are not synced.
func (l *Log) Progress() (written, unsynced int64) {
	base, synced := l.base.Load(), l.synced.Load() // first, as neither passes what is written
	end := l.written.Load()
	return int64(end - base), int64(end - min(synced, end))
}

// Weight is the log's length since the snapshot, plus what AddWeight was given since.
func (l *Log) Weight() int64 {
	base := l.base.Load()
	return int64(l.end.Load()-base) + l.extra.Load()
}

// AddWeight accounts for a frame that takes as long to replay as that many bytes more.
func (l *Log) AddWeight(bytes int64) { l.extra.Add(bytes) }

// Unlimited is the limit that holds nothing back.
const Unlimited = math.MaxInt64

// SetLimit has the log held while its weight is above limit.
func (l *Log) SetLimit(limit int64) {
	l.limit.Store(limit)
	l.Flush()
}

// NeedsSnapshot reports whether the log can go on in no other way.
func (l *Log) NeedsSnapshot() bool { return l.broken.get() != nil || l.hasGap() }

func (l *Log) hasGap() bool {
	l.appending.Lock()
	defer l.appending.Unlock()
	return l.gap != 0
}

// fault is an error that lasts until it is cleared.
type fault struct{ atomic.Pointer[error] }

func (f *fault) get() error {
	if err := f.Load(); err != nil {
		return *err
	}
	return nil
}

// Failure returns why no frame can be written, or nil.
func (l *Log) Failure() error {
	if err := l.broken.get(); err != nil {
		return err
	}
	return l.stuck.get()
}

// Refusal is Failure, or else why frames can be written only as long as the reserve lasts.
func (l *Log) Refusal() error {
	if err := l.Failure(); err != nil {
		return err
	}
	return l.full.get()
}

// Setbacks grows just before each time that Refusal begins to give an error.
func (l *Log) Setbacks() int64 { return l.setbacks.Load() }

// Recoveries counts the times that Refusal has ceased to give an error.
func (l *Log) Recoveries() int64 { return l.recoveries.Load() }

// raise sets a fault, unless it is set or err is nil, and returns err.
func (l *Log) raise(f *fault, err error) error {
	if err != nil && f.get() == nil {
		l.setbacks.Add(1)
		cause := err // Only this copy escapes to the heap.
		f.CompareAndSwap(nil, &cause)
		l.announce()
	}
	return err
}

func (l *Log) clear(f *fault) {
	if f.get() != nil && f.Swap(nil) != nil {
		if l.Refusal() == nil {
			l.recoveries.Add(1)
		}
		l.announce()
	}
}

// announce has all who wait look at the log's state again.
func (l *Log) announce() {
	l.written.changed.Notify()
	l.synced.changed.Notify()
	l.options.Changed()
}

// attempt runs a step on the files unless the log is broken, and breaks the log
// if the step fails.
func (l *Log) attempt(step func() error) error {
	if err := l.broken.get(); err != nil {
		return err
	}
	return l.raise(&l.broken, step())
}

var (
	errHeld   = errors.New("the log waits for a snapshot")
	errClosed = errors.New("the log is closed")
)
