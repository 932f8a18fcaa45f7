// Soak runs mixed load on five capped stores at once: one for each eviction
// policy, and a durable one. Each has hundreds of workers with short TTLs, and
// beside them quick and slow transactions, scans that delete, watches, slow
// loaders, large values, snapshots, and transactions of thousands of steps. Its
// handlers write through a pool and to the next store, wait for a writer,
// and get stuck. It stops with status 1 at the first of these:
//
//   - a value read at or after its deadline, or one that was not written;
//   - a live value missing, unless an event says that it was evicted;
//   - a value whose end is told twice, never, early or with the wrong cause;
//   - counts of events that differ from Stats;
//   - half a transaction, or an undone one, seen by a reader or in a snapshot;
//   - a mirror, made from events alone, that differs from the store;
//   - an entry that a scan misses, or a change that a watch misses;
//   - a refused write or transaction that changed something;
//   - a stuck handler's queue that passes its bound, or loses an event;
//   - a store further above its cap than MaxBytes allows;
//   - a heap that grows, or that passes -max-heap;
//   - a store whose calls or events stop, for which it prints the goroutines' stacks.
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
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/store"
)

type config struct {
	duration time.Duration
	maxTTL   time.Duration
	patience time.Duration
	maxBytes int64
	maxHeap  uint64
	workers  int
	// wrap stands between the workers and the store, so that a test can add faults.
	wrap func(store.Commands) store.Commands
}

func main() {
	c := config{wrap: func(s store.Commands) store.Commands { return s }}
	flag.DurationVar(&c.duration, "duration", time.Minute, "how long to apply load")
	flag.DurationVar(&c.maxTTL, "max-ttl", time.Second, "the longest TTL")
	flag.DurationVar(&c.patience, "patience", 15*time.Second, "how long, beyond -max-ttl, a store's calls or events may stop")
	flag.Int64Var(&c.maxBytes, "max-bytes", 768<<10, "each store's cap")
	flag.Uint64Var(&c.maxHeap, "max-heap", 256<<20, "the most bytes of live heap that the whole process may have")
	flag.IntVar(&c.workers, "workers", 200, "writing goroutines for each store")
	flag.Parse()
	if flag.NArg() > 0 || min(c.duration, c.patience) < time.Second || c.maxTTL < time.Millisecond || c.maxBytes < 1 || c.workers < 1 {
		fmt.Fprintln(os.Stderr, "soak: takes only flags: a -duration and -patience of 1s or more, a -max-ttl of 1ms or more, and positive counts")
		os.Exit(2)
	}
	if err := run(c, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "soak: FAILED:", err)
		os.Exit(1)
	}
}

func run(c config, out io.Writer) error {
	dir, err := os.MkdirTemp("", "wilt-soak")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	onDisk, err := newSoak(c, store.EvictLRU, dir)
	if err != nil {
		return err
	}
	var soaks []*soak
	for _, p := range policies {
		s, err := newSoak(c, p, "")
		if err != nil {
			return errors.Join(err, onDisk.owner.Close())
		}
		soaks = append(soaks, s)
	}
	soaks = append(soaks, onDisk)

	// The last checks and Close are supervised too, since they can hang as well.
	err = supervise(c.patience+c.maxTTL, progress(soaks), func() error {
		return errors.Join(exercise(c, soaks, out), each(soaks, func(s *soak) error { return s.owner.Close() }))
	})
	if err == nil {
		_, err = fmt.Fprintln(out, "ok")
	}
	return err
}

// progress returns the counters that must keep moving.
func progress(soaks []*soak) map[string]*atomic.Int64 {
	counters := map[string]*atomic.Int64{}
	for _, s := range soaks {
		counters[s.name+": calls"], counters[s.name+": events"] = &s.calls, &s.mirror.events
	}
	return counters
}

func exercise(c config, soaks []*soak, out io.Writer) error {
	var stops []func()
	for i, s := range soaks {
		stops = append(stops, s.relay(soaks[(i+1)%len(soaks)]))
	}
	ctx, cancel := context.WithTimeout(context.Background(), c.duration)
	defer cancel()
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range soaks {
		group.Go(func() error { return s.blame(s.run(ctx)) })
	}
	group.Go(func() error { return watchHeap(ctx, c.duration, soaks, out) })
	group.Go(func() error { return capHeap(ctx, c.maxHeap, out) })
	err := group.Wait()
	for _, stop := range stops {
		stop()
	}
	if err != nil {
		return err
	}
	if err := each(soaks, (*soak).checkMirror); err != nil {
		return err
	}

	time.Sleep(c.maxTTL + time.Millisecond)
	return each(soaks, func(s *soak) error {
		defer fmt.Fprintln(out, s)
		return s.finish()
	})
}

func each(soaks []*soak, do func(*soak) error) error {
	var failures []error
	for _, s := range soaks {
		failures = append(failures, s.blame(do(s)))
	}
	return errors.Join(failures...)
}
