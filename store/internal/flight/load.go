package flight

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/wilt/wilt/store/internal/errs"
)

// load is one call of a loader.
type load struct {
	flight  *flight
	old     *Item       // what it refreshes, or nil
	timeout *time.Timer // of a refresh
	stop    context.CancelFunc
	callers int
	overdue time.Time // since when, or zero
	failure answer
}

// start begins a load, unless a backoff forbids it.
func (t *Table) start(ctx context.Context, f *flight, loader Loader, old *Item) (*load, error) {
	if !f.slot.overdue.open() {
		return nil, nil
	}
	if ok, err := t.Group.admit(); !ok {
		return nil, err
	}
	l := &load{flight: f, old: old, failure: answer{done: make(chan struct{})}}
	ctx, l.stop = context.WithCancel(context.WithoutCancel(ctx))
	if err := t.Site.Go(func() { t.run(ctx, l, loader) }); err != nil {
		return nil, err
	}
	f.live = append(f.live, l)
	f.running++
	f.slot.running++
	return l, nil
}

func (l *load) markOverdue() {
	if l.overdue.IsZero() {
		l.overdue = l.flight.slot.overdue.add()
	}
}

// retire takes a load from the live ones, and reports whether it was there.
func (t *Table) retire(l *load) bool {
	f := l.flight
	place := slices.Index(f.live, l)
	if place < 0 {
		return false
	}
	f.live = slices.Delete(f.live, place, place+1)
	if l.old != nil {
		l.timeout.Stop()
		t.Group.refreshing.Add(-1)
	}
	l.stop()
	return true
}

func (t *Table) cancel(l *load) {
	if t.retire(l) {
		l.markOverdue()
		t.Group.countEnd(false)
	}
}

func (t *Table) cancelAll(f *flight) {
	for len(f.live) > 0 {
		t.cancel(f.live[0])
	}
}

// loadResult is how a load ends.
type loadResult struct {
	value   string
	err     error
	decides bool          // it is the flight's answer, and not this load's failure
	failed  bool          // for the count
	span    time.Duration // of the memo to leave, if any
	absent  error         // that the memo has
}

// run is a load's goroutine. It takes the lock when it needs it.
func (t *Table) run(ctx context.Context, l *load, loader Loader) {
	var end *loadResult
	defer func() {
		if end == nil { // a panic or runtime.Goexit
			end = &loadResult{err: fmt.Errorf("%w: %v\n%s", errs.ErrLoadPanicked, recover(), debug.Stack()), failed: true}
		}
		t.Site.Lock()
		defer t.Site.Unlock()
		t.finish(l, *end)
	}()
	if l.old != nil { // any other is cancelled by its callers, who leave at Close
		defer context.AfterFunc(t.Group.Lifetime, l.stop)()
	}
	result := t.fetch(ctx, l, loader)
	end = &result
}

// fetch calls the loader and stores its result, without the lock.
func (t *Table) fetch(ctx context.Context, l *load, loader Loader) loadResult {
	f, g := l.flight, t.Group
	if l.old != nil {
		g.Refreshes.Add(1)
	} else if value, found, err := f.claim.Peek(ctx); found || err != nil {
		// Another flight has stored its result since the caller missed.
		return loadResult{value: value, err: err, decides: found && t.decide(f)}
	}
	g.Loads.Add(1)
	value, when, err := loader(ctx)
	result, end := Result{Old: l.old}, loadResult{decides: true}
	if err == nil {
		result.Value, result.When = value, when
		end.value, end.span = value, t.cooldown(result, f.ahead)
	} else if absence := (*Absence)(nil); errors.As(err, &absence) {
		result.Absent = true
		end.err, end.span = absence.Err, absence.For
	} else {
		return loadResult{err: err, failed: true}
	}
	result.KeepClaim = end.span > 0
	if !t.decide(f) {
		return loadResult{}
	}

	// A result that comes after its callers have left is still good for the next.
	outcome, written, err := f.claim.Store(context.WithoutCancel(ctx), result)
	switch {
	case err != nil:
		end = loadResult{err: err, decides: true, failed: true}
	case outcome == Superseded:
		end = loadResult{value: written, decides: true}
	case outcome == Stored:
		end.absent = end.err
		return end
	}
	if end.span = 0; l.old != nil {
		end.span = f.ahead / tries
	}
	return end
}

// decide reports whether the caller's result is the first of its flight. It takes the lock.
func (t *Table) decide(f *flight) (first bool) {
	t.Site.Lock()
	defer t.Site.Unlock()
	first, f.decided = !f.decided, true
	return first
}

// finish accounts for a load that has returned, and answers its callers.
func (t *Table) finish(l *load, end loadResult) {
	f, s, g := l.flight, l.flight.slot, t.Group
	if t.retire(l) {
		g.countEnd(true)
	} else {
		g.stuck.Add(-1)
	}
	if !l.overdue.IsZero() {
		s.overdue.remove(l.overdue)
	}
	f.running--
	s.running--
	defer t.cleanUp(s)
	if f.decided && !end.decides {
		return // its callers get the flight's answer
	}
	if end.failed {
		g.Failures.Add(1)
	}
	if end.err != nil && g.Lifetime.Err() != nil {
		end.err = errs.ErrClosed
	}
	if end.decides {
		t.cancelAll(f)
		s.overdue = nil // The loader is well, so what hung before must not lengthen a later pause.
		t.remember(f, end.span, end.absent)
		f.answer.give(end.value, end.err)
		return
	}
	if l.old != nil {
		t.remember(f, f.ahead/tries, nil)
	}
	l.failure.give("", end.err)
}
