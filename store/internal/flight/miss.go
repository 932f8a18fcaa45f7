package flight

import (
	"context"
	"slices"
	"time"

	"github.com/wilt/wilt/store/internal/errs"
)

// flight is guarded by the site's lock, as its loads are.
type flight struct {
	slot    *slot
	claim   Claim
	ahead   time.Duration // the store's RefreshAhead
	live    []*load       // neither cancelled nor returned, oldest first
	running int           // loads, cancelled ones too
	callers int
	decided bool // a load has succeeded, and no other's result counts
	answer  answer
}

// joinable returns the newest load, unless it is overdue.
func (f *flight) joinable() *load {
	if n := len(f.live); n > 0 && f.live[n-1].overdue.IsZero() {
		return f.live[n-1]
	}
	return nil
}

// answer is set once, before done is closed.
type answer struct {
	done  chan struct{}
	value string
	err   error
}

func (a *answer) give(value string, err error) {
	a.value, a.err = value, err
	close(a.done)
}

func (t *Table) newFlight(s *slot, ahead time.Duration) *flight {
	s.flight = &flight{slot: s, claim: t.Site.Claim(s.Entry), ahead: ahead, answer: answer{done: make(chan struct{})}}
	return s.flight
}

// waiter is a caller who has joined a flight. It has no load while a backoff forbids one.
type waiter struct {
	flight *flight
	load   *load
}

// Miss returns the value of an entry that the caller has found missing. Ahead is
// what [Table.Refresh] is given. The site's lock must not be held.
func (t *Table) Miss(ctx context.Context, entry Entry, ahead time.Duration, loader Loader) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var mine waiter
	defer func() {
		if mine.flight != nil {
			t.Site.Lock()
			defer t.Site.Unlock()
			t.leave(mine, ctx.Err() != nil)
		}
	}()
	for {
		t.Site.Lock()
		next, err := t.join(ctx, entry, ahead, loader)
		t.leave(mine, false) // only now, or a flight could lose its last caller
		t.Site.Unlock()
		if mine = next; err != nil {
			return "", err
		}

		var (
			failed <-chan struct{}
			retry  <-chan time.Time
		)
		if mine.load != nil {
			failed = mine.load.failure.done
		} else {
			retry = time.After(firstPause)
		}
		select {
		case <-mine.flight.answer.done:
			return mine.flight.answer.value, mine.flight.answer.err
		case <-failed:
			return "", mine.load.failure.err
		case <-ctx.Done():
			return "", ctx.Err()
		case <-t.Group.Lifetime.Done():
			return "", errs.ErrClosed
		case <-retry:
			if value, found, err := mine.flight.claim.Peek(ctx); found || err != nil {
				return value, err
			}
		}
	}
}

// join adds a caller to a flight, unless it has the error that the caller is to get.
func (t *Table) join(ctx context.Context, entry Entry, ahead time.Duration, loader Loader) (waiter, error) {
	s := t.open(entry)
	defer t.cleanUp(s)
	if s.memo != nil {
		if s.memo.absent != nil {
			return waiter{}, s.memo.absent
		}
		t.dropMemo(s)
	}
	switch f := s.flight; {
	case f == nil:
	case len(f.live) > 0 && f.live[0].old != nil: // a refresh, which was too slow for its value
		t.cancelAll(f)
		s.endFlight()
	case f.decided && f.joinable() == nil: // its write may have stalled
		s.endFlight()
	}
	f := s.flight
	if f == nil {
		f = t.newFlight(s, ahead)
	}
	l := f.joinable()
	if l == nil {
		var err error
		if l, err = t.start(ctx, f, loader, nil); err != nil {
			return waiter{}, err
		}
	}
	f.callers++
	if l != nil {
		l.callers++
	}
	return waiter{f, l}, nil
}

// leave removes a waiter from its flight, and cancels the loads that are of no more use.
func (t *Table) leave(mine waiter, gaveUp bool) {
	f := mine.flight
	if f == nil {
		return
	}
	f.callers--
	if l := mine.load; l != nil {
		l.callers--
		// The oldest load runs for as long as anybody waits: if loads are slower than
		// every caller's patience, it is the one that can succeed.
		switch place := slices.Index(f.live, l); {
		case place > 0 && l.callers == 0:
			t.cancel(l)
		case place >= 0 && gaveUp:
			l.markOverdue()
		}
	}
	if f.callers == 0 {
		t.cancelAll(f)
	}
	t.cleanUp(f.slot)
}
