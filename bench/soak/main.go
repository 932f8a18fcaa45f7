// Soak runs mixed load on three capped stores at once, one for each eviction
// policy, with short TTLs, transactions, a subscriber and snapshots. It stops
// with status 1 at the first of these:
//
//   - a value read at or after its deadline, or one that was not written;
//   - a live value missing, unless an event says that it was evicted;
//   - a value whose end is told twice, never, early or with the wrong cause;
//   - counts of events that differ from Stats;
//   - half a transaction, or an undone one, seen by a reader or in a snapshot;
//   - a store far above its cap, or a heap that grows.
//
// Usage:
//
//	go -C bench run ./soak -duration 10m
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/store"
)

type config struct {
	duration time.Duration
	maxTTL   time.Duration
	maxBytes int64
	workers  int
	// wrap stands between the workers and the store, so that a test can add faults.
	wrap func(store.Commands) store.Commands
}

func main() {
	c := config{wrap: func(s store.Commands) store.Commands { return s }}
	flag.DurationVar(&c.duration, "duration", time.Minute, "how long to apply load")
	flag.DurationVar(&c.maxTTL, "max-ttl", time.Second, "the longest TTL")
	flag.Int64Var(&c.maxBytes, "max-bytes", 768<<10, "each store's cap")
	flag.IntVar(&c.workers, "workers", 3, "writing goroutines for each store")
	flag.Parse()
	if flag.NArg() > 0 || c.duration < time.Second || c.maxTTL < time.Millisecond || c.maxBytes < 1 || c.workers < 1 {
		fmt.Fprintln(os.Stderr, "soak: takes only flags: a -duration of 1s or more, a -max-ttl of 1ms or more, and positive counts")
		os.Exit(2)
	}
	if err := run(c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "soak: FAILED:", err)
		os.Exit(1)
	}
}

func run(c config, out io.Writer) error {
	var soaks []*soak
	for _, p := range policies {
		s, err := newSoak(c, p)
		if err != nil {
			return err
		}
		defer s.store.Close()
		soaks = append(soaks, s)
	}

	ctx, cancel := context.WithTimeout(context.Background(), c.duration)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range soaks {
		group.Go(func() error { return s.blame(s.run(ctx)) })
	}
	group.Go(func() error { return watchHeap(ctx, c.duration, soaks, out) })
	if err := group.Wait(); err != nil {
		return err
	}

	time.Sleep(c.maxTTL + time.Millisecond)
	var failures []error
	for _, s := range soaks {
		failures = append(failures, s.blame(s.finish()))
		fmt.Fprintln(out, s)
	}
	if err := errors.Join(failures...); err != nil {
		return err
	}
	_, err := fmt.Fprintln(out, "ok")
	return err
}
