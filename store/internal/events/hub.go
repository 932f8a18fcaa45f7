// Package events turns change records into events, and carries them from the
// commit, which happens under locks, to handlers, which run outside them.
//
// # Back pressure
//
// Each subscriber has a queue. Its backlog is the weight of what it has yet to
// handle: one for each event, and one more for every 512 bytes. Queueing never
// waits and, unless the hub drops, never loses an event. Instead, while they hold
// no lock:
//
//  1. The sweeper waits while a backlog is over half the limit, so that a mass
//     expiry alone holds up no writer.
//  2. A subscriber whose backlog is over its bound is behind. A write that gave it
//     an event waits before it returns.
//  3. Reads never wait, though they queue the expiries that they find. So once
//     writes of another limit's weight have gone by, each further write of data waits
//     for every subscriber. Unless it is known to be small, it also waits before it
//     begins.
//  4. Handlers and loaders never wait, whichever store they are of.
//
// By the time a woken writer runs, others may have put the subscriber behind again. It
// goes on all the same if its write is done. So a write that is known to be small waits
// for one catching-up at most, and busy writers cannot hold it for good.
//
// A handler may itself be waiting for one of those writers, by way of a channel
// or a mutex. Nothing tells that from a slow handler, so the bound
// is raised whenever writers wait and the handler stands still: see [rescue].
package events

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/goroutine"
)

// Hub is a store's subscribers.
type Hub struct {
	Dropped atomic.Int64 // events that found a queue full
	Panics  atomic.Int64 // handler calls that did not return

	feed     *change.Feed
	limit    int64
	drop     bool
	handlers *goroutine.Group

	// behind is the causes of the subscribers that are behind. It is set under mu.
	behind atomic.Uint32
	// excused is the weight of the writes since behind was last empty.
	excused atomic.Int64

	mu          sync.Mutex // taken under shards' locks, so nobody waits while holding it
	caughtUp    sync.Cond  // writers wait here for those who are behind
	progress    sync.Cond  // others wait here for a backlog to shrink
	subscribers []*subscriber
	closed      bool
	// turns counts, for each set of causes that was ever waited for, the times that
	// its writers were woken because none of its subscribers was behind.
	turns map[change.Cause]int
}

// NewHub returns a hub that holds each backlog to limit, by making others wait or
// else by dropping events. Handlers run in the given group.
func NewHub(feed *change.Feed, limit int, drop bool, handlers *goroutine.Group) *Hub {
	h := &Hub{feed: feed, limit: int64(limit), drop: drop, handlers: handlers, turns: map[change.Cause]int{}}
	h.caughtUp.L, h.progress.L = &h.mu, &h.mu
	return h
}

// Subscribe starts calling handle, and returns the function that ends that and,
// if it may, waits for the queue to be handled.
func (h *Hub) Subscribe(causes change.Cause, handle func(Event)) (stop func(mayWait bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed {
		return func(bool) {}
	}
	s := &subscriber{hub: h, causes: causes, handle: handle, ended: make(chan struct{})}
	s.work.L = &h.mu
	s.unobserve = h.feed.Observe(causes, s.observe)
	h.subscribers = append(h.subscribers, s)
	h.handlers.Go(s.run)
	return s.stop
}

// review follows any change to a backlog or a bound. It needs h.mu.
func (h *Hub) review() {
	var behind change.Cause
	for _, s := range h.subscribers {
		if s.isBehind() {
			behind |= s.causes
		}
	}
	before := change.Cause(h.behind.Load())
	if behind == before {
		return
	}
	if h.behind.Store(uint32(behind)); behind == 0 {
		h.excused.Store(0)
	}
	if before&^behind != 0 {
		for causes := range h.turns {
			if causes&behind == 0 {
				h.turns[causes]++
			}
		}
		h.caughtUp.Broadcast()
	}
}

// UnknownSize stands for the bytes of a write that cannot tell them beforehand.
const UnknownSize = math.MaxInt32

// BeforeWrite is the end of step 3, for a write that may add that many bytes.
func (h *Hub) BeforeWrite(bytes int64) {
	if bytes >= bytesPerWeight && h.excused.Load() > h.limit {
		h.awaitRoomFor(context.Background(), change.All, false)
	}
}

// AfterWrite is steps 2 and 3, for a write of that many bytes whose records had the
// given causes.
func (h *Hub) AfterWrite(causes change.Cause, bytes int64) {
	if h.behind.Load() != 0 {
		h.pace(causes, bytes)
	}
}

func (h *Hub) pace(causes change.Cause, bytes int64) {
	if bytes > 0 && h.excused.Load() > h.limit {
		causes = change.All
	}
	h.excused.Add(weightOf(bytes))
	h.awaitRoomFor(context.Background(), causes, true)
}

// AfterLoad waits for every subscriber in place of a loader, or until ctx ends.
func (h *Hub) AfterLoad(ctx context.Context) { h.awaitRoomFor(ctx, change.All, true) }

func (h *Hub) isBehind(causes change.Cause) bool { return change.Cause(h.behind.Load())&causes != 0 }

// awaitRoomFor waits only for those who subscribe to one of the causes, and if oneTurn
// is set, only until they have once caught up.
func (h *Hub) awaitRoomFor(ctx context.Context, causes change.Cause, oneTurn bool) {
	if !h.isBehind(causes) || goroutine.InAnyGroup() {
		return
	}
	defer context.AfterFunc(ctx, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.caughtUp.Broadcast()
	})()
	h.mu.Lock()
	defer h.mu.Unlock()
	turn := h.turns[causes]
	h.turns[causes] = turn // so that review counts it
	for h.isBehind(causes) && ctx.Err() == nil && (!oneTurn || h.turns[causes] == turn) {
		h.watchLaggards()
		h.caughtUp.Wait()
	}
}

// AwaitSweeper is step 1.
func (h *Hub) AwaitSweeper() {
	if !h.drop && h.feed.Wanted()&change.Expired != 0 {
		h.await(func(s *subscriber) bool { return s.causes&change.Expired != 0 && s.backlog() > h.limit/2 })
	}
}

// Flush waits until all that has been queued so far is handled.
func (h *Hub) Flush() {
	targets := map[*subscriber]int64{}
	h.await(func(s *subscriber) bool {
		if _, seen := targets[s]; !seen {
			targets[s] = s.queued
		}
		return s.handled < targets[s]
	})
}

// await waits while any subscriber is busy, unless the caller is a handler or a loader.
func (h *Hub) await(busy func(*subscriber) bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closed || !slices.ContainsFunc(h.subscribers, busy) || goroutine.InAnyGroup() {
		return
	}
	for !h.closed && slices.ContainsFunc(h.subscribers, busy) {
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
