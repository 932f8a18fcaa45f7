package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
)

// value is the life of one written value, whose text is like no other's.
type value struct {
	key, field, text string // field is "" for a string key

	// Its worker writes these until it retires the value.
	earliest, latest int64       // bounds of its deadline, in Unix milliseconds
	causes           store.Cause // the ways in which it can have ended

	// The ledger's lock guards these.
	retired bool
	event   *store.Event
}

// ledger matches what workers did to each value with the event that tells its
// end. The two arrive in either order, and the value is forgotten after both.
type ledger struct {
	evicts bool

	mu      sync.Mutex
	written int
	open    map[string]*value
	told    map[store.Cause]int64
	failure error
}

func newLedger(evicts bool) *ledger {
	return &ledger{evicts: evicts, open: map[string]*value{}, told: map[store.Cause]int64{}}
}

// enter returns a value that is about to be written.
func (l *ledger) enter(key, field string, padding int) *value {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.written++
	v := &value{key: key, field: field, text: strconv.Itoa(l.written) + strings.Repeat(".", padding), causes: store.Expired}
	if l.evicts {
		v.causes |= store.Evicted
	}
	l.open[v.text] = v
	return v
}

// withdraw forgets a value whose write was refused.
func (l *ledger) withdraw(v *value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.open, v.text)
}

// retire says that the worker is done with v.
func (l *ledger) retire(v *value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	v.retired = true
	l.settle(v)
}

// tell is the store's subscriber.
func (l *ledger) tell(e store.Event) {
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.told[e.Cause]++
	switch v := l.open[e.Value]; {
	case strings.HasPrefix(e.Key, sidePrefix):
	case strings.HasPrefix(e.Key, twinPrefix):
		if e.Value == undone {
			l.fail("an undone write was told: %+v", e)
		}
	case v == nil || v.event != nil:
		l.fail("told twice, or never written: %+v", e)
	case e.Cause == store.Expired && now.Before(e.Deadline):
		l.fail("expired early, at %v: %+v", now, e)
	default:
		v.event = &e
		l.settle(v)
	}
}

func (l *ledger) settle(v *value) {
	if !v.retired || v.event == nil {
		return
	}
	delete(l.open, v.text)
	switch e, deadline := *v.event, v.event.Deadline.UnixMilli(); {
	case e.Cause&v.causes == 0:
		l.fail("a value was lost, or told with the wrong cause: %+v", e)
	case e.Key != v.key || e.Field != v.field || e.IsField != (v.field != ""):
		l.fail("the value of %s %s was told as %+v", v.key, v.field, e)
	case deadline < v.earliest || deadline > v.latest:
		l.fail("a deadline from %d to %d was told as %d: %+v", v.earliest, v.latest, deadline, e)
	}
}

func (l *ledger) fail(format string, args ...any) {
	l.failure = cmp.Or(l.failure, fmt.Errorf(format, args...))
}

// err returns the first failure.
func (l *ledger) err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// audit checks the books once every value has ended.
func (l *ledger) audit(stats store.Stats) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, v := range l.open {
		l.fail("the end of %d values was never told, as of %s %s", len(l.open), v.key, v.field)
		break
	}
	if expired := stats.ExpiredLazily + stats.ExpiredBySweeper; l.told[store.Expired] != expired {
		l.fail("%d events for %d expiries", l.told[store.Expired], expired)
	}
	if l.told[store.Evicted] != stats.Evicted {
		l.fail("%d events for %d evictions", l.told[store.Evicted], stats.Evicted)
	}
	return l.failure
}
