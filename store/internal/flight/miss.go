package flight

import (
	"context"
	"slices"
	"time"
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

func (t *Table) takeOff(s *slot, ahead time.Duration) *flight {
	s.flight = &flight{slot: s, claim: t.Site.Claim(s.Entry), ahead: ahead, answer: answer{done: make(chan struct{})}}
	return s.flight
}

// seat is a caller's place in a flight. It has no load while a pace forbids one.
type seat struct {
	flight *flight
	load   *load
}

// Miss returns the value of an entry that the caller has found missing. Ahead is
// what [Table.Refresh] is given. The site's lock must not be held.
func (t *Table) Miss(ctx context.Context, entry Entry, ahead time.Duration, loader Loader) (string, error) {
	if err := ctx.Err(); err != nil {
		return "", err
	}
	var mine seat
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
			return "", t.Group.ErrClosed
		case <-retry:
			if value, found, err := mine.flight.claim.Peek(ctx); found || err != nil {
				return value, err
			}
		}
	}
}

// join seats a caller, unless it has the error that the caller is to get.
func (t *Table) join(ctx context.Context, entry Entry, ahead time.Duration, loader Loader) (seat, error) {
	s := t.open(entry)
	defer t.tidy(s)
	if s.note != nil {
		if s.note.absent != nil {
			return seat{}, s.note.absent
		}
		t.dropNote(s)
	}
	switch f := s.flight; {
	case f == nil:
	case len(f.live) > 0 && f.live[0].old != nil: // a refresh, which was too slow for its value
		t.cancelAll(f)
		s.endFlight()
	case f.decided && f.joinable() == nil: // its landing may have stalled
		s.endFlight()
	}
	f := s.flight
	if f == nil {
		f = t.takeOff(s, ahead)
	}
	l := f.joinable()
	if l == nil {
		var err error
		if l, err = t.start(ctx, f, loader, nil); err != nil {
			return seat{}, err
		}
	}
	f.callers++
	if l != nil {
		l.callers++
	}
	return seat{f, l}, nil
}

// leave gives up a seat, and cancels the loads that are of no more use.
func (t *Table) leave(mine seat, gaveUp bool) {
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
	t.tidy(f.slot)
}
