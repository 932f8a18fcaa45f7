package durable

import (
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/engine"
)

// found is what a directory holds, staged for a store that is still empty.
type found struct {
	store  *store.Store
	core   *engine.Caller
	stage  engine.Stage
	image  *wal.Image
	outbox *outbox
	acked  map[uint64]uint64 // a bit for each event that the log acknowledges, grouped as in the outbox

	snapshotMemory int64 // that the snapshot alone took
	extraWeight    int64 // of the log since
}

// read changes no file. If the error is ErrDamaged, the result has what precedes
// the damage. After any error, the result needs discard.
func read(dir disk.Dir, options store.Options, sizes sizes) (*found, error) {
	f := &found{outbox: &outbox{}, acked: map[uint64]uint64{}}
	var err error
	if f.store, err = store.New(options); err != nil {
		return f, err
	}
	f.core = engine.Of(f.store)
	f.stage = f.core.Stage()
	if f.image, err = wal.Look(dir, sizes.segment); err != nil && !errors.Is(err, ErrDamaged) {
		return f, err
	}
	return f, errors.Join(err, f.image.Replay(f.load, f.apply))
}

func (f *found) memory() int64 { return f.stage.Bytes() + f.outbox.totals().bytes }

func (f *found) load(snapshot io.Reader) error {
	err := f.stage.Load(snapshot, f.outbox.apply)
	f.snapshotMemory = f.memory()
	return err
}

func (f *found) apply(payload string) error {
	first := true
	return effect.Each(payload, func(e *effect.Effect) error {
		wasFirst := first
		if first = false; !e.Kind.OfExpiries() {
			return f.applyToKeys(e)
		}
		switch index, bit := placeOf(e.Number); {
		case e.Kind == effect.Ack:
			f.acked[index] |= bit
		case wasFirst && e.Number != 0 && f.acked[index]&bit != 0:
			return nil // Version 1 repeated events in frames of their own, even just after their Ack.
		}
		f.outbox.apply(e)
		return nil
	})
}

func (f *found) applyToKeys(e *effect.Effect) error {
	err := f.stage.Apply(e)
	if err == nil && (e.Kind == effect.Copy || e.Kind == effect.Rename) {
		copied := f.stage.State(e.Key)
		f.extraWeight += copyWeight(copied.Value, copied.Hash)
	}
	return err
}

func (f *found) discard() error {
	if f == nil || f.store == nil {
		return nil
	}
	if f.image != nil {
		f.image.Close()
	}
	return f.store.Close()
}

// follow applies what the directory's owner has written since f was read.
func (f *found) follow() error {
	cut := f.image.Cut()
	err := f.image.Follow(f.apply)
	if f.image.Cut() != cut {
		f.snapshotMemory, f.extraWeight = f.memory(), 0
		clear(f.acked)
	}
	return err
}

// lockPoll is how often an Open that waits tries the lock, and reads the owner's log.
const lockPoll = 2 * time.Millisecond

// takeOver locks a directory and reads it. While another has the lock it reads along, so
// that little is left to read afterwards.
func takeOver(dir disk.Dir, options Options, sizes sizes) (*found, error) {
	var f *found
	catchUp := func() (err error) {
		if f != nil && f.follow() == nil {
			return nil
		}
		_ = f.discard()
		if f, err = read(dir, options.Store, sizes); err != nil {
			err, f = errors.Join(err, f.discard()), nil
		}
		return err
	}
	var ready sync.Once
	start := time.Now()
	for notBefore := start; ; time.Sleep(lockPoll) {
		err := dir.TryLock()
		if err == nil {
			break
		}
		now := time.Now()
		if !errors.Is(err, ErrLocked) || now.Sub(start) >= options.LockWait {
			return nil, errors.Join(err, f.discard())
		}
		// The owner may yet mend what is wrong, so only an error under the lock counts.
		switch {
		case now.Before(notBefore):
		case catchUp() != nil:
			notBefore = time.Now().Add(time.Second + time.Since(now))
		default:
			ready.Do(func() { slog.Info("wilt: ready to take the directory over once its owner closes it") })
		}
	}
	if err := catchUp(); err != nil {
		return nil, errors.Join(err, dir.Unlock())
	}
	return f, nil
}
