package durable

import (
	"context"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
)

// listener sees to it that OnExpired hears of each expiry.
//
// The frame that removes an entry also records a debt, under a new number. The
// event travels to the handler as any other does. After the handler has returned,
// a frame says that the number was told. That frame follows whatever the handler
// wrote, so a crash keeps either the writes or the debt. Open queues an event for
// each debt that is left.
type listener struct {
	journal *journal
	handler func(*store.Store, store.Event) // or nil: then debts only wait

	unsubscribe func()
	telling     context.Context // ends when Close has waited enough
	giveUp      context.CancelFunc
	secured     uint64 // the debts up to this number are safe; the subscriber's own

	mu      sync.Mutex
	numbers map[entry][]uint64 // oldest first, which is the order of an entry's events
}

// entry names a key or a field.
type entry struct {
	key, field string
	isField    bool
}

// closeGrace is how long Close goes on telling expiries.
const closeGrace = 2 * time.Second

func (l *listener) start(j *journal, handler func(*store.Store, store.Event)) {
	if l.journal, l.handler = j, handler; handler == nil {
		return
	}
	l.numbers = map[entry][]uint64{}
	l.telling, l.giveUp = context.WithCancel(context.Background())
	l.unsubscribe = j.store.Subscribe(store.Expired, l.tell)
}

// untold returns the expiries that the last owner left untold.
func (l *listener) untold() (records []change.Record) {
	if l.handler != nil {
		for e := range l.journal.debts() {
			l.expect(e)
			records = append(records, e.Expiry())
		}
	}
	return records
}

func (l *listener) expect(e *effect.Effect) {
	l.mu.Lock()
	defer l.mu.Unlock()
	name := entry{e.Key, e.Field, e.IsField}
	l.numbers[name] = append(l.numbers[name], e.Number)
}

func (j *journal) oweOne(r *change.Record) (debt effect.Effect, owed bool) {
	if debt, owed = j.owe(r); owed && j.listener.handler != nil {
		j.listener.expect(&debt)
	}
	return debt, owed
}

func (l *listener) stop() {
	if l.handler != nil {
		defer l.giveUp()
		defer time.AfterFunc(closeGrace, l.giveUp).Stop()
		l.unsubscribe()
	}
}

// tell is the subscriber.
func (l *listener) tell(e store.Event) {
	name := entry{e.Key, e.Field, e.IsField}
	l.mu.Lock()
	numbers := l.numbers[name]
	if l.numbers[name] = numbers[1:]; len(numbers) == 1 {
		delete(l.numbers, name)
	}
	l.mu.Unlock()
	if l.deliver(e, numbers[0]) {
		l.journal.record(&effect.Effect{Kind: effect.Told, Deadline: deadline.Never, Number: numbers[0]})
	}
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

// secure makes a debt safe, since what has been told as expired must not come back.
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
