// Wilt runs Redis commands on a store in which keys and hash fields expire. It
// also serves the store to Redis clients, and backs up and restores its directory.
//
//	echo 'SET greeting hello EX 60' | wilt --dir data
//	wilt serve --dir data
//	wilt backup data backup.wilt
//
// See "wilt --help", or docs/cli.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"golang.org/x/term"
)

const (
	exitFailure = 1
	exitUsage   = 2
)

// errReported is a failure that the output has already explained.
var errReported = errors.New("a command failed")

// console is the standard streams.
type console struct {
	in       io.Reader
	out, err io.Writer
}

func main() {
	os.Exit(run(context.Background(), os.Args[1:], console{os.Stdin, os.Stdout, os.Stderr}))
}

// run returns the exit status. Cancelling ctx acts as a SIGTERM does.
func run(ctx context.Context, args []string, std console) int {
	opts, err := parseOptions(args)
	switch {
	case errors.Is(err, flag.ErrHelp):
		_, err = io.WriteString(std.out, usage)
	case err != nil:
		std.logf("%v", err)
		fmt.Fprintln(std.err, "Try 'wilt --help'.")
		return exitUsage
	case opts.version:
		_, err = fmt.Fprintln(std.out, "wilt", version())
	case opts.mode == modeDemo:
		err = demo(std.out)
	case opts.mode == modeServe:
		err = serve(ctx, opts, std)
	case opts.mode == modeExport:
		err = export(ctx, opts.operands[0], std)
	case opts.mode == modeBackup:
		err = backup(opts.operands[0], opts.operands[1])
	case opts.mode == modeImport:
		err = importSnapshot(opts.operands[0], opts.operands[1], std)
	case opts.mode == modeSalvage:
		err = salvage(opts.operands[0], std)
	default:
		err = withInstance(ctx, opts, func(ctx context.Context, in *instance) error {
			return runShell(ctx, in, std)
		})
	}
	if err == nil {
		return 0
	}
	if !errors.Is(err, errReported) {
		std.logf("%v", err)
	}
	return exitFailure
}

// logf writes a message to standard error.
func (c console) logf(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(c.err, "wilt:", inert(line))
	}
}

func isTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// untilSignal returns a context that ends when the process is asked to. Further
// signals are absorbed until stop, so that none can cut the last save short.
func untilSignal(ctx context.Context) (_ context.Context, stop func()) {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	return signal.NotifyContext(ctx, signals...)
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
