package main

import (
	"strings"
	"sync"

	"github.com/wilt/wilt/store"
)

const poolSize = 8

// relay starts the handlers that back pressure could deadlock: one hands events to
// a pool that writes to this store, and one writes to the next store, in a ring.
// stop returns once they have made their last write.
func (s *soak) relay(next *soak) (stop func()) {
	jobs := make(chan store.Event)
	var pool sync.WaitGroup
	for range poolSize {
		pool.Go(func() {
			for e := range jobs {
				s.echo(e)
			}
		})
	}
	stopFeeding := s.owner.Subscribe(store.Expired|store.Deleted, func(e store.Event) { jobs <- e })
	stopPassing := s.owner.Subscribe(store.Replaced|store.Rescheduled, next.echo)
	return func() {
		stopPassing()
		stopFeeding()
		close(jobs)
		pool.Wait()
	}
}

// echo answers an event with a write, unless that could be an echo of an echo.
func (s *soak) echo(e store.Event) {
	if strings.HasPrefix(e.Key, sidePrefix) {
		return
	}
	if err := s.unlessRefused(s.wrap(s.store).Set(sideKey("echo", 256), e.Key, s.newExpiry())); err != nil {
		s.ledger.mu.Lock()
		defer s.ledger.mu.Unlock()
		s.ledger.fail("a write for a handler failed: %w", err)
	}
}
