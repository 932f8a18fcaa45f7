package events

import (
	"log/slog"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/goroutine"
)

// Subscription is one handler with its queue and its goroutine.
type Subscription struct {
	hub      *Hub
	prefix   string
	causes   change.Cause
	handle   func(Event)
	unlisten func()
	ended    chan struct{}

	// The weights of all the events that were ever queued, and that the handler has returned from.
	queued, handled atomic.Int64
	full            atomic.Bool // the queue is at its bound
	abandoned       atomic.Bool // the rest of the queue is not to be handled

	// Owned by the goroutine.
	unread  reader
	running int64  // the weight of the event that is being handled
	serial  uint64 // and its Serial

	mu     sync.Mutex // guards the rest; it is taken under shards' locks, so nobody waits while holding it
	work   sync.Cond
	queue  queue
	size   size  // of the queue and the chunk that is being read
	batch  size  // of the batch that is being queued
	weight int64 // of that batch
	// largest is the bytes of the largest batch, or of the whole queue if it has been shorter since.
	// They do not count towards the bound, so that no single call can fill the queue, however large.
	largest  int64
	stopping bool
	flow     flow
}

func newSubscription(h *Hub, prefix string, causes change.Cause, handle func(Event)) *Subscription {
	s := &Subscription{hub: h, prefix: strings.Clone(prefix), causes: causes, handle: handle, unlisten: func() {}, ended: make(chan struct{})}
	s.work.L = &s.mu
	s.resetFlow()
	return s
}

func (s *Subscription) backlog() int64 { return s.queued.Load() - s.handled.Load() }

// hear is the subscription's listener.
func (s *Subscription) hear(batch []change.Record) change.Delay {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i := range batch {
		s.translate(&batch[i])
	}
	if weight := s.endBatch(); weight > 0 && !s.hub.drop && s.backlog() > s.flow.room {
		return change.Delay{Listener: s, Weight: weight}
	}
	return change.Delay{}
}

// Push queues an event that no commit has given.
func (s *Subscription) Push(e Event) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.enqueue(&e)
	s.endBatch()
}

// enqueue needs s.mu, and endBatch must follow.
func (s *Subscription) enqueue(e *Event) {
	switch {
	case s.stopping:
	case s.hub.drop && s.backlog()+s.weight >= s.hub.buffer:
		s.hub.Dropped.Add(1)
	default:
		s.batch.add(s.queue.push(e), 1)
		s.weight += e.weight()
	}
}

// endBatch counts the events since the last time, and returns their weight.
func (s *Subscription) endBatch() (weight int64) {
	if weight = s.weight; weight == 0 {
		return 0
	}
	s.queued.Add(weight)
	s.hub.Events.Add(s.batch.events)
	s.largest = max(s.largest, s.bounded(s.batch))
	s.resize(s.batch, 1)
	s.batch, s.weight = size{}, 0
	s.work.Signal()
	return weight
}

// bounded returns the bytes that count towards the bound. An expiry takes the place of its
// entry, so a store that may hold any amount of data may hold any amount of those.
func (s *Subscription) bounded(of size) int64 {
	if s.hub.capped {
		return of.bytes
	}
	return of.bytes - of.expiredBytes
}

// resize adds to the queue's size or takes from it. It needs s.mu.
func (s *Subscription) resize(by size, sign int64) {
	s.size.add(by, sign)
	s.hub.Bytes.Add(sign * by.bytes)
	bytes := s.bounded(s.size)
	s.largest = min(s.largest, bytes)
	full := bytes-s.largest >= s.hub.bound && !s.hub.drop && !s.stopping
	if full && !s.full.Swap(true) {
		s.hub.full.Add(1)
	} else if !full && s.full.Load() {
		s.full.Store(false)
		s.hub.full.Add(-1)
	}
}

// Serial returns that of the event that is being handled. Only the handler may ask.
func (s *Subscription) Serial() uint64 { return s.serial }

// Stop ends the subscription and, if it may wait, returns once the queue is handled. Called
// from one of the store's own handlers or loaders, it drops the queue instead.
func (s *Subscription) Stop(mayWait bool) {
	if s.hub.handlers.Inside() {
		s.abandoned.Store(true)
	}
	if s.finish(); mayWait && !goroutine.InAnyGroup() {
		<-s.ended
	}
}

// finish takes no more events, and releases everyone who waits.
func (s *Subscription) finish() {
	s.unlisten()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopping = true
	s.resize(size{}, 1)
	s.release(func(*waiter) bool { return true })
	s.resetFlow()
	s.work.Signal()
}

func (s *Subscription) run() {
	returned := false
	defer func() {
		if returned {
			return
		}
		// The handler panicked or called runtime.Goexit. Only the first can be
		// undone, so both go on from the next event on a new goroutine.
		s.hub.Panics.Add(1)
		slog.Error("wilt: an event handler did not return", "panic", recover(), "stack", string(debug.Stack()))
		s.advance()
		s.hub.handlers.Go(s.run)
	}()
	for s.unread.more() || s.takeChunk() {
		e := s.unread.next()
		if s.running, s.serial = e.weight(), e.Serial; !s.abandoned.Load() {
			s.handle(e)
		}
		s.advance()
	}
	returned = true
	s.hub.remove(s)
	close(s.ended)
}

// advance counts the running event as handled.
func (s *Subscription) advance() {
	s.hub.Events.Add(-1)
	// The end of a chunk frees its memory, which whoever wakes may look at.
	if handled := s.handled.Add(s.running); handled >= s.flow.wakeAt.Load() && s.unread.more() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.progress()
	}
}

// takeChunk waits for more events, and reports false when there will be none.
func (s *Subscription) takeChunk() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(s.unread.size, -1)
	s.unread = reader{}
	s.progress()
	for s.queue.isEmpty() && !s.stopping {
		s.work.Wait()
	}
	if s.queue.isEmpty() {
		return false
	}
	s.unread.chunk = s.queue.pop()
	s.watchForStall()
	return true
}
