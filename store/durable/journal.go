package durable

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/inside"
)

// journal is the store's [change.Log]. A write goes this way:
//
//  1. Under its shards' locks, Append encodes the batch as one frame, in memory.
//  2. Holding no lock, Await writes the frame out, and under SyncAlways syncs it.
//  3. If the log has outgrown its snapshot, Await wakes the compactor.
//
// Three goroutines do the rest. One writes the frames that no call awaits, one
// syncs every second, and one compacts, which is also how a failed log recovers.
type journal struct {
	store  *store.Store
	core   inside.Core
	log    *wal.Log
	always bool

	expiries  expiries
	compactor compactor

	unawaited  signal
	background sync.WaitGroup
	lifetime   context.Context
	end        context.CancelFunc
}

// signal wakes a goroutine, and never waits for it.
type signal chan struct{}

func (s signal) send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// newJournal returns a journal that has yet to be given its log.
func newJournal(f *found, options Options, sizes sizes) *journal {
	j := &journal{store: f.store, core: f.core, always: options.Sync == SyncAlways, unawaited: make(signal, 1)}
	j.expiries.init(j, options.OnExpired, &f.debts)
	j.compactor.init(sizes.slack, base{f.image.Cut(), f.image.SnapshotBytes, f.snapshotMemory, j.expiries.bytes.Load()})
	return j
}

func (j *journal) start() {
	j.lifetime, j.end = context.WithCancel(context.Background())
	j.expiries.start()
	j.repeat(j.unawaited, nil, j.flush)
	// A failure reaches the next write, and the compactor.
	j.repeat(nil, time.Tick(time.Second), func() { _ = j.log.Settle() })
	j.repeat(j.compactor.wake, time.Tick(time.Second), j.compactIfDue)
}

// repeat runs work in the background, whenever woken and at each tick.
func (j *journal) repeat(wake signal, ticks <-chan time.Time, work func()) {
	j.background.Go(func() {
		for {
			select {
			case <-wake:
			case <-ticks:
			case <-j.lifetime.Done():
				return
			}
			work()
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

// Refusal implements [change.Log].
func (j *journal) Refusal(bool) error {
	if err := j.log.Failure(); err != nil {
		return fmt.Errorf("%w: %w", ErrUnwritable, err)
	}
	return nil
}

// Append implements [change.Log].
func (j *journal) Append(batch []change.Record) uint64 {
	var causes change.Cause
	position := j.log.Append(func(payload []byte) []byte {
		out := effect.Encoder{Bytes: payload}
		for i := range batch {
			r := &batch[i]
			causes |= r.Cause
			out.AddRecord(r)
			if r.Cause == change.Expired {
				j.expiries.owe(r, &out)
			}
		}
		return out.Bytes
	})
	if causes&^(change.Expired|change.Evicted) == 0 { // perhaps the work of a read or the sweeper
		j.unawaited.send()
	}
	return position
}

// Await implements [change.Log].
func (j *journal) Await(_ context.Context, position uint64) error {
	if err := j.secure(position); err != nil {
		return uncertain(err)
	}
	j.pace(position)
	return nil
}

// Sync implements [change.Log].
func (j *journal) Sync(context.Context) error { return uncertain(j.log.Sync(j.log.End())) }

// secure returns once all before position is as safe as the mode promises.
func (j *journal) secure(position uint64) error {
	if j.always {
		return j.log.Sync(position)
	}
	return j.log.Write(position)
}

// flush makes all so far survive the process. Nobody is there to take an error,
// which the next write will meet.
func (j *journal) flush() { _ = j.log.Write(j.log.End()) }

func uncertain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrUncertain, err)
}
