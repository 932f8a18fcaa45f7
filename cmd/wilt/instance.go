package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/snapfile"
)

// instance is a store with the clock and the files that the flags ask for.
type instance struct {
	store    *store.Store
	readOnly bool
	file     *snapfile.File // nil unless --file is to be saved
	dir      *durable.Store // nil without --dir
	mock     *clock.Mock    // nil on the real clock
	hadData  bool           // an earlier run left keys, whose deadlines may be real
	saves    saves
}

// withInstance loads the store, calls use, and saves however that ends. The
// context of use ends on a signal.
func withInstance(ctx context.Context, opts options, use func(context.Context, *instance) error) error {
	in := &instance{readOnly: opts.readOnly, saves: saves{last: time.Now()}}
	storeOptions := store.Options{ManualSweep: opts.noSweep, MaxBytes: opts.maxBytes, Eviction: opts.eviction}
	if opts.mockClock {
		in.mock = clock.NewMock()
		in.mock.Set(time.Now().Truncate(time.Millisecond))
		storeOptions.Clock = in.mock
	}
	closeStore, err := in.open(opts, storeOptions)
	if err != nil {
		return withAdvice(err)
	}
	in.hadData = in.store.Stats().Keys > 0
	if in.persists() {
		signal.Ignore(syscall.SIGPIPE) // A reader that leaves must not cost the data.
	}

	ctx, stop := untilSignal(ctx)
	defer stop()
	err = use(ctx, in)
	return cmp.Or(closeStore(), err) // Lost data outweighs whatever else went wrong.
}

// persists reports whether changes reach a disk.
func (in *instance) persists() bool { return in.file != nil || in.dir != nil && !in.readOnly }

// open loads the store, and returns the function that saves and closes it.
func (in *instance) open(opts options, storeOptions store.Options) (closeStore func() error, err error) {
	if opts.dir != "" {
		in.dir, err = openDir(opts.dir, durable.Options{
			Store: storeOptions, Sync: opts.sync, ReadOnly: opts.readOnly, LockWait: opts.lockWait, NoListener: opts.noListener,
		})
		if err != nil {
			return nil, err
		}
		in.store = in.dir.Store
		return in.dir.Close, nil
	}
	if in.store, err = store.New(storeOptions); err != nil || opts.file == "" {
		return in.store.Close, err
	}
	if opts.readOnly {
		closeStore, err = in.store.Close, restoreFile(in.store, opts.file)
	} else {
		in.file, err = snapfile.Open(opts.file, in.store)
		closeStore = func() error { return errors.Join(in.save(), in.file.Close(), in.store.Close()) }
	}
	if err != nil {
		return nil, errors.Join(err, in.store.Close())
	}
	return closeStore, nil
}

func openDir(path string, options durable.Options) (*durable.Store, error) {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; use it with --file, or move it over with 'wilt import %[1]s DIR'", path)
	}
	return durable.Open(path, options)
}

func restoreFile(s *store.Store, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	if err := s.Restore(f); err != nil {
		return fmt.Errorf("load %s: %w", path, err)
	}
	return nil
}

// withAdvice adds what to do about a store that does not open.
func withAdvice(err error) error {
	switch {
	case errors.Is(err, durable.ErrDamaged):
		return fmt.Errorf("%w\nrestore a backup, or keep what precedes the damage with 'wilt salvage'", err)
	case errors.Is(err, durable.ErrLocked), errors.Is(err, snapfile.ErrLocked):
		return fmt.Errorf("%w\nto look at it meanwhile, add --read-only", err)
	case errors.Is(err, snapfile.ErrHasListener):
		return fmt.Errorf("%w\nlook at it with --read-only, or restore it with 'wilt import FILE DIR'", err)
	}
	return err
}

// commands returns what the shell and the server add to the command table.
// Those that act may not be queued: they would run after the transaction's other commands.
func (in *instance) commands() []command.Row[struct{}] {
	rows := []command.Row[struct{}]{
		{InMulti: command.Refused, Run: in.advance, Spec: command.Spec{
			Name: "ADVANCE", Arity: 2, Group: "server", Syntax: "duration",
			Summary: "Moves the clock of --clock mock forward, as in 250ms, 90s, 1h30m or 7d."}},
	}
	if in.dir != nil && !in.readOnly { // The table has the rest for a durable store.
		return rows
	}
	return append(rows,
		command.Row[struct{}]{InMulti: command.Refused, Run: in.saveCommand, Spec: command.Spec{
			Name: "SAVE", Arity: 1, Group: "server",
			Summary: "Writes the snapshot that --file names."}},
		command.Row[struct{}]{Run: in.lastSave, Spec: command.Spec{
			Name: "LASTSAVE", Arity: 1, Group: "server",
			Summary: "Returns the Unix time of the last snapshot that was written, or of the start."}})
}
