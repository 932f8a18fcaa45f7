package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// roundTimeout ends a round's waits. The Run's context must not: the last rounds come after its end.
const roundTimeout = 10 * time.Second

// Run calls handle for each job that is due, in order of due time, on up to
// [Options.Workers] goroutines. If handle returns nil the job is done. An error or
// a panic means another attempt; see also [Later] and [ErrPermanent].
//
// When ctx ends, Run claims no more jobs, cancels the contexts of its handlers and
// waits for them. A job whose handler then fails is available again at once, with no
// attempt used. Run returns nil, or the error that kept it from recording that.
//
// While the backend fails, Run logs that with slog and keeps trying. It stops early only
// with an error that cannot pass: [store.ErrClosed], [store.ErrReadOnly] or [store.ErrWrongType].
func (q *Queue) Run(ctx context.Context, handle func(context.Context, Job) error) error {
	if handle == nil {
		return fmt.Errorf("%w: nil handler", store.ErrInvalidArgument)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	r := &runner{Queue: q, ctx: ctx, handle: handle, ended: make(chan ending, min(q.options.Workers, 1024)), changed: make(chan struct{}, 1)}
	if core := engine.Of(q.backend); core != nil {
		defer core.Group.Feed.Listen(q.keys.prefix, change.Written|change.Deleted, r.hear)()
	}
	for logged := (time.Time{}); ctx.Err() == nil || len(r.attempts) > 0; {
		stopping := ctx.Err() != nil
		sleep, err := r.round(stopping)
		switch {
		case errors.Is(err, store.ErrClosed), errors.Is(err, store.ErrReadOnly), errors.Is(err, store.ErrWrongType),
			err != nil && stopping && r.working == 0:
			for stop(); r.working > 0; {
				r.collect(<-r.ended)
			}
			return err
		case err != nil && time.Since(logged) > time.Minute:
			logged = time.Now()
			slog.Error("wilt: a queue cannot use its backend, and keeps trying", "queue", q.keys.prefix, "err", err)
		}
		r.wait(sleep, stopping)
	}
	return nil
}

// runner is the state of one Run. Only Run's own goroutine changes it.
type runner struct {
	*Queue
	ctx    context.Context
	handle func(context.Context, Job) error

	attempts []*attempt // whose outcomes are not yet recorded
	working  int        // how many of their handlers have not returned
	failed   bool       // the last try at a round did not commit
	ended    chan ending
	changed  chan struct{} // an embedded queue has been written to
}

// attempt is a job that this Run has claimed.
type attempt struct {
	Job
	token    string
	leaseEnd int64 // as the last round left it; a lost lease ends with that round
	cancel   context.CancelCauseFunc
	expiry   *time.Timer // cancels the handler when the lease ends, even if the backend does not answer
	outcome  *outcome    // nil until the handler has returned
}

// hear runs under the store's locks.
func (r *runner) hear(batch []change.Record) change.Delay {
	if slices.ContainsFunc(batch, func(c change.Record) bool { return strings.HasPrefix(c.Key, r.keys.prefix) }) {
		select {
		case r.changed <- struct{}{}:
		default:
		}
	}
	return change.Delay{}
}

// round makes a round and acts on it. It returns how long the Run may then sleep.
func (r *runner) round(stopping bool) (sleep time.Duration, err error) {
	ctx, cancel := context.WithTimeout(engine.WithReserve(context.WithoutCancel(r.ctx)), roundTimeout)
	defer cancel()
	var claimed []*attempt
	var now, next int64
	began := time.Now()
	_, err = r.update(ctx, func(tx *transaction) bool {
		tx.settle(r.attempts)
		claimed, now, next = nil, tx.now, tx.after(r.longestSleep())
		if r.failed { // Claims conflict on a server, and a busy replica must not keep this one from its leases.
			next = now
		} else if !stopping && r.working < r.options.Workers {
			claimed, next = tx.claim(r.options.Workers-r.working, next)
		}
		r.failed = true // until it has committed
		return true
	})
	if r.failed = err != nil; r.failed {
		for _, a := range claimed { // It may have committed all the same, so the next round gives them back.
			a.outcome, r.attempts = &outcome{}, append(r.attempts, a)
		}
		return 100 * time.Millisecond, err
	}
	until := func(t int64) time.Duration { return time.UnixMilli(t).Sub(time.UnixMilli(now)) - time.Since(began) }
	r.attempts = slices.DeleteFunc(r.attempts, func(a *attempt) bool { return a.outcome != nil })
	for _, a := range r.attempts {
		a.expiry.Reset(until(a.leaseEnd))
	}
	for _, a := range claimed {
		ctx, cancel := context.WithCancelCause(r.ctx)
		a.cancel, a.expiry = cancel, time.AfterFunc(until(a.leaseEnd), func() { cancel(ErrLeaseLost) })
		r.attempts, r.working = append(r.attempts, a), r.working+1
		go r.work(ctx, a)
	}
	if r.working > 0 {
		return min(until(next), r.options.Lease/6), nil
	}
	return until(next), nil
}

// longestSleep bounds how late a Run notices what cannot wake it.
func (q *Queue) longestSleep() time.Duration {
	switch core := engine.Of(q.backend); {
	case core == nil: // the writes of a server's other clients
		return 100 * time.Millisecond
	case core.Options.Clock != nil: // a mock clock that has been moved
		return 10 * time.Millisecond
	case engine.InBubble(): // nothing, and a test may sleep for years
		return 24 * time.Hour
	default: // a system clock that has jumped, or a store that has been closed
		return time.Second
	}
}

// wait returns when there may be something to do.
func (r *runner) wait(sleep time.Duration, stopping bool) {
	stop := r.ctx.Done()
	if stopping && r.working > 0 {
		stop = nil
	}
	select {
	case e := <-r.ended:
		r.collect(e)
	case <-r.changed:
	case <-time.After(sleep):
	case <-stop:
	}
	runtime.Gosched() // lets handlers that are about to end share the next round
	for len(r.ended) > 0 {
		r.collect(<-r.ended)
	}
}

func (r *runner) collect(e ending) {
	e.attempt.expiry.Stop()
	e.attempt.cancel(nil)
	e.attempt.outcome, r.working = &e.outcome, r.working-1
}
