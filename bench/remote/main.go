// Command remote measures what the calls of store/remote cost a server, beside
// the plain command that does nearly the same.
//
// CPU is the whole process's, by INFO, with the network's share. A second table has
// the time for which one call holds the server when a hash has a backlog of
// expired fields. It needs redis-server and valkey-server on PATH.
//
//	go -C bench run ./remote
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const wilt, plain = "wilt", "plain"

type config struct {
	harness.Options
	calls, clients, backlog int
}

func main() { harness.Main(run) }

func run(ctx context.Context, args []string, out io.Writer) (err error) {
	var cfg config
	flags := flag.NewFlagSet("remote", flag.ExitOnError)
	flags.IntVar(&cfg.calls, "calls", 5000, "calls in a measurement; a tenth as many of those on 100 fields")
	flags.IntVar(&cfg.clients, "clients", 16, "goroutines that call at once")
	flags.IntVar(&cfg.backlog, "backlog", 100_000, "expired fields in the hash of the second table")
	programs := flags.String("servers", "redis-server,valkey-server", "the `programs` to measure")
	if cfg.Options, err = harness.Parse(flags, args, wilt, plain); err != nil {
		return err
	}
	if min(cfg.calls, cfg.clients, cfg.backlog) < 1 {
		return errors.New("-calls, -clients and -backlog must be positive")
	}
	costs := harness.Table{Heading: "The server's CPU for a call"}
	stalls := harness.Table{Heading: "The longest command on a hash of " + harness.Count(cfg.backlog) + " expired fields"}
	for program := range strings.SplitSeq(*programs, ",") {
		srv, err := start(ctx, program)
		if err != nil {
			return err
		}
		if err = compareCalls(ctx, cfg, srv, program, &costs); err == nil {
			err = timeBacklog(ctx, cfg, srv, program, &stalls)
		}
		if srv.Stop(); err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
	}
	return cfg.Print(out, &costs, &stalls)
}

func compareCalls(ctx context.Context, cfg config, srv *server, program string, costs *harness.Table) error {
	for _, r := range rows {
		if !cfg.Rows.MatchString(r.name) {
			continue
		}
		calls := map[string]func(i int) error{
			wilt:  func(i int) error { return r.call(srv.store, r.key(i)) },
			plain: func(i int) error { return srv.do(ctx, r.plain(r.key(i))...) },
		}
		var sides harness.Table
		for side := range cfg.Turns(wilt, plain) {
			cpu, err := measure(ctx, cfg, srv, r, calls[side])
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			sides.Add(r.name, side, cpu, harness.Nanoseconds)
		}
		if ours, measured := sides.Median(r.name, wilt); measured {
			row := fmt.Sprintf("%s (%s)", r.name, r.plain("")[0])
			costs.Add(row, program, ours, harness.Nanoseconds)
			if theirs, measured := sides.Median(r.name, plain); measured {
				costs.Add(row, "of plain, on "+program, ours/theirs, harness.Times)
			}
		}
	}
	return nil
}

// measure returns what one call costs. Each call has a key of its own, as the
// row prepares it, so that a deletion always finds something to delete.
func measure(ctx context.Context, cfg config, srv *server, r row, call func(i int) error) (float64, error) {
	calls := cfg.calls
	if r.bulky {
		calls = max(calls/10, 1)
	}
	pipe := srv.Pipeline()
	pipe.Do(ctx, "flushall", "sync") // or the freeing would be counted
	for i := 0; i <= calls && r.prepare != nil; i++ {
		pipe.Do(ctx, r.prepare(r.key(i))...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return 0, err
	}
	if err := call(calls); err != nil { // loads the script
		return 0, err
	}
	before, beforeErr := srv.cpu(ctx)
	var clients errgroup.Group
	for first := range cfg.clients {
		clients.Go(func() (err error) {
			for i := first; i < calls && err == nil; i += cfg.clients {
				err = call(i)
			}
			return err
		})
	}
	callErr := clients.Wait()
	after, err := srv.cpu(ctx)
	return (after - before) / float64(calls), errors.Join(beforeErr, callErr, err)
}

func timeBacklog(ctx context.Context, cfg config, srv *server, program string, stalls *harness.Table) error {
	const key = "backlog"
	if err := srv.do(ctx, "debug", "set-active-expire", 0); err != nil {
		return err
	}
	for _, r := range rows {
		if !r.onBacklog || !cfg.Rows.MatchString(r.name) {
			continue
		}
		for range cfg.Turns(wilt) {
			if err := fillBacklog(srv.store, key, cfg.backlog); err != nil {
				return err
			}
			longest, err := srv.longestCommand(ctx, func() error { return r.call(srv.store, key) })
			if err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
			stalls.Add(r.name, program, float64(longest), harness.Nanoseconds)
		}
	}
	return nil
}

// fillBacklog leaves a hash with a deadline of its own and only expired fields,
// which is the hardest to tell from one that is alive.
func fillBacklog(s store.Commands, key string, fields int) error {
	if _, err := s.Del(key); err != nil {
		return err
	}
	if _, err := s.HSet(key, "anchor", "", expiry.Never()); err != nil {
		return err
	}
	for first := 0; first < fields; first += 1000 {
		if _, err := s.HMSet(key, expiry.After(time.Millisecond), numbered("due", first, min(first+1000, fields))...); err != nil {
			return err
		}
	}
	if _, err := s.Expire(key, hour, expiry.Always); err != nil {
		return err
	}
	_, err := s.HDel(key, "anchor")
	time.Sleep(5 * time.Millisecond)
	return err
}
