package events

import (
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/goroutine"
)

// chunkWeight is about how much is handled between visits to the hub's lock.
const chunkWeight = 256

type chunk struct {
	events []Event
	weight int64
}

// subscriber is one handler with its queue and its goroutine.
type subscriber struct {
	hub       *Hub
	handle    func(Event)
	unobserve func()
	abandoned atomic.Bool  // the rest of the queue is not to be handled
	begun     atomic.Int64 // calls of handle
	ended     chan struct{}

	// Owned by the goroutine.
	current chunk
	next    int

	// Guarded by hub.mu.
	causes          change.Cause // none once it is finishing
	finishing       bool
	work            sync.Cond
	queue           []chunk
	spare           []Event
	queued, handled int64 // weights
	rescue          rescue
}

func (s *subscriber) backlog() int64 { return s.queued - s.handled }

func (s *subscriber) isBehind() bool {
	return !s.hub.drop && !s.finishing && s.backlog() > s.hub.limit+s.rescue.extra
}

// observe is the subscriber's change.Observer.
func (s *subscriber) observe(batch []change.Record) {
	s.hub.mu.Lock()
	defer s.hub.mu.Unlock()
	for i := range batch {
		s.translate(&batch[i])
	}
	s.work.Signal()
	if s.isBehind() {
		s.hub.review()
	}
}

// enqueue needs hub.mu.
func (s *subscriber) enqueue(e Event) {
	if s.hub.drop && s.backlog() >= s.hub.limit {
		s.hub.Dropped.Add(1)
		return
	}
	if waiting := len(s.queue); waiting == 0 || s.queue[waiting-1].weight >= chunkWeight {
		if s.spare == nil && waiting > 0 { // this chunk will fill as the last one did
			s.spare = make([]Event, 0, len(s.queue[waiting-1].events))
		}
		s.queue, s.spare = append(s.queue, chunk{events: s.spare}), nil
	}
	e.ownNames()
	last, weight := &s.queue[len(s.queue)-1], e.weight()
	last.events = append(last.events, e)
	last.weight += weight
	s.queued += weight
}

// finish needs hub.mu.
func (s *subscriber) finish() {
	s.causes, s.finishing = 0, true
	s.unobserve()
	s.rescue.reset()
	s.hub.review()
	s.hub.progress.Broadcast()
	s.work.Signal()
}

func (s *subscriber) stop(mayWait bool) {
	if s.hub.handlers.Inside() {
		s.abandoned.Store(true)
	}
	s.hub.mu.Lock()
	s.finish()
	s.hub.mu.Unlock()
	if mayWait && !goroutine.InAnyGroup() {
		<-s.ended
	}
}

func (s *subscriber) run() {
	returned := false
	defer func() {
		if returned {
			return
		}
		// The handler panicked or called runtime.Goexit. Only the first can be
		// undone, so both go on from the next event on a new goroutine.
		s.hub.Panics.Add(1)
		slog.Error("wilt: an event handler did not return", "panic", recover(), "stack", string(debug.Stack()))
		s.hub.handlers.Go(s.run)
	}()
	for s.next < len(s.current.events) || s.takeChunk() {
		s.next++
		s.begun.Add(1)
		if !s.abandoned.Load() {
			s.handle(s.current.events[s.next-1])
		}
	}
	returned = true
	close(s.ended)
}

// takeChunk waits for more events, and reports false when there will be none.
func (s *subscriber) takeChunk() bool {
	h := s.hub
	clear(s.current.events)
	h.mu.Lock()
	defer h.mu.Unlock()
	s.handled += s.current.weight
	s.spare, s.current, s.next = s.current.events[:0], chunk{}, 0
	s.relax()
	h.review()
	h.progress.Broadcast()
	for len(s.queue) == 0 && !s.finishing {
		s.work.Wait()
	}
	if len(s.queue) == 0 {
		h.subscribers = slices.DeleteFunc(h.subscribers, func(other *subscriber) bool { return other == s })
		return false
	}
	s.current, s.queue[0] = s.queue[0], chunk{}
	s.queue = s.queue[1:]
	return true
}
