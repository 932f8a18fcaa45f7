package ratelimit

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// within returns what call does, or an error once ctx has ended or timeout has passed.
func within[T any](ctx context.Context, timeout time.Duration, backend store.Backend, call func(context.Context) (T, error)) (T, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if engine.Of(backend) != nil {
		return call(ctx)
	}
	// go-redis goes on waiting for a reply after its context has ended. Such a call is
	// left behind. It holds a connection, so the client's pool bounds their number.
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		value, err := call(ctx)
		done <- outcome{value, err}
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		var none T
		return none, fmt.Errorf("the backend has not answered: %w", ctx.Err())
	}
}

// failureLog logs the errors that an HTTP client is not told. In an outage every
// request has one, so it logs one in each logInterval.
type failureLog struct {
	logger *slog.Logger
	last   atomic.Pointer[time.Time]
}

const logInterval = 10 * time.Second

func (f *failureLog) add(ctx context.Context, err error) {
	last, now := f.last.Load(), time.Now()
	if (last == nil || now.Sub(*last) >= logInterval) && f.last.CompareAndSwap(last, &now) {
		cmp.Or(f.logger, slog.Default()).ErrorContext(ctx, "wilt: refusing requests whose rate limit cannot be checked", "error", err)
	}
}
