// Command remote measures what the calls of store/remote cost a server, beside
// the plain command that does nearly the same.
//
// It starts each server on a free loopback port, and takes the two in turn. CPU
// is the whole process's, by INFO, with the network's share. A second table has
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
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// target is the most server CPU that a call may take, over the plain command's.
const target = 2.0

type config struct {
	rounds, calls, clients, backlog int
	rows                            *regexp.Regexp
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "remote:", err)
		os.Exit(1)
	}
}

func run() (err error) {
	var cfg config
	flag.IntVar(&cfg.rounds, "rounds", 5, "measurements of each row")
	flag.IntVar(&cfg.calls, "calls", 5000, "calls in a measurement; a tenth as many of those on 100 fields")
	flag.IntVar(&cfg.clients, "clients", 16, "goroutines that call at once")
	flag.IntVar(&cfg.backlog, "backlog", 300_000, "expired fields in the hash of the second table")
	programs := flag.String("servers", "redis-server,valkey-server", "the `programs` to measure")
	rows := flag.String("rows", "", "measure only the calls that match this `pattern`")
	flag.Parse()
	if flag.NArg() > 0 || min(cfg.rounds, cfg.calls, cfg.clients, cfg.backlog) < 1 {
		return errors.New("it takes only flags, and their counts must be positive")
	}
	if cfg.rows, err = regexp.Compile(*rows); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	for program := range strings.SplitSeq(*programs, ",") {
		if err := report(ctx, cfg, program, os.Stdout); err != nil {
			return fmt.Errorf("%s: %w", program, err)
		}
	}
	return nil
}

func report(ctx context.Context, cfg config, program string, out io.Writer) error {
	srv, err := start(ctx, program, cfg.clients)
	if err != nil {
		return err
	}
	defer srv.stop()
	fmt.Fprintf(out, "%s, %d clients; microseconds a call, as medians of %d rounds.\n\n", program, cfg.clients, cfg.rounds)
	if err := compareCalls(ctx, cfg, srv, out); err != nil {
		return err
	}
	return timeBacklog(ctx, cfg, srv, out)
}

func compareCalls(ctx context.Context, cfg config, srv *server, out io.Writer) error {
	fmt.Fprint(out, "| Call | Plain | Server CPU | Plain's | Ratio | Target | Inside the command | Plain's |\n|---|---|--:|--:|--:|---|--:|--:|\n")
	for _, r := range rows {
		if !cfg.rows.MatchString(r.name) {
			continue
		}
		sides := [2]func(i int) error{
			func(i int) error { return r.call(srv.store, r.key(i)) },
			func(i int) error { return srv.do(ctx, r.plain(r.key(i))...) },
		}
		var cpu, inside [2][]float64
		var ratios []float64
		for round := range cfg.rounds {
			for _, side := range []int{round % 2, 1 - round%2} { // each goes first in turn
				spent, err := measure(ctx, cfg, srv, r, sides[side])
				if err != nil {
					return fmt.Errorf("%s: %w", r.name, err)
				}
				cpu[side], inside[side] = append(cpu[side], spent.cpu), append(inside[side], spent.inside)
			}
			ratios = append(ratios, cpu[0][round]/cpu[1][round])
		}
		verdict := "met"
		if r.untargeted {
			verdict = "none"
		} else if median(ratios) > target {
			verdict = "missed"
		}
		fmt.Fprintf(out, "| %s | %s | %.1f | %.1f | %.2f | %s | %.1f | %.1f |\n", r.name, r.plain("")[0],
			median(cpu[0]), median(cpu[1]), median(ratios), verdict, median(inside[0]), median(inside[1]))
	}
	return nil
}

// measure returns what one call costs. Each call has a key of its own, as the
// row prepares it, so that a deletion always finds something to delete.
func measure(ctx context.Context, cfg config, srv *server, r row, call func(i int) error) (usage, error) {
	calls := cfg.calls
	if r.bulky {
		calls = max(calls/10, 1)
	}
	pipe := srv.client.Pipeline()
	pipe.FlushAll(ctx)
	for i := 0; i <= calls && r.prepare != nil; i++ {
		pipe.Do(ctx, r.prepare(r.key(i))...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return usage{}, err
	}
	if err := call(calls); err != nil { // loads the script
		return usage{}, err
	}
	spent, err := srv.spend(ctx, func() error {
		var clients errgroup.Group
		for first := range cfg.clients {
			clients.Go(func() (err error) {
				for i := first; i < calls && err == nil; i += cfg.clients {
					err = call(i)
				}
				return err
			})
		}
		return clients.Wait()
	})
	return usage{spent.cpu / float64(calls), spent.inside / float64(calls)}, err
}

func timeBacklog(ctx context.Context, cfg config, srv *server, out io.Writer) error {
	fmt.Fprintf(out, "\n| First call on a hash with %d expired fields | Inside the command |\n|---|--:|\n", cfg.backlog)
	const key = "backlog"
	if err := srv.do(ctx, "debug", "set-active-expire", 0); err != nil {
		return err
	}
	for _, r := range rows {
		if !r.onBacklog || !cfg.rows.MatchString(r.name) {
			continue
		}
		if err := fillBacklog(srv.store, key, cfg.backlog); err != nil {
			return err
		}
		spent, err := srv.spend(ctx, func() error { return r.call(srv.store, key) })
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		fmt.Fprintf(out, "| %s | %.0f |\n", r.name, spent.inside)
	}
	fmt.Fprintln(out)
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

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
