package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

const (
	// orderedSlices is for how many slices a sweep keeps strict deadline order.
	// That visits a page once per deadline, so a longer sweep goes on a page at a
	// time, in order of each page's earliest.
	orderedSlices = 2048
	// longestSleep bounds how late the sweeper notices that the clock has jumped.
	longestSleep = 100 * time.Millisecond
)

// Sweep removes all that is due, and returns how many fields and keys it
// removed because their own deadline had passed. It returns once the
// subscribers have handled every event so far, unless a handler or a loader
// calls it. A closed store gives 0.
//
// No reply depends on it. It is for [Options.ManualSweep], and for tests that
// move a mock clock and then look at events.
func (s *Store) Sweep() int {
	removed := s.sweep(s.env.Clock())
	s.env.Hub.Flush()
	return removed
}

func (s *Store) sweep(now deadline.Time) (removed int) {
	for slice := 0; ; {
		sh, due := s.earliest()
		if due > now {
			return removed
		}
		cutoff := now
		if slice < orderedSlices {
			cutoff = due
		}
		// Finding the earliest shard costs as much as a slice, so stay a while.
		for stay := 0; stay < 32 && sh.Due() <= cutoff; stay++ {
			s.env.Hub.AwaitSweeper()
			removed += sh.Sweep(cutoff)
			slice++
		}
		now = min(now, s.env.Clock())
	}
}

// earliest returns the shard that is due first.
func (s *Store) earliest() (*shard.Shard, deadline.Time) { return earliestOf(s.shards) }

func earliestOf(shards []shard.Shard) (first *shard.Shard, due deadline.Time) {
	due = deadline.Never
	for i := range shards {
		if next := shards[i].Due(); next < due {
			first, due = &shards[i], next
		}
	}
	return first, due
}

// sweeper is the goroutine that removes what no call comes upon.
type sweeper struct {
	running sync.WaitGroup
	wake    chan struct{}
	// awaited is the deadline that it sleeps for, or zero if it is awake.
	awaited atomic.Uint64
}

func (w *sweeper) start(s *Store) {
	w.wake = make(chan struct{}, 1)
	// A bubble's clock cannot jump, and a test may sleep for years in it.
	canJump := s.options.Clock != nil || !inBubble()
	w.running.Go(func() { w.run(s, canJump) })
}

// wakeFor makes sure that the sweeper does not sleep through due.
func (w *sweeper) wakeFor(due deadline.Time) {
	if uint64(due) < w.awaited.Load() {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

func (w *sweeper) run(s *Store, canJump bool) {
	longest := deadline.Time(longestSleep.Milliseconds())
	if !canJump {
		longest = 1 << 40
	}
	// A real timer: those of a mock clock sleep, drop ticks and can deadlock.
	timer := time.NewTimer(0)
	defer timer.Stop()
	for s.lifetime.Err() == nil {
		// Until it knows what it waits for, any new deadline must wake it.
		w.awaited.Store(uint64(deadline.Never))
		timer.Stop()
		if _, due := s.earliest(); due != deadline.Never {
			now := s.env.Clock()
			if due <= now {
				w.awaited.Store(0)
				s.sweep(now)
				continue
			}
			w.awaited.Store(uint64(due))
			timer.Reset(time.Duration(min(due-now, longest)) * time.Millisecond)
		}
		select {
		case <-timer.C:
		case <-w.wake:
		case <-s.lifetime.Done():
		}
	}
}
