package durable

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/events"
)

// listener sees to it that OnExpired hears of each expiry.
//
// The frame that removes an entry also puts its event in the outbox, under a new
// number. The event travels to the handler as any other does. After the handler has
// returned, a frame acknowledges the number. That frame follows whatever the handler
// wrote, so a crash keeps either the writes or the event. Open queues the events that
// are left in the outbox, and review those whose handler panicked.
type listener struct {
	journal *journal
	handler func(*store.Store, store.Event) // or nil: then events only wait

	subscription *events.Subscription
	unsubscribe  func()
	telling      context.Context // ends when Close has waited enough
	giveUp       context.CancelFunc
	secured      uint64 // the events up to this number are safe; the subscriber's own

	// neglected says that the events which no handler is working off have reached their bound.
	neglected atomic.Bool

	mu     sync.Mutex
	failed map[uint64]failedEvent // by number
}

// failedEvent is one whose handler has panicked.
type failedEvent struct {
	pause   time.Duration
	retryAt time.Time // or zero while its event is queued
	bytes   int64
}

const (
	// closeGrace is how long Close goes on telling expiries.
	closeGrace = 2 * time.Second
	// The pause after a panic doubles from the first to the longest.
	firstPause, longestPause = time.Second, time.Hour
)

// start needs a store that has no other subscriber, and no keys.
func (l *listener) start(j *journal, handler func(*store.Store, store.Event)) {
	if l.journal, l.handler = j, handler; handler != nil {
		l.failed = map[uint64]failedEvent{}
		l.telling, l.giveUp = context.WithCancel(context.Background())
		l.unsubscribe = j.store.Subscribe(store.Expired, l.tell)
		l.subscription = j.core.Hub.Subscriptions()[0]
	}
	l.review()
}

// queuePending queues the expiries that the last owner left pending.
func (l *listener) queuePending() {
	if l.handler != nil {
		for event := range l.journal.events() {
			l.queue(event)
		}
	}
}

func (l *listener) queue(event *effect.Effect) {
	l.subscription.Push(events.Event{
		Cause: change.Expired, Key: event.Key, Field: event.Field, Value: event.Value, Deadline: event.Deadline,
		IsField: event.IsField, KeyGone: event.KeyGone, IsHash: event.Hash != nil, Hash: event.Hash, Serial: event.Number,
	})
}

// review runs every second. It queues the failed events whose pause is over, and weighs the
// neglected ones.
func (l *listener) review() {
	var neglected int64
	if l.handler == nil {
		neglected = l.journal.totals().bytes
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	for number, f := range l.failed {
		if !f.retryAt.IsZero() && !now.Before(f.retryAt) {
			event := l.journal.event(number)
			l.queue(&event)
			f = failedEvent{pause: f.pause, bytes: bytesOf(&event)}
			l.failed[number] = f
		}
		neglected += f.bytes
	}
	l.neglected.Store(neglected > l.journal.core.Hub.Bound())
}

var errNeglected = fmt.Errorf("%w: the directory keeps its expiries for an OnExpired that is absent or keeps panicking; "+
	"if there is no listener any more, open it once with NoListener", store.ErrBacklog)

func (l *listener) stop() {
	if l.handler != nil {
		defer l.giveUp()
		defer time.AfterFunc(closeGrace, l.giveUp).Stop()
		l.unsubscribe()
	}
}

// tell is the subscriber.
func (l *listener) tell(e store.Event) {
	number, returned := l.subscription.Serial(), false
	defer func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if f := l.failed[number]; !returned {
			f.pause = min(max(2*f.pause, firstPause), longestPause)
			f.retryAt = time.Now().Add(f.pause)
			l.failed[number] = f
		} else {
			delete(l.failed, number)
		}
	}()
	if l.deliver(e, number) {
		l.journal.record(&effect.Effect{Kind: effect.Ack, Deadline: deadline.Never, Number: number})
	}
	returned = true
}

// deliver calls the handler until one call has had a working store from start to
// end, since the handler cannot say whether its writes failed.
func (l *listener) deliver(e store.Event, number uint64) bool {
	j := l.journal
	for l.telling.Err() == nil && !j.core.Closed() {
		setbacks := j.log.Setbacks()
		if j.diskRefusal(false) != nil {
			l.awaitRecovery()
		} else if l.secure(number) {
			l.handler(j.store, e)
			if j.log.Setbacks() == setbacks && j.diskRefusal(false) == nil && !j.core.Closed() {
				return true
			}
		}
	}
	return false
}

// secure makes an event safe, since what has been told as expired must not come back.
func (l *listener) secure(number uint64) bool {
	if j := l.journal; number > l.secured {
		latest := j.totals().latest
		if j.secure(l.telling, j.log.End()) != nil {
			return false
		}
		l.secured = latest
	}
	return true
}

func (l *listener) awaitRecovery() {
	j := l.journal
	changed := j.changed.Next()
	if _ = j.log.Write(l.telling, j.log.End()); j.log.Refusal() != nil {
		select {
		case <-changed:
		case <-l.telling.Done():
		}
	}
}
