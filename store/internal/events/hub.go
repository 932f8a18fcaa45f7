// Package events turns change records into events, and carries them from the commit, which
// happens under locks, to handlers, which run outside them.
//
// # Back pressure
//
// Each subscription has a queue. Adding to it never waits and, unless the hub drops events,
// never loses one. Two limits keep it short.
//
// Past the buffer, a write waits after it has unlocked, until the handler has got through as
// much as that write added. The unit is an event's weight: one, and one more for every 512
// bytes. A handler that stands still may itself be waiting for one of those writers, so the
// buffer then grows: see [flow]. Reads, handlers and loaders never wait. The sweeper pauses
// at half the buffer, so that a mass expiry alone holds up no writer.
//
// Past the bound, which is in bytes, writes are refused: see [Hub.Refuses].
package events

import (
	"context"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/goroutine"
)

const (
	defaultBound  = 128 << 20
	smallestBound = 4 << 20
)

// Hub is a store's subscriptions.
type Hub struct {
	// Events and Bytes total the queues.
	Events, Bytes atomic.Int64
	Dropped       atomic.Int64 // events that found a buffer full
	Panics        atomic.Int64 // handler calls that did not return

	feed     *change.Feed
	handlers *goroutine.Group
	buffer   int64 // a weight
	bound    int64 // in bytes
	capped   bool  // the store has a cap, and so expiries count towards the bound
	drop     bool

	full atomic.Int32 // how many queues are at their bound

	mu            sync.Mutex
	subscriptions []*Subscription // replaced, and never changed
	closed        bool
}

// NewHub returns the hub of a store with the given EventBuffer, MaxBytes and DropEvents.
// Handlers run in the given group.
func NewHub(feed *change.Feed, handlers *goroutine.Group, buffer int, maxBytes int64, drop bool) *Hub {
	h := &Hub{feed: feed, handlers: handlers, buffer: min(int64(buffer), math.MaxInt32), capped: maxBytes > 0, drop: drop}
	// The bound is at least two buffers, so that writers wait before they are refused.
	if h.bound = max(defaultBound, 2*bytesPerWeight*h.buffer); h.capped && !drop {
		h.bound = max(maxBytes, smallestBound)
		h.buffer = min(h.buffer, h.bound/2/bytesPerWeight)
	}
	return h
}

// Bound returns the bytes at which a queue is full.
func (h *Hub) Bound() int64 { return h.bound }

// Subscribe starts calling handle with the events of the keys that begin with prefix. On a
// closed hub, it returns a subscription that has ended.
func (h *Hub) Subscribe(prefix string, causes change.Cause, handle func(Event)) *Subscription {
	s := newSubscription(h, prefix, causes, handle)
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		s.stopping = true
		close(s.ended)
		return s
	}
	s.unlisten = h.feed.Listen(s.prefix, causes, s.hear)
	h.subscriptions = append(slices.Clip(h.subscriptions), s)
	h.handlers.Go(s.run)
	return s
}

func (h *Hub) remove(s *Subscription) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.subscriptions = slices.DeleteFunc(slices.Clone(h.subscriptions), func(other *Subscription) bool { return other == s })
}

// Subscriptions returns those that have not ended, oldest first.
func (h *Hub) Subscriptions() []*Subscription {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.subscriptions
}

// AnyFull reports whether some queue is at its bound.
func (h *Hub) AnyFull() bool { return h.full.Load() != 0 }

// Refuses reports whether a full queue would hear of a change to key with one of the causes.
func (h *Hub) Refuses(key string, causes change.Cause) bool {
	return h.AnyFull() && slices.ContainsFunc(h.Subscriptions(), func(s *Subscription) bool {
		return s.full.Load() && s.causes&causes != 0 && strings.HasPrefix(key, s.prefix)
	})
}

// PauseSweeper waits while a handler of all the store's expiries is behind by half its buffer.
// It reports false if it gave up at the given time. A handler with a prefix never pauses the
// sweeper, which cannot pass over its keys.
func (h *Hub) PauseSweeper(giveUp time.Time) (resumed bool) {
	if h.drop || h.feed.Wanted()&change.Expired == 0 {
		return true
	}
	for _, s := range h.Subscriptions() {
		if s.prefix != "" || s.causes&change.Expired == 0 || s.backlog() <= h.buffer/2 || goroutine.InAnyGroup() {
			continue
		}
		ctx, cancel := context.WithDeadline(context.Background(), giveUp)
		resumed = s.awaitHandled(ctx, s.queued.Load()-h.buffer*3/8)
		if cancel(); !resumed {
			return false
		}
	}
	return true
}

// Flush waits until all that has been queued so far is handled, unless the caller is a
// handler or a loader.
func (h *Hub) Flush() {
	subscriptions := h.Subscriptions()
	targets := make([]int64, len(subscriptions))
	for i, s := range subscriptions {
		targets[i] = s.queued.Load()
	}
	for i, s := range subscriptions {
		if s.handled.Load() < targets[i] && !goroutine.InAnyGroup() {
			s.awaitHandled(context.Background(), targets[i])
		}
	}
}

// Close releases everyone who waits, and has each subscription end once its queue is handled.
func (h *Hub) Close() {
	h.mu.Lock()
	h.closed = true
	h.mu.Unlock()
	for _, s := range h.Subscriptions() {
		s.finish()
	}
}
