package store

import (
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store/internal/deadline"
)

// Now returns the time on the store's clock. In a transaction it is the
// transaction's one instant, in whole milliseconds.
//
// Redis: TIME.
func (o *ops) Now() time.Time {
	switch c := o.store.options.Clock; {
	case o.endedAt.Load() != 0:
		return time.UnixMilli(deadline.Time(o.endedAt.Load()).UnixMilli())
	case o.tx != nil:
		return time.UnixMilli(o.tx.now.UnixMilli())
	case c != nil:
		return c.Now()
	default:
		return time.Now()
	}
}

func timeSource(c clock.Clock) func() deadline.Time {
	switch {
	case c != nil:
		return func() deadline.Time { return deadline.FromUnixMilli(c.Now().UnixMilli()) }
	case inBubble():
		return runtimeNow
	default:
		return wallNow
	}
}

func runtimeNow() deadline.Time { return deadline.FromUnixMilli(time.Now().UnixMilli()) }

// inBubble reports whether time is that of a testing/synctest bubble, the only
// place where time.Now has no monotonic reading for Round to strip.
func inBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading.
}
