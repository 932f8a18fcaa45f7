package events

import (
	"log/slog"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
)

// chunkSize is how many changes are handled between visits to the hub's lock.
const chunkSize = 256

// subscriber is one handler with its queue and its goroutine.
type subscriber struct {
	hub       *Hub
	handle    func(Change)
	abandoned atomic.Bool // the rest of the queue is not to be handled
	ended     chan struct{}

	// Owned by the goroutine.
	chunk []Change
	next  int

	// Guarded by hub.mu.
	causes          Cause // none once it is finishing
	finishing       bool
	work            sync.Cond
	queue           [][]Change
	spare           []Change
	queued, handled int64
}

func (s *subscriber) backlog() int64 { return s.queued - s.handled }

func (s *subscriber) isCrowded() bool { return s.backlog() > s.hub.limit }

func (s *subscriber) enqueue(change Change) {
	if len(s.queue) == 0 || len(s.queue[len(s.queue)-1]) == chunkSize {
		if s.spare == nil && len(s.queue) > 0 { // it is behind, so this chunk will fill too
			s.spare = make([]Change, 0, chunkSize)
		}
		s.queue = append(s.queue, s.spare)
		s.spare = nil
	}
	last := &s.queue[len(s.queue)-1]
	*last = append(*last, change)
	s.queued++
}

// finish needs hub.mu.
func (s *subscriber) finish() {
	s.causes, s.finishing = 0, true
	s.hub.refreshCauses()
	s.work.Signal()
}

func (s *subscriber) stop() {
	inHandler := s.hub.handlers.Inside()
	if inHandler {
		s.abandoned.Store(true)
	}
	s.hub.mu.Lock()
	s.finish()
	s.hub.mu.Unlock()
	if !inHandler {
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
		// undone, so both go on from the next change on a new goroutine.
		s.hub.Panics.Add(1)
		slog.Error("wilt: an event handler did not return", "panic", recover(), "stack", string(debug.Stack()))
		s.hub.handlers.Go(s.run)
	}()
	for s.next < len(s.chunk) || s.takeChunk() {
		s.next++
		if !s.abandoned.Load() {
			s.handle(s.chunk[s.next-1])
		}
	}
	returned = true
	close(s.ended)
}

// takeChunk waits for more changes, and reports false when there will be none.
func (s *subscriber) takeChunk() bool {
	h := s.hub
	clear(s.chunk)
	h.mu.Lock()
	defer h.mu.Unlock()
	s.handled += int64(len(s.chunk))
	s.spare, s.chunk, s.next = s.chunk[:0], nil, 0
	h.relieve()
	for len(s.queue) == 0 && !s.finishing {
		s.work.Wait()
	}
	if len(s.queue) == 0 {
		h.subscribers = slices.DeleteFunc(h.subscribers, func(other *subscriber) bool { return other == s })
		return false
	}
	s.chunk, s.queue[0] = s.queue[0], nil
	s.queue = s.queue[1:]
	return true
}
