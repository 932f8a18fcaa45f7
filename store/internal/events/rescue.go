package events

import "time"

const (
	// firstPatience is how long a handler may stand still while writers wait.
	firstPatience = 100 * time.Millisecond
	// smallestStep lets a cycle move on even if the limit is tiny.
	smallestStep = 1024
)

// rescue ends deadlocks by Parks's rule for bounded queues. When writers have
// waited for a handler that stood still for all of its patience, the bound is
// raised to a step above the backlog. Then:
//
//   - If the handler moves at once, it was waiting for a writer. The next step is
//     twice as large, so a cycle gets the room that it needs in a few raises.
//   - If not, it is stuck or slow, and the patience doubles. A stuck handler so
//     costs a step for each doubling of its time, and a slow one soon nothing.
//
// The bound follows the backlog down, and all is forgotten at half the limit.
// Everything here is guarded by hub.mu.
type rescue struct {
	extra    int64 // of the bound, over the limit
	step     int64
	patience time.Duration // zero until writers have waited
	timer    *time.Timer   // nil unless a look is pending
}

// watchLaggards starts timing the handlers that a writer is about to wait for.
func (h *Hub) watchLaggards() {
	for _, s := range h.subscribers {
		if s.rescue.timer != nil || !s.isBehind() {
			continue
		}
		if s.rescue.patience == 0 {
			s.rescue.patience, s.rescue.step = firstPatience, max(h.limit, smallestStep)
		}
		s.lookAfter(s.rescue.patience, s.raiseIfStill)
	}
}

// lookAfter tells decide, after d, whether the handler has moved meanwhile.
func (s *subscriber) lookAfter(d time.Duration, decide func(moved bool)) {
	begun := s.begun.Load()
	var timer *time.Timer
	timer = time.AfterFunc(d, func() {
		s.hub.mu.Lock()
		defer s.hub.mu.Unlock()
		if s.rescue.timer == timer {
			s.rescue.timer = nil
			decide(s.begun.Load() != begun)
			s.hub.caughtUp.Broadcast() // those who must wait on start the next look
		}
	})
	s.rescue.timer = timer
}

func (s *subscriber) raiseIfStill(moved bool) {
	if r := &s.rescue; !moved && s.isBehind() {
		r.extra = s.backlog() + r.step - s.hub.limit
		s.hub.review()
		s.lookAfter(r.patience/8, s.learn)
	}
}

func (s *subscriber) learn(helped bool) {
	if r := &s.rescue; helped {
		// A slow handler can move just then by chance, but not at every patience.
		r.step, r.patience = 2*r.step, r.patience+r.patience/8
	} else {
		r.step, r.patience = max(s.hub.limit, smallestStep), 2*r.patience
	}
}

// relax follows the shrinking of the backlog.
func (s *subscriber) relax() {
	r := &s.rescue
	r.extra = min(r.extra, max(s.backlog()+r.step-s.hub.limit, 0))
	if s.backlog() <= s.hub.limit/2 {
		r.reset()
	}
}

func (r *rescue) reset() {
	if r.timer != nil {
		r.timer.Stop()
	}
	*r = rescue{}
}
