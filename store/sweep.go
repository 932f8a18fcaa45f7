package store

import (
	"log/slog"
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
	// longestSleep bounds how many milliseconds late the sweeper notices that the
	// clock has jumped, and retrySlow that a slow transaction has ended.
	longestSleep = 100
	retrySlow    = 10
)

// Sweep removes all that is due, and returns how many fields and keys it
// removed because their own deadline had passed. It returns once the
// subscribers have handled every event so far, unless a handler or a loader, of
// this store or another, calls it. A closed store gives 0. So does a call inside
// one of the store's own transactions, which is logged with slog.
//
// No reply depends on it. It is for [Options.ManualSweep], and for tests that
// move a mock clock and then look at events.
func (s *Store) Sweep() int {
	if s.env.InTransaction() {
		slog.Error("wilt: Sweep did nothing", "err", errReentered)
		return 0
	}
	removed, _ := s.sweep(s.env.Clock(), func(sh *shard.Shard) bool { sh.Lock(); return true })
	s.hub.Flush()
	return removed
}

// sweep removes what is due in the shards that lock obtains, and returns the others.
func (s *Store) sweep(now deadline.Time, lock func(*shard.Shard) bool) (removed int, passed shard.Set) {
	for slice := 0; ; {
		sh, due := s.env.Earliest(^passed)
		if due > now {
			return removed, passed
		}
		cutoff := now
		if slice < orderedSlices {
			cutoff = due
		}
		// Finding the earliest shard costs as much as a slice, so stay a while.
		for stay := 0; stay < 32 && sh.Due() <= cutoff; stay++ {
			if s.hub.AwaitSweeper(); !lock(sh) {
				passed |= sh.Bit()
				break
			}
			removed += sh.Sweep(cutoff)
			sh.Unlock()
			sh.GiveWay()
			slice++
		}
		now = min(now, s.env.Clock())
	}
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
	// A real timer: those of a mock clock sleep, drop ticks and can deadlock.
	timer := time.NewTimer(0)
	defer timer.Stop()
	var slow shard.Set // held by slow transactions, which must not delay the rest
	for s.lifetime.Err() == nil {
		// Until it knows what it waits for, any new deadline must wake it.
		w.awaited.Store(uint64(deadline.Never))
		timer.Stop()
		if _, due := s.env.Earliest(^slow); due != deadline.Never || slow != 0 {
			now := s.env.Clock()
			if due <= now {
				w.awaited.Store(0)
				_, slow = s.sweep(now, (*shard.Shard).LockUnlessSlow)
				continue
			}
			w.awaited.Store(uint64(due))
			longest := deadline.Time(1 << 40)
			if slow != 0 {
				longest = retrySlow
			} else if canJump {
				longest = longestSleep
			}
			timer.Reset(time.Duration(min(due-now, longest)) * time.Millisecond)
		}
		select {
		case <-timer.C:
		case <-w.wake:
		case <-s.lifetime.Done():
		}
		slow = 0
	}
}
