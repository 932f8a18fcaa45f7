package main

import (
	"cmp"
	"context"
	"errors"
	"math"
	"os/signal"
	"strings"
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
	store *store.Store
	file  *snapfile.File // nil without --file
	dir   *durable.Store // nil without --dir
	mock  *clock.Mock    // nil on the real clock
	saves saves
}

// withInstance loads the store, calls use, and saves however that ends. The
// context of use ends on a signal.
func withInstance(ctx context.Context, opts options, use func(context.Context, *instance) error) error {
	in := &instance{saves: saves{last: time.Now()}}
	storeOptions := store.Options{ManualSweep: opts.noSweep, MaxBytes: opts.maxBytes, Eviction: opts.eviction}
	if opts.mockClock {
		in.mock = clock.NewMock()
		in.mock.Set(time.Now().Truncate(time.Millisecond))
		storeOptions.Clock = in.mock
	}
	closeStore, err := in.open(opts, storeOptions)
	if err != nil {
		return err
	}
	if in.dir != nil || in.file != nil {
		signal.Ignore(syscall.SIGPIPE) // A reader that leaves must not cost the data.
	}

	ctx, stop := untilSignal(ctx)
	defer stop()
	err = use(ctx, in)
	return cmp.Or(closeStore(), err) // Lost data outweighs whatever else went wrong.
}

// open loads the store, and returns the function that saves and closes it.
func (in *instance) open(opts options, storeOptions store.Options) (closeStore func() error, err error) {
	if opts.dir != "" {
		if in.dir, err = openDir(opts.dir, durable.Options{Store: storeOptions, Sync: opts.sync}); err != nil {
			return nil, err
		}
		in.store = in.dir.Store
		return func() error {
			in.forgetSkippedTime()
			return in.dir.Close()
		}, nil
	}
	if in.store, err = store.New(storeOptions); err != nil || opts.file == "" {
		return in.store.Close, err
	}
	if in.file, err = snapfile.Open(opts.file, in.store); err != nil {
		return nil, errors.Join(err, in.store.Close())
	}
	return func() error { return errors.Join(in.save(), in.file.Close(), in.store.Close()) }, nil
}

// commands returns what the shell and the server add to the command table.
// Those that act may not be queued: they would run after the transaction's other commands.
func (in *instance) commands() []command.Row[struct{}] {
	return []command.Row[struct{}]{
		{InMulti: command.Refused, Run: in.saveCommand, Spec: command.Spec{
			Name: "SAVE", Arity: 1, Group: "server",
			Summary: "Writes the snapshot that --file names, or compacts --dir."}},
		{Run: in.lastSave, Spec: command.Spec{
			Name: "LASTSAVE", Arity: 1, Group: "server",
			Summary: "Returns the Unix time of the last snapshot that was written, or of the start."}},
		{InMulti: command.Refused, Run: in.advance, Spec: command.Spec{
			Name: "ADVANCE", Arity: 2, Group: "server", Syntax: "duration",
			Summary: "Moves the clock of --clock mock forward, as in 250ms, 90s, 1h30m or 7d."}},
	}
}

func (in *instance) lastSave(struct{}, []string) command.Reply {
	return command.Integer(in.diskStats().LastCompaction.Unix())
}

func (in *instance) saveCommand(struct{}, []string) command.Reply {
	if in.file == nil && in.dir == nil {
		return command.Errorf("ERR SAVE needs a file: start wilt with --file PATH")
	}
	if err := in.save(); err != nil {
		return command.Errorf("ERR %v", err)
	}
	return command.OK()
}

func (in *instance) advance(_ struct{}, args []string) command.Reply {
	if in.mock == nil {
		return command.Errorf("ERR ADVANCE needs a mock clock: start wilt with --clock mock")
	}
	d, ok := parseSpan(strings.ToLower(args[1]))
	if !ok {
		return command.Errorf("ERR ADVANCE takes a duration such as 250ms, 90s, 1h30m or 7d, from 0 to 106751d")
	}
	in.mock.Add(d)
	return command.OK()
}

// parseSpan reads a duration that is not negative, and may begin with days of 24 hours.
func parseSpan(text string) (time.Duration, bool) {
	days, rest, hasDays := strings.Cut(text, "d")
	if !hasDays {
		d, err := time.ParseDuration(text)
		return d, err == nil && d >= 0
	}
	hours, err := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration("0s" + rest)
	return 24*hours + d, err == nil && restErr == nil && strings.Trim(days, "0123456789.") == "" && hours <= (math.MaxInt64-d)/24
}
