package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/store"
)

// eventBuffer is small, so that the subscriber often holds the store back.
const eventBuffer = 1024

var policies = []store.Eviction{store.EvictNone, store.EvictLRU, store.EvictSoonest}

// soak is the load on one store.
type soak struct {
	config
	eviction store.Eviction
	store    *store.Store
	ledger   *ledger
	gate     sync.RWMutex // shared by every step, and taken to stop them

	calls, refused, transactions, snapshots atomic.Int64
}

func newSoak(c config, eviction store.Eviction) (*soak, error) {
	s, err := store.New(store.Options{MaxBytes: c.maxBytes, Eviction: eviction, EventBuffer: eventBuffer})
	if err != nil {
		return nil, err
	}
	l := newLedger(eviction != store.EvictNone)
	s.Subscribe(store.Expired|store.Evicted|store.Deleted|store.Replaced, l.tell)
	return &soak{config: c, eviction: eviction, store: s, ledger: l}, nil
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
	group.Go(func() error { return repeat(s.maxTTL/10, s.checkSnapshot) })
	group.Go(func() error { return repeat(time.Millisecond, s.checkCap) })
	group.Go(func() error { return repeat(time.Millisecond, s.ledger.err) })
	return group.Wait()
}

func (s *soak) checkCap() error {
	if bytes := s.store.Stats().Bytes; bytes > s.maxBytes+s.maxBytes/4 {
		return fmt.Errorf("holds %d bytes under a cap of %d", bytes, s.maxBytes)
	}
	return nil
}

// finish makes the checks that need every value to be past its deadline.
func (s *soak) finish() error {
	s.store.Sweep()
	return s.ledger.audit(s.store.Stats())
}

func (s *soak) blame(err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", s.eviction, err)
	}
	return nil
}

func (s *soak) String() string {
	stats := s.store.Stats()
	return fmt.Sprintf("%-12s %d calls, %d transactions, %d snapshots; %d expired lazily, %d by the sweeper, %d evicted, %d writes refused",
		s.eviction, s.calls.Load(), s.transactions.Load(), s.snapshots.Load(),
		stats.ExpiredLazily, stats.ExpiredBySweeper, stats.Evicted, s.refused.Load())
}
