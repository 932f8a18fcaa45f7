package recipes_test

import (
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
)

// yieldingClock is moved by the test. Reading it gives way to other goroutines,
// so that racing callers interleave even on one core.
type yieldingClock struct{ milli atomic.Int64 }

func (c *yieldingClock) Now() time.Time {
	defer runtime.Gosched()
	return time.UnixMilli(c.milli.Load())
}

func (c *yieldingClock) Add(d time.Duration) { c.milli.Add(d.Milliseconds()) }

// open returns a store that sweeps only when it is told to.
func open(t *testing.T) (*store.Store, *yieldingClock) {
	t.Helper()
	now := new(yieldingClock)
	s, err := store.New(store.Options{Clock: now, ManualSweep: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s, now
}

// must returns the value of a call that the test needs to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
