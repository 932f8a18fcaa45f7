package main

import (
	"context"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/snapfile"
)

// instance is a store with the clock and the file that the flags ask for.
type instance struct {
	store *store.Store
	file  *snapfile.File // nil without --file
	mock  *clock.Mock    // nil on the real clock
}

// withInstance loads the store, calls use, and saves however that ends. The
// context of use ends on a signal.
func withInstance(ctx context.Context, opts options, use func(context.Context, *instance) error) error {
	in := &instance{}
	storeOptions := store.Options{ManualSweep: opts.noSweep}
	if opts.mockClock {
		in.mock = clock.NewMock()
		in.mock.Set(time.Now().Truncate(time.Millisecond))
		storeOptions.Clock = in.mock
	}
	var err error
	if in.store, err = store.New(storeOptions); err != nil {
		return err
	}
	defer in.store.Close()

	if opts.file != "" {
		if in.file, err = snapfile.Open(opts.file, in.store); err != nil {
			return err
		}
		defer in.file.Close()
		signal.Ignore(syscall.SIGPIPE) // A reader that leaves must not cost the data.
	}

	ctx, stop := untilSignal(ctx)
	defer stop()
	err = use(ctx, in)
	if in.file != nil {
		if saveErr := in.file.Save(); saveErr != nil {
			return saveErr // Lost data outweighs whatever else went wrong.
		}
	}
	return err
}

// commands returns what the shell and the server add to the command table.
// Neither may be queued: it would run after the transaction's other commands.
func (in *instance) commands() []command.Row[struct{}] {
	return []command.Row[struct{}]{
		{InMulti: command.Refused, Run: in.save, Spec: command.Spec{
			Name: "SAVE", Arity: 1, Group: "server",
			Summary: "Writes the snapshot that --file names."}},
		{InMulti: command.Refused, Run: in.advance, Spec: command.Spec{
			Name: "ADVANCE", Arity: 2, Group: "server", Syntax: "duration",
			Summary: "Moves the clock of --clock mock forward, as in 250ms, 90s or 1h30m."}},
	}
}

func (in *instance) save(struct{}, []string) command.Reply {
	if in.file == nil {
		return command.Errorf("ERR SAVE needs a file: start wilt with --file PATH")
	}
	if err := in.file.Save(); err != nil {
		return command.Errorf("ERR %v", err)
	}
	return command.OK()
}

func (in *instance) advance(_ struct{}, args []string) command.Reply {
	if in.mock == nil {
		return command.Errorf("ERR ADVANCE needs a mock clock: start wilt with --clock mock")
	}
	d, err := time.ParseDuration(strings.ToLower(args[1]))
	if err != nil || d < 0 {
		return command.Errorf("ERR ADVANCE takes a duration such as 250ms, 90s or 1h30m, from 0 to 2562047h")
	}
	in.mock.Add(d)
	return command.OK()
}
