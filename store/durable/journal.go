package durable

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/engine"
)

// journal is the store's [change.Log]. Under the locks of a write's shards, Append
// encodes its batch as one frame, in memory. Holding no lock, Await then has the frame
// written, and under SyncAlways synced.
type journal struct {
	*outbox
	store  *store.Store
	core   *engine.Caller
	log    *wal.Log
	always bool
	sizes  sizes

	opened  time.Time
	dropped int64 // the size of the torn tail

	listener  listener
	compactor compactor
	changed   wal.Broadcast // the log may have begun or ceased to refuse writes
	abandoned atomic.Uint64 // the latest position whose Await ended with its context

	background sync.WaitGroup
	end        context.CancelFunc
}

// newJournal resumes the log that f was read from, and makes itself that of f's store.
func newJournal(f *found, options Options, sizes sizes) (j *journal, err error) {
	j = &journal{outbox: f.outbox, store: f.store, core: f.core, always: options.Sync == SyncAlways, sizes: sizes, opened: time.Now()}
	j.compactor.wake = make(wal.Signal, 1)
	j.log, j.dropped, err = f.image.Resume(wal.Options{
		Reserve:          uint64(sizes.reserve),
		BlocksCompaction: func() bool { return j.core.Reentry() != nil },
		Changed: func() {
			j.compactor.wake.Send()
			j.changed.Notify()
		},
	})
	if err != nil {
		return nil, err
	}
	j.startFrom(f)
	if listened := j.totals().listened; options.OnExpired != nil && !listened {
		j.record(&effect.Effect{Kind: effect.Listen, Deadline: deadline.Never})
	} else if options.NoListener && listened {
		j.record(&effect.Effect{Kind: effect.Forget, Deadline: deadline.Never})
	}

	// All must be in place before the store has contents, which the sweeper may take at once.
	f.core.SetLog(j)
	j.listener.start(j, options.OnExpired)
	f.stage.Install(j.listener.queuePending)
	j.start()
	j.flush()
	return j, nil
}

// start runs the goroutine that compacts, and looks after the listener.
func (j *journal) start() {
	var lifetime context.Context
	lifetime, j.end = context.WithCancel(context.Background())
	ticks := time.Tick(time.Second)
	j.background.Go(func() {
		for {
			select {
			case <-j.compactor.wake:
			case <-ticks:
				j.listener.review()
			case <-lifetime.Done():
				return
			}
			j.compactIfDue()
		}
	})
}

// close follows that of the store.
func (j *journal) close() error {
	j.end()
	j.background.Wait()
	j.compactor.running.Lock() // A caller's Compact may be at work.
	defer j.compactor.running.Unlock()
	return j.log.Close()
}

var errStalled = errors.New("the disk has stalled")

// Refusal implements [change.Log].
func (j *journal) Refusal(reserve bool) error {
	if err := j.diskRefusal(reserve); err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	} else if !reserve && j.listener.neglected.Load() {
		return errNeglected
	}
	return nil
}

func (j *journal) diskRefusal(reserve bool) error {
	err := j.log.Refusal()
	if err != nil && reserve {
		err = j.log.Failure()
	}
	if err == nil && int64(j.abandoned.Load()-j.log.Written()) > j.sizes.stalled {
		return errStalled
	}
	return err
}

// Append implements [change.Log].
func (j *journal) Append(batch []change.Record) uint64 {
	if slices.ContainsFunc(batch, func(r change.Record) bool { return r.Scope == change.Keyspace && r.Cause == change.Written }) {
		// Logging a Restore would take the memory and the disk of a whole snapshot more.
		j.keepAll(batch)
		return j.log.AppendGap()
	}
	var causes change.Cause
	position := j.log.Append(func(payload []byte) []byte {
		out := effect.Encoder{Bytes: payload}
		for i := range batch {
			r := &batch[i]
			causes |= r.Causes()
			out.AddRecord(r)
			if r.Cause == change.Expired {
				if event, kept := j.keep(r); kept {
					out.Add(&event)
				}
			} else if r.Cause == change.Written && (r.Verb == change.Copied || r.Verb == change.Renamed) {
				j.log.AddWeight(copyWeight(r.New.Value, r.New.Hash))
			}
		}
		return out.Bytes
	})
	j.appended(causes&^(change.Written|change.Rescheduled) != 0)
	if causes&^(change.Expired|change.Evicted) == 0 { // perhaps the work of a read or the sweeper
		j.log.Flush()
	}
	return position
}

// Inherit is that of the outbox. The keys that follow leave a gap anyway, which so covers
// these events too.
func (j *journal) Inherit(pending []change.Record) {
	j.log.AppendGap()
	j.outbox.Inherit(pending)
}

// record changes the outbox, and logs that. It holds the log's lock for both, so that a
// snapshot has the change if its frame is before the cut.
func (j *journal) record(e *effect.Effect) {
	j.log.Append(func(payload []byte) []byte {
		j.apply(e)
		out := effect.Encoder{Bytes: payload}
		out.Add(e)
		return out.Bytes
	})
	j.appended(e.Kind != effect.Listen)
	j.log.Flush()
}

// Await implements [change.Log].
func (j *journal) Await(ctx context.Context, position uint64) error {
	err := j.secure(ctx, position)
	for err != nil && ctx.Err() != nil {
		if old := j.abandoned.Load(); old >= position || j.abandoned.CompareAndSwap(old, position) {
			break
		}
	}
	return uncertain(err)
}

// Sync implements [change.Log].
func (j *journal) Sync(ctx context.Context) error { return uncertain(j.log.Sync(ctx, j.log.End())) }

// secure returns once all before position is as safe as the mode promises.
func (j *journal) secure(ctx context.Context, position uint64) error {
	if j.always {
		return j.log.Sync(ctx, position)
	}
	return j.log.Write(ctx, position)
}

// flush makes all so far survive the process. Nobody is there to take an error,
// which the next write will meet.
func (j *journal) flush() { _ = j.log.Write(context.Background(), j.log.End()) }

func uncertain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
