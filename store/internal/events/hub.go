package events

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/goroutine"
)

// Hub queues changes for each subscriber. Publishing never blocks, because it
// happens under a shard's lock; those who make changes wait afterwards instead.
type Hub struct {
	Dropped atomic.Int64 // changes that found a queue full
	Panics  atomic.Int64 // handler calls that did not return

	limit  int64
	drop   bool
	causes atomic.Uint32 // what any subscriber wants

	crowded atomic.Bool  // some backlog is past the limit
	excused atomic.Int64 // writes that have not waited since it got there

	handlers *goroutine.Group

	mu          sync.Mutex
	progress    sync.Cond // signalled when a backlog shrinks or a subscriber goes
	subscribers []*subscriber
	closed      bool
}

// NewHub returns a hub that holds each subscriber's backlog to limit, by making
// others wait or else by dropping changes. Handlers run in the given group, whose
// members are never made to wait.
func NewHub(limit int, drop bool, handlers *goroutine.Group) *Hub {
	h := &Hub{limit: int64(limit), drop: drop, handlers: handlers}
	h.progress.L = &h.mu
	return h
}

// Wants reports whether anyone listens for the cause.
func (h *Hub) Wants(cause Cause) bool { return Cause(h.causes.Load())&cause != 0 }

// Subscribe starts calling handle, and returns the function that ends that.
func (h *Hub) Subscribe(causes Cause, handle func(Change)) (stop func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return func() {}
	}
	s := &subscriber{hub: h, causes: causes, handle: handle, ended: make(chan struct{})}
	s.work.L = &h.mu
	h.subscribers = append(h.subscribers, s)
	h.refreshCauses()
	h.handlers.Go(s.run)
	return s.stop
}

// refreshCauses needs h.mu.
func (h *Hub) refreshCauses() {
	var causes Cause
	for _, s := range h.subscribers {
		causes |= s.causes
	}
	h.causes.Store(uint32(causes))
}

// Publish queues the changes, and reports whether the caller should call
// AwaitWriter once it holds no lock.
func (h *Hub) Publish(changes []Change) (crowded bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, s := range h.subscribers {
		before := s.queued
		for _, change := range changes {
			switch {
			case s.causes&change.Cause == 0:
			case h.drop && s.backlog() >= h.limit:
				h.Dropped.Add(1)
			default:
				s.enqueue(change)
			}
		}
		if s.queued > before {
			s.work.Signal()
			crowded = crowded || s.isCrowded()
		}
	}
	if crowded {
		h.crowded.Store(true)
	}
	return crowded
}

// Overdrawn reports whether a write that caused no change should call
// AwaitWriter all the same. Readers never wait, so they would move what such
// writes add to a crowded queue without end.
func (h *Hub) Overdrawn() bool { return h.crowded.Load() && h.excused.Add(1) > h.limit }

// relieve follows the shrinking of a backlog. It needs h.mu.
func (h *Hub) relieve() {
	if h.crowded.Load() && !slices.ContainsFunc(h.subscribers, (*subscriber).isCrowded) {
		h.crowded.Store(false)
		h.excused.Store(0)
	}
	h.progress.Broadcast()
}

// AwaitWriter waits until every backlog is within the limit.
func (h *Hub) AwaitWriter() { h.await((*subscriber).isCrowded) }

// AwaitWriterUntil is AwaitWriter for a caller who can give up.
func (h *Hub) AwaitWriterUntil(ctx context.Context) {
	if !h.crowded.Load() {
		return
	}
	defer context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.progress.Broadcast()
	})()
	h.await(func(s *subscriber) bool { return s.isCrowded() && ctx.Err() == nil })
}

// AwaitSweeper waits until there is room for more expiries. The sweeper stops
// at half the limit, so that a mass expiry alone holds up no writer.
func (h *Hub) AwaitSweeper() {
	if !h.drop && h.Wants(Expired) {
		h.await(func(s *subscriber) bool { return s.causes&Expired != 0 && s.backlog() > h.limit/2 })
	}
}

// Flush waits until all that has been published so far is handled.
func (h *Hub) Flush() {
	targets := map[*subscriber]int64{}
	h.await(func(s *subscriber) bool {
		if _, seen := targets[s]; !seen {
			targets[s] = s.queued
		}
		return s.handled < targets[s]
	})
}

// await waits while any subscriber is behind. A handler never waits: it might
// be waiting for itself, or for a handler that waits for it.
func (h *Hub) await(behind func(*subscriber) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || !slices.ContainsFunc(h.subscribers, behind) || h.handlers.Inside() {
		return
	}
	for !h.closed && slices.ContainsFunc(h.subscribers, behind) {
		h.progress.Wait()
	}
}

// Close releases everyone who waits, and has each subscriber end once it has
// handled its backlog.
func (h *Hub) Close() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.closed = true
	for _, s := range h.subscribers {
		s.finish()
	}
	h.progress.Broadcast()
}
