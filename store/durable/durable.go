package durable

import (
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/wal"
)

// Store is a [store.Store] that is kept in a directory. Give the embedded store
// to whatever needs one, but leave closing it to [Store.Close].
type Store struct {
	*store.Store
	journal *journal
	dropped int64
	unlock  func() error

	closed   sync.Once
	closeErr error
}

var _ store.Backend = (*Store)(nil)

// Open returns the store that dir holds, or an empty one. It makes dir if need be.
// What it makes is for its owner alone, and files of other names are left alone.
//
// It drops the torn tail that a crash can leave, and reports it with slog and in
// [DiskStats]. It fails with [ErrLocked] if the directory is in use, with
// [ErrDamaged] for any other fault in the files, and if they need a newer release.
// It has then changed none of them.
//
// If the data is over Options.Store.MaxBytes, a store that evicts does so, for
// good. Any other keeps it all, and gives [store.ErrFull] to writes until it fits.
func Open(dir string, options Options) (*Store, error) {
	s, err := openPath(dir, options)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	if s.dropped > 0 {
		slog.Warn("wilt: dropped the torn tail that a crash left in the log", "dir", dir, "bytes", s.dropped)
	}
	return s, nil
}

func openPath(path string, options Options) (*Store, error) {
	dir, err := dirAt(path)
	if err = errors.Join(err, options.check()); err != nil {
		return nil, err
	}
	if err := dir.Make(); err != nil {
		return nil, err
	}
	unlock, err := lock(dir, options.LockWait)
	if err != nil {
		return nil, err
	}
	s, err := open(dir, options, realSizes)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	s.unlock = unlock
	return s, nil
}

// dirAt does not depend on a later change of the working directory.
func dirAt(path string) (disk.OS, error) {
	if path == "" { // most often an unset variable
		return "", fmt.Errorf("%w: the directory has no name", store.ErrInvalidArgument)
	}
	path, err := filepath.Abs(path)
	return disk.OS(path), err
}

func lock(dir disk.OS, wait time.Duration) (unlock func() error, err error) {
	const pause = 10 * time.Millisecond
	file := flock.New(dir.Path("wilt.lock"))
	for start := time.Now(); ; time.Sleep(pause) {
		switch locked, err := file.TryLock(); {
		case locked || err != nil:
			return file.Unlock, err
		case time.Since(start) >= wait:
			return nil, ErrLocked
		}
	}
}

// open is Open for a directory that is locked.
func open(dir disk.Dir, options Options, sizes sizes) (*Store, error) {
	found, err := read(dir, options.Store, sizes)
	if err != nil {
		return nil, errors.Join(err, found.discard())
	}
	j := newJournal(found, options, sizes)
	if j.log, err = found.image.Resume(wal.Options{Mapped: options.Sync == SyncEverySecond, Failed: j.compactor.wake.send}); err != nil {
		return nil, errors.Join(err, found.discard())
	}
	// All must be in place before the store has contents, which the sweeper may
	// take at once.
	found.core.SetLog(j)
	j.start()
	found.stage.Install(j.expiries.untold())
	return &Store{Store: found.store, journal: j, dropped: found.image.Dropped, unlock: func() error { return nil }}, nil
}

// Sync returns once every write so far is safe from a power cut. Under
// [SyncEverySecond], call it after the write that matters.
func (s *Store) Sync() error {
	if s.journal.core.Closed() {
		return store.ErrClosed
	}
	return uncertain(s.journal.log.Sync(s.journal.log.End()))
}

// Compact replaces the log with a snapshot now, as the store does by itself when
// the log has grown. That also rids the directory of what has been deleted. Other
// calls go on meanwhile. After a failure of the disk, it is an attempt to recover.
func (s *Store) Compact() error {
	if err := s.journal.core.Reentry(); err != nil {
		return err
	}
	return s.journal.compact()
}

// Subscribe is [store.Store.Subscribe], but fn hears of a change only once it
// would survive kill -9. Unlike [Options.OnExpired], it misses what a crash
// interrupts, and what the sweeper finds before it is called.
func (s *Store) Subscribe(causes store.Cause, fn func(store.Event)) (stop func()) {
	if fn == nil {
		return s.Store.Subscribe(causes, nil)
	}
	return s.Store.Subscribe(causes, func(e store.Event) {
		s.journal.flush()
		fn(e)
	})
}

// Sweep is [store.Store.Sweep], whose removals then survive kill -9. It waits for
// [Options.OnExpired] too, and so for the store to recover from a failed disk.
func (s *Store) Sweep() int {
	defer s.journal.flush()
	return s.Store.Sweep()
}

// Close ends the store, syncs it, and unlocks the directory. An error means that
// the latest writes may not last. A later Close returns the same.
//
// First, [Options.OnExpired] has two seconds to handle what is queued for it, and
// to write. The call that is then running is waited for, and the remaining
// expiries are told after the next Open.
func (s *Store) Close() error {
	j := s.journal
	if err := j.core.Reentry(); err != nil {
		return err
	}
	// These can be repeated, and know when their caller is a handler. Within the
	// Once, a handler's Close would wait for a Close that waits for the handler.
	j.expiries.stop()
	if j.log.Failure() != nil {
		_ = j.compact() // the last chance for what is only in memory; the log reports the outcome
	}
	_ = s.Store.Close()

	s.closed.Do(func() { s.closeErr = errors.Join(uncertain(j.close()), s.unlock()) })
	return s.closeErr
}
