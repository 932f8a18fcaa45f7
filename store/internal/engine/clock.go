package engine

import (
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store/internal/deadline"
)

func timeSource(c clock.Clock) func() deadline.Time {
	switch {
	case c != nil:
		return func() deadline.Time { return deadline.FromUnixMilli(c.Now().UnixMilli()) }
	case InBubble():
		return runtimeNow
	default:
		return wallNow
	}
}

func runtimeNow() deadline.Time { return deadline.FromUnixMilli(time.Now().UnixMilli()) }

// InBubble reports whether time is that of a testing/synctest bubble, the only
// place where time.Now has no monotonic reading for Round to strip.
func InBubble() bool {
	now := time.Now()
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading.
}
