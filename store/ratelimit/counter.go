package ratelimit

import (
	"fmt"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Counter is a LimitCounter of github.com/go-chi/httprate, which calls its methods:
//
//	httprate.LimitBy(100, time.Minute, byUser, httprate.WithLimitCounter(ratelimit.NewCounter(backend, "api:")))
//
// Give each httprate limiter a Counter and a prefix of its own.
//
// httprate estimates a sliding window from two fixed ones, on the clock of its
// own process. It reads the counts and adds to them in two steps, so each
// further replica that asks at that moment can let one more request pass. A
// [Limiter] has neither flaw.
type Counter struct {
	backend store.Backend
	prefix  string
	window  time.Duration
}

// NewCounter returns a counter whose keys begin with prefix. Empty is "limit:".
func NewCounter(backend store.Backend, prefix string) *Counter {
	return &Counter{backend: backend, prefix: prefix}
}

// Config sets the length of a window. It comes once, before any other call.
func (c *Counter) Config(_ int, window time.Duration) { c.window = window }

// key names a client's hash, which has a field for each window.
func (c *Counter) key(client string) string { return keyPrefix(c.prefix, "windows", c.window) + client }

func fieldOf(window time.Time) string { return strconv.FormatInt(window.UnixNano(), 10) }

// Increment counts one request in the window that began at current.
func (c *Counter) Increment(client string, current time.Time) error {
	return c.IncrementBy(client, current, 1)
}

// IncrementBy counts amount requests in the window that began at current.
func (c *Counter) IncrementBy(client string, current time.Time, amount int) error {
	if c.window <= 0 {
		return fmt.Errorf("%w: the counter has no window; Config gives it one", store.ErrInvalidArgument)
	}
	// A count is read throughout its own window and the next.
	life := expiry.AfterMilli(2 * (c.window.Milliseconds() + 1))
	_, err := c.backend.HIncrBy(c.key(client), fieldOf(current), int64(amount), life)
	return err
}

// Get returns the counts of the windows that began at current and at previous.
func (c *Counter) Get(client string, current, previous time.Time) (inCurrent, inPrevious int, err error) {
	key := c.key(client)
	items, err := c.backend.HMGet(key, fieldOf(current), fieldOf(previous))
	if err != nil {
		return 0, 0, err
	}
	var counts [2]int
	for i, item := range items {
		if !item.Found() {
			continue
		}
		if counts[i], err = strconv.Atoi(item.Value); err != nil {
			return 0, 0, fmt.Errorf("key %q: %w", key, store.ErrNotInteger)
		}
	}
	return counts[0], counts[1], nil
}
