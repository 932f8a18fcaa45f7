package events

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/internal/goroutine"
)

const (
	// firstPatience is how long a handler may stand still while writers wait.
	firstPatience = 100 * time.Millisecond
	// smallestStep lets a cycle move on even if the buffer is tiny.
	smallestStep = 1024
	// stallSeconds is how long a handler may take over one event before nobody waits for it.
	stallSeconds = 10
)

// flow is who waits for a handler. It is guarded by its subscription's mutex.
//
// A handler may be waiting for one of the writers, by way of a channel or a mutex. Nothing
// tells that from a slow handler, so flow ends such a deadlock by Parks's rule for bounded
// queues. When the handler has stood still for all of its patience, the writers are let go and
// given room for one more step. Then:
//
//   - If the handler moves at once, it was waiting for a writer. The next step is twice as
//     large, so a cycle gets the room that it needs in a few steps.
//   - If not, it is slow or stuck, and the patience doubles.
//
// The room follows the backlog down, and all is forgotten at half the buffer.
type flow struct {
	waiters  []*waiter    // by target
	wakeAt   atomic.Int64 // the first one's target
	lastTurn int64        // the latest target of a writer

	room     int64 // the backlog that makes no writer wait
	step     int64
	patience time.Duration
	timer    *time.Timer // nil unless a look at the handler is pending

	watching bool // a look for a stall is pending
}

type waiter struct {
	target   int64 // it waits until that much is handled
	isWriter bool
	wake     chan struct{}
}

func (s *Subscription) resetFlow() {
	f := &s.flow
	if f.timer != nil {
		f.timer.Stop()
	}
	f.room, f.step, f.patience, f.timer = s.hub.buffer, max(s.hub.buffer, smallestStep), firstPatience, nil
}

// Wait holds up a write that has added weight to a queue that is past its room. Its turn comes
// when the handler has got through that much, after what the writers before it are waiting
// for, or when the queue is short enough again.
func (s *Subscription) Wait(ctx context.Context, weight int64) {
	if goroutine.InAnyGroup() {
		return
	}
	s.mu.Lock()
	f := &s.flow
	turn := min(max(f.lastTurn, s.handled.Load())+weight, s.queued.Load()-f.room)
	f.lastTurn = max(f.lastTurn, turn)
	w := s.enlist(turn, true)
	s.watchWriters()
	s.mu.Unlock()
	s.sleep(ctx, w)
}

// awaitHandled waits until target is handled or the subscription stops, and reports false if
// ctx ended first.
func (s *Subscription) awaitHandled(ctx context.Context, target int64) bool {
	s.mu.Lock()
	w := s.enlist(target, false)
	s.mu.Unlock()
	return s.sleep(ctx, w)
}

func (s *Subscription) enlist(target int64, isWriter bool) *waiter {
	f, w := &s.flow, &waiter{target, isWriter, make(chan struct{})}
	at, _ := slices.BinarySearchFunc(f.waiters, target+1, func(w *waiter, target int64) int { return cmp.Compare(w.target, target) })
	f.waiters = slices.Insert(f.waiters, at, w)
	s.wakeDue()
	return w
}

func (s *Subscription) sleep(ctx context.Context, w *waiter) (woken bool) {
	select {
	case <-w.wake:
		return true
	case <-ctx.Done():
		s.mu.Lock()
		defer s.mu.Unlock()
		s.release(func(other *waiter) bool { return other == w })
		return false
	}
}

// wakeDue wakes those whose target is reached. The handler reads wakeAt after it has counted an
// event, and this reads the count after it has set wakeAt, so one of the two sees the other.
func (s *Subscription) wakeDue() {
	f := &s.flow
	for ; len(f.waiters) > 0; f.waiters = f.waiters[1:] {
		first := f.waiters[0]
		if f.wakeAt.Store(first.target); s.handled.Load() < first.target && !s.stopping {
			return
		}
		close(first.wake)
	}
	f.wakeAt.Store(math.MaxInt64)
}

// release wakes some waiters before their time.
func (s *Subscription) release(chosen func(*waiter) bool) {
	s.flow.waiters = slices.DeleteFunc(s.flow.waiters, func(w *waiter) bool {
		if chosen(w) {
			close(w.wake)
			return true
		}
		return false
	})
	s.wakeDue()
}

// progress follows the shrinking of the backlog.
func (s *Subscription) progress() {
	f := &s.flow
	if backlog := s.backlog(); backlog <= s.hub.buffer/2 {
		s.resetFlow()
		s.release(isWriter)
	} else {
		f.room = max(min(f.room, backlog+f.step), s.hub.buffer)
		s.wakeDue()
	}
	s.watchForStall()
}

func isWriter(w *waiter) bool { return w.isWriter }

// grow lets the writers go, and those after them until the backlog is past room.
func (s *Subscription) grow(room int64) {
	s.flow.room, s.flow.lastTurn = room, 0
	s.release(isWriter)
}

// watchWriters times the handler for as long as writers wait for it.
func (s *Subscription) watchWriters() {
	f := &s.flow
	if f.timer != nil || !slices.ContainsFunc(f.waiters, isWriter) {
		return
	}
	s.lookAfter(f.patience, func(moved bool) {
		if moved {
			return
		}
		s.grow(max(f.room, s.backlog()+f.step))
		s.lookAfter(f.patience/8, func(helped bool) {
			if helped { // A slow handler can move just then by chance, but not at every patience.
				f.step, f.patience = 2*f.step, f.patience+f.patience/8
			} else {
				f.step, f.patience = max(s.hub.buffer, smallestStep), min(2*f.patience, stallSeconds*time.Second)
			}
		})
	})
}

// lookAfter tells decide, after d, whether the handler has moved meanwhile.
func (s *Subscription) lookAfter(d time.Duration, decide func(moved bool)) {
	before := s.handled.Load()
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.flow.timer == timer {
			s.flow.timer = nil
			decide(s.handled.Load() != before)
			s.watchWriters()
		}
	})
	s.flow.timer = timer
}

// watchForStall looks at a busy handler once a second. One that has stalled is logged, and
// holds up no writer until it moves again.
func (s *Subscription) watchForStall() {
	if s.flow.watching || s.backlog() == 0 {
		return
	}
	s.flow.watching = true
	before, still := s.handled.Load(), 0
	var look func()
	look = func() {
		s.mu.Lock()
		if still++; s.handled.Load() != before {
			before, still = s.handled.Load(), 0
		}
		stalled, bytes := still == stallSeconds, s.size.bytes
		if s.flow.watching = s.backlog() > 0 && !stalled; s.flow.watching {
			time.AfterFunc(time.Second, look)
		} else if stalled {
			s.grow(math.MaxInt64)
			s.enlist(before+1, false) // so that its next step is noticed at once
		}
		if s.mu.Unlock(); stalled {
			slog.Error("wilt: an event handler has stalled", "seconds", stallSeconds, "prefix", s.prefix, "backlog_bytes", bytes)
		}
	}
	time.AfterFunc(time.Second, look)
}
