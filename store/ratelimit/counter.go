package ratelimit

import (
	"context"
	"fmt"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Counter is a LimitCounter of github.com/go-chi/httprate, which calls its methods:
//
//	httprate.LimitBy(100, time.Minute, byUser, httprate.WithLimitCounter(ratelimit.NewCounter(backend, "api:")))
//
// Give each httprate limiter a Counter of its own.
//
// A call ends within a second, whatever the backend does. httprate sends an error's
// text to the HTTP client, so that text never names the cause. The cause is logged
// with slog, and [errors.Is] and [errors.Unwrap] find it.
//
// httprate estimates a sliding window from two fixed ones, on the clock of its
// own process. It reads the counts and adds to them in two steps, so each
// further replica that asks at that moment can let one more request pass.
// [Limiter.Middleware] has neither flaw.
type Counter struct {
	backend  store.Backend
	options  Options
	prefixes []string // of the keys that are read; the first is also written
	unusable error
	outage   atomic.Pointer[outage]
	failures failureLog
}

// outage is a failure of the backend that later calls repeat without asking again.
type outage struct {
	cause error
	until time.Time
}

const counterTimeout = time.Second

// NewCounter returns a counter whose keys begin with prefix, which works as
// [Options.Prefix] does. If backend is an embedded or durable store that evicts,
// every call fails with [store.ErrInvalidArgument].
func NewCounter(backend store.Backend, prefix string) *Counter {
	return &Counter{backend: backend, options: Options{Prefix: prefix}, unusable: checkBackend(backend)}
}

// Config sets the limit and the length of a window. It comes before any other call.
// A counter cannot tell two limiters apart, so after a second Config with other
// settings, every call fails with [store.ErrInvalidArgument].
func (c *Counter) Config(limit int, window time.Duration) {
	if c.prefixes != nil && (limit != c.options.Limit || window != c.options.Window) {
		c.unusable = fmt.Errorf("%w: two limiters share one Counter; give each its own", store.ErrInvalidArgument)
	}
	c.options.Limit, c.options.Window = limit, window
	c.prefixes = []string{c.options.keyPrefix("windows")}
	if !c.options.named() {
		c.prefixes = append(c.prefixes, c.options.v1KeyPrefix("windows"))
	}
}

// A client's key is a hash, with a field for each window.
func fieldOf(window time.Time) string { return strconv.FormatInt(window.UnixNano(), 10) }

// Increment counts one request in the window that began at current.
func (c *Counter) Increment(client string, current time.Time) error {
	return c.IncrementBy(client, current, 1)
}

// IncrementBy counts amount requests in the window that began at current.
func (c *Counter) IncrementBy(client string, current time.Time, amount int) error {
	_, err := guarded(c, func(backend store.Backend) (int64, error) {
		// A count is read throughout its own window and the next.
		key := c.prefixes[0] + client
		count, err := backend.HIncrBy(key, fieldOf(current), int64(amount), expiry.AfterMilli(2*c.windowMilli()))
		return count, expireIfDamaged(backend, key, c.windowMilli(), err)
	})
	return err
}

// Get returns the counts of the windows that began at current and at previous.
func (c *Counter) Get(client string, current, previous time.Time) (inCurrent, inPrevious int, err error) {
	counts, err := guarded(c, func(backend store.Backend) (counts [2]int, _ error) {
		for _, prefix := range c.prefixes {
			if err := addCounts(&counts, backend, prefix+client, current, previous); err != nil {
				return [2]int{}, expireIfDamaged(backend, prefix+client, c.windowMilli(), err)
			}
		}
		return counts, nil
	})
	return counts[0], counts[1], err
}

func (c *Counter) windowMilli() int64 { return c.options.Window.Milliseconds() + 1 }

func addCounts(counts *[2]int, backend store.Backend, key string, current, previous time.Time) error {
	items, err := backend.HMGet(key, fieldOf(current), fieldOf(previous))
	for i, item := range items {
		if !item.Found() {
			continue
		}
		count, err := strconv.Atoi(item.Value)
		if err != nil {
			return store.ErrNotInteger
		}
		counts[i] += count
	}
	return err
}

// guarded runs a call of the counter within counterTimeout, and hides its error.
//
// httprate holds one lock around every call, so requests queue behind a slow one.
// A failure therefore stands for as long again as it took, which lets the queue drain.
func guarded[T any](c *Counter, call func(store.Backend) (T, error)) (value T, err error) {
	start := time.Now()
	switch last := c.outage.Load(); {
	case c.unusable != nil:
		err = c.unusable
	case c.options.Window <= 0:
		err = fmt.Errorf("%w: the counter has no window; Config gives it one", store.ErrInvalidArgument)
	case last != nil && start.Before(last.until):
		err = last.cause
	default:
		value, err = within(context.Background(), counterTimeout, c.backend, func(ctx context.Context) (T, error) {
			return call(c.backend.Bind(ctx))
		})
		if err != nil && !isDamaged(err) {
			c.outage.Store(&outage{cause: err, until: time.Now().Add(min(time.Since(start), counterTimeout))})
		}
	}
	if err != nil {
		c.failures.add(context.Background(), err)
		return value, hiddenError{err}
	}
	return value, nil
}

// hiddenError has a text that is fit for an HTTP client.
type hiddenError struct{ cause error }

func (hiddenError) Error() string   { return "the rate limit could not be checked" }
func (e hiddenError) Unwrap() error { return e.cause }
