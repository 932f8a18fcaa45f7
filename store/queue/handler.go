package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"
)

var (
	// ErrLeaseLost is the [context.Cause] of a handler's context when its job has been
	// cancelled, moved or taken back, or its lease could not be renewed in time.
	ErrLeaseLost = errors.New("the job's lease was lost")
	// ErrPermanent makes a job dead at once, if its handler's error wraps it.
	ErrPermanent = errors.New("permanent failure")
)

// Later returns an error for a handler to return. It has the job run again after
// delay, and the attempt does not count.
func Later(delay time.Duration) error { return laterError(delay) }

type laterError time.Duration

func (e laterError) Error() string { return "the job is put off for " + time.Duration(e).String() }

// outcome is what becomes of a job whose attempt has ended. The zero outcome gives
// it back its place, as if the attempt had never been.
type outcome struct {
	done         bool
	failed, last bool // the attempt counts, and no other follows
	reason       string
	postponed    bool
	delay        time.Duration
}

type ending struct {
	attempt *attempt
	outcome outcome
}

// work calls the handler, and reports to the Run however that ends.
func (r *runner) work(ctx context.Context, a *attempt) {
	o := outcome{failed: true, reason: "the handler called runtime.Goexit"}
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("wilt: a job's handler panicked", "queue", r.keys.prefix, "id", a.ID, "panic", cause, "stack", string(debug.Stack()))
			o.reason = fmt.Sprint("panic: ", cause)
		}
		if o.failed && !o.last && a.Attempt < r.options.MaxAttempts {
			o.postponed, o.delay = true, r.options.Backoff(a.Attempt)
		}
		r.ended <- ending{a, o}
	}()
	o = r.judge(r.handle(ctx, a.Job))
}

func (r *runner) judge(err error) outcome {
	var later laterError
	switch permanent := errors.Is(err, ErrPermanent); {
	case err == nil:
		return outcome{done: true}
	case errors.As(err, &later):
		return outcome{postponed: true, delay: time.Duration(later)}
	case r.ctx.Err() != nil && (!permanent || errors.Is(err, r.ctx.Err())): // the Run's end may be the cause
		return outcome{}
	default:
		return outcome{failed: true, last: permanent, reason: err.Error()}
	}
}
