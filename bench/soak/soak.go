package main

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

// eventBuffer is small, so that the subscriber often holds the store back.
const eventBuffer = 1024

var policies = []store.Eviction{store.EvictNone, store.EvictLRU, store.EvictSoonest, store.EvictCold}

// owner is the calls that a durable store has its own versions of.
type owner interface {
	Subscribe(causes store.Cause, fn func(store.Event)) (stop func())
	Sweep() int
	Close() error
}

// soak is the load on one store.
type soak struct {
	config
	name     string
	eviction store.Eviction
	owner    owner
	store    *store.Store
	ledger   *ledger
	mirror   *mirror
	gate     sync.RWMutex // shared by every step, and taken to stop them

	calls, transactions, snapshots atomic.Int64
	full, backlogged               atomic.Int64 // refused writes
	long, untied, filled           atomic.Int64 // transactions, dependent handlers and stuck ones' queues
}

// newSoak makes a store that is durable in dir or, if that is "", in memory.
func newSoak(c config, eviction store.Eviction, dir string) (*soak, error) {
	s := &soak{
		config: c, name: eviction.String(), eviction: eviction,
		ledger: newLedger(eviction != store.EvictNone), mirror: &mirror{held: contents{}},
	}
	options := store.Options{MaxBytes: c.maxBytes, Eviction: eviction, EventBuffer: eventBuffer}
	if dir == "" {
		memory, err := store.New(options)
		if err != nil {
			return nil, err
		}
		s.store, s.owner = memory, memory
	} else {
		disk, err := durable.Open(dir, durable.Options{Store: options})
		if err != nil {
			return nil, err
		}
		s.store, s.owner, s.name = disk.Store, disk, "durable"
	}
	s.owner.Subscribe(store.Expired|store.Evicted|store.Deleted|store.Replaced, s.ledger.tell)
	s.owner.Subscribe(everyCause, s.mirror.tell)
	return s, nil
}

func (s *soak) run(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(pause time.Duration, step func() error) error {
		for ctx.Err() == nil {
			s.gate.RLock()
			err := step()
			s.gate.RUnlock()
			if err != nil {
				return err
			}
			time.Sleep(pause)
			if rand.IntN(16) == 0 {
				runtime.Gosched() // or a round of all the workers would outlast every TTL
			}
		}
		return nil
	}
	for id := range s.workers {
		group.Go(func() error {
			w := newWorker(s, id)
			defer w.retireAll()
			return repeat(0, w.step)
		})
	}
	for id := range s.visitors() {
		group.Go(func() error { return repeat(slowness, visitor{s, s.store, id}.step) })
	}
	group.Go(func() error { return repeat(20*slowness, func() error { return s.writeTwins(slowness) }) })
	group.Go(func() error { return repeat(s.maxTTL/2, s.anyLongTransaction) })
	group.Go(func() error { return repeat(2*s.maxTTL, s.stuckHandler) })
	group.Go(func() error { return repeat(2*s.maxTTL, s.dependentHandler) })
	group.Go(func() error { return repeat(s.maxTTL/10, s.checkSnapshot) })
	group.Go(func() error { return repeat(time.Millisecond, s.checkCap) })
	group.Go(func() error { return repeat(time.Millisecond, s.ledger.err) })
	group.Go(func() error { return repeat(time.Millisecond, s.mirror.err) })
	return group.Wait()
}

func (s *soak) visitors() int { return 1 + s.workers/16 }

func (s *soak) largeBytes() int64 { return s.maxBytes / largeValues }

// mostBytes is the bound that [store.Options] gives for MaxBytes: the cap, an eighth
// of it, one write, and what the running transactions have written.
func (s *soak) mostBytes() int64 {
	const (
		rounding     = 8 << 10 // of a large allocation; it also covers a batch under a small cap
		transactions = (2*twinPairs + watchedKeys + longFields) * 128
	)
	return s.maxBytes + s.maxBytes/8 + s.largeBytes() + rounding + transactions
}

func (s *soak) checkCap() error {
	if bytes := s.store.Stats().Bytes; bytes > s.mostBytes() {
		return fmt.Errorf("holds %d bytes under a cap of %d", bytes, s.maxBytes)
	}
	return nil
}

// checkMirror needs every writer to have stopped.
func (s *soak) checkMirror() error {
	s.owner.Sweep() // waits for the subscribers
	return s.mirror.compare(s.store)
}

// finish makes the checks that need every value to be past its deadline.
func (s *soak) finish() error {
	s.owner.Sweep()
	stats := s.store.Stats()
	return cmp.Or(s.ledger.audit(stats), s.mirror.audit(stats))
}

func (s *soak) blame(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", s.name, err)
	}
	return nil
}

func (s *soak) String() string {
	stats := s.store.Stats()
	return fmt.Sprintf("%-12s %d calls, %d events, %d transactions, %d long ones, %d snapshots; %d expired lazily, %d by the sweeper, %d evicted\n"+
		"%12s %d dependent handlers got past the buffer, %d stuck ones reached the bound; %d writes got ErrFull, %d ErrBacklog",
		s.name, s.calls.Load(), s.mirror.events.Load(), s.transactions.Load(), s.long.Load(), s.snapshots.Load(),
		stats.ExpiredLazily, stats.ExpiredBySweeper, stats.Evicted,
		"", s.untied.Load(), s.filled.Load(), s.full.Load(), s.backlogged.Load())
}
