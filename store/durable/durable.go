package durable

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
)

// Store is a [store.Store] that is kept in a directory. Give the embedded store
// to whatever needs one, but leave closing it to [Store.Close].
type Store struct {
	*store.Store
	view    *view // if the store is read-only, and then the rest is nil
	journal *journal
	release func() error // ends the journal and the lock, once
}

var _ store.Backend = (*Store)(nil)

// Open returns the store that dir holds, or an empty one. It makes dir if need be, unless
// it is to be read-only. Files of other names are left alone. A new directory is for its
// owner alone, and later files get the owner and the permissions of those that are there.
//
// It drops the torn tail that a crash can leave, and reports it with slog and in
// [DiskStats]. It fails with [ErrLocked] if the directory is in use, with
// [ErrDamaged] for any other fault in the files, and if they need a newer release.
// It has then changed none of them.
//
// If the data is over Options.Store.MaxBytes, a store that evicts does so, for
// good. Any other keeps it all, and gives [store.ErrFull] to writes until it fits.
func Open(dir string, options Options) (*Store, error) {
	s, err := openPath(dir, options, realSizes)
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", dir, err)
	}
	if dropped := s.DiskStats().DroppedBytes; dropped > 0 {
		slog.Warn("wilt: dropped the torn tail that a crash left in the log", "dir", dir, "bytes", dropped)
	}
	return s, nil
}

func openPath(path string, options Options, sizes sizes) (*Store, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	dir, err := openDir(path, !options.ReadOnly)
	if err != nil {
		return nil, err
	}
	s, err := open(dir, options, sizes)
	if err != nil || options.ReadOnly {
		_ = dir.Close()
		return s, err
	}
	unlock := s.release
	s.release = sync.OnceValue(func() error { return errors.Join(unlock(), dir.Close()) })
	return s, nil
}

// openDir does not depend on a later change of the working directory.
func openDir(path string, create bool) (*disk.OS, error) {
	if path == "" { // most often an unset variable
		return nil, fmt.Errorf("%w: the directory has no name", store.ErrInvalidArgument)
	}
	path, err := filepath.Abs(path)
	if err == nil && create {
		err = disk.Make(path)
	}
	if err != nil {
		return nil, err
	}
	return disk.Open(path)
}

func open(dir disk.Dir, options Options, sizes sizes) (*Store, error) {
	if options.ReadOnly {
		return openView(dir, options.Store, sizes)
	}
	f, err := takeOver(dir, options, sizes)
	if err != nil {
		return nil, err
	}
	j, err := newJournal(f, options, sizes)
	if err != nil {
		return nil, errors.Join(err, f.discard(), dir.Unlock())
	}
	return &Store{
		Store: f.store, journal: j,
		release: sync.OnceValue(func() error { return errors.Join(uncertain(j.close()), dir.Unlock()) }),
	}, nil
}

// Sync returns once every write so far is safe from a power cut. Under
// [SyncEverySecond], call it after the write that matters.
func (s *Store) Sync() error {
	j := s.journal
	if j == nil {
		return nil
	} else if j.core.Closed() {
		return store.ErrClosed
	} else if err := j.log.Verify(); err != nil {
		return uncertain(err)
	}
	return j.Sync(context.Background())
}

// Compact replaces the log with a snapshot now, as the store does by itself from time to
// time. Afterwards no file has a value that was deleted, overwritten or expired before, but
// for the expiries that [Options.OnExpired] has yet to hear of. Other calls go on meanwhile.
// After a failure of the disk, it is an attempt to recover.
func (s *Store) Compact() error {
	if s.journal == nil {
		return readOnlyError{}
	}
	return s.journal.Save()
}

// flush makes all so far survive kill -9.
func (s *Store) flush() {
	if s.journal != nil {
		s.journal.flush()
	}
}

// Subscribe is [store.Store.Subscribe], but fn hears of a change only once it
// would survive kill -9. Unlike [Options.OnExpired], it misses what a crash
// interrupts, and what the sweeper finds before it is called.
func (s *Store) Subscribe(causes store.Cause, fn func(store.Event)) (stop func()) {
	return s.SubscribePrefix("", causes, fn)
}

// SubscribePrefix is [Store.Subscribe] for the keys that begin with prefix.
func (s *Store) SubscribePrefix(prefix string, causes store.Cause, fn func(store.Event)) (stop func()) {
	if fn == nil {
		return func() {}
	}
	return s.Store.SubscribePrefix(prefix, causes, func(e store.Event) {
		s.flush()
		fn(e)
	})
}

// Sweep is [store.Store.Sweep], whose removals then survive kill -9. It waits for
// [Options.OnExpired] too, and so for the store to recover from a failed disk.
func (s *Store) Sweep() int {
	defer s.flush()
	return s.Store.Sweep()
}

// Close ends the store, syncs it, and unlocks the directory. An error means that
// the latest writes may not last. A later Close returns the same.
//
// First, [Options.OnExpired] has two seconds to handle what is queued for it, and
// to write. The call that is then running is waited for, and the remaining
// expiries are told after the next Open. A small store is then compacted, if that rids
// its files of anything.
func (s *Store) Close() error {
	j := s.journal
	if j == nil {
		return s.Store.Close()
	}
	if err := j.core.Reentry(); err != nil {
		return err
	}
	// These can be repeated, and know when their caller is a handler. Within release, a
	// handler's Close would wait for a Close that waits for the handler.
	j.listener.stop()
	j.compactToClose()
	_ = s.Store.Close()
	return s.release()
}
