package ratelimit_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
)

func newCounter(backend store.Backend, prefix string, perHour int) *ratelimit.Counter {
	counter := ratelimit.NewCounter(backend, prefix)
	counter.Config(perHour, time.Hour)
	return counter
}

// counts returns those of the hours after and before noon.
func counts(t *testing.T, counter *ratelimit.Counter, client string) [2]int {
	t.Helper()
	current, previous, err := counter.Get(client, noon, noon.Add(-time.Hour))
	require.NoError(t, err)
	return [2]int{current, previous}
}

func aCounterCountsByWindow(t *testing.T, b backendtest.Replicas) {
	for _, backend := range b {
		counter := newCounter(backend, "api:", 10)
		require.NoError(t, counter.IncrementBy("}{", noon.Add(-time.Hour), 3))
		require.NoError(t, counter.Increment("}{", noon))
	}
	assert.Equal(t, [2]int{2, 6}, counts(t, newCounter(b[0], "api:", 10), "}{"))
	assert.Zero(t, counts(t, newCounter(b[0], "api:", 10), "other"))
}

func countersCountApart(t *testing.T, b backendtest.Replicas) {
	require.NoError(t, newCounter(b[0], "", 100).Increment("ada", noon))
	assert.Equal(t, [2]int{1, 0}, counts(t, newCounter(b[1], "", 100), "ada"))
	assert.Zero(t, counts(t, newCounter(b[1], "", 5), "ada"))
}

func TestACounterNeedsOneConfig(t *testing.T) {
	counter := ratelimit.NewCounter(open(t, store.Options{}), "")
	assert.ErrorIs(t, counter.Increment("ada", noon), store.ErrInvalidArgument)
	counter.Config(100, time.Hour)
	counter.Config(100, time.Hour)
	assert.NoError(t, counter.Increment("ada", noon))
	counter.Config(5, time.Hour)
	assert.ErrorIs(t, counter.Increment("ada", noon), store.ErrInvalidArgument)
}

func TestACountOutlivesTheNextWindowAndThenGoes(t *testing.T) {
	s, now := openWithClock(t)
	counter := newCounter(s, "", 10)
	require.NoError(t, counter.Increment("ada", noon.Add(-time.Hour)))
	now.Add(2*time.Hour - time.Millisecond)
	assert.Equal(t, [2]int{0, 1}, counts(t, counter, "ada"))
	now.Add(time.Second)
	assert.Empty(t, must(s.Keys("*")))
}

func TestADamagedCountFailsOneClientForOneWindow(t *testing.T) {
	s, now := openWithClock(t)
	counter := newCounter(s, "", 10)
	require.NoError(t, counter.Increment("ada", noon))
	require.NoError(t, s.Set(onlyKey(t, s), "text", expiry.Never()))
	_, _, err := counter.Get("ada", noon, noon)
	assert.ErrorIs(t, err, store.ErrWrongType)
	assert.Zero(t, counts(t, counter, "bob"))
	now.Add(time.Hour + time.Millisecond)
	assert.Zero(t, counts(t, counter, "ada"))
}

func TestACounterDrainsItsQueueInAnOutage(t *testing.T) {
	for _, delay := range []time.Duration{100 * time.Millisecond, time.Minute} {
		synctest.Test(t, func(t *testing.T) {
			server := newDeadServer(t, delay)
			counter, start := newCounter(server, "api:", 10), time.Now()
			for range 1000 { // as httprate's lock lines them up
				_, _, err := counter.Get("ada", noon, noon)
				require.EqualError(t, err, "the rate limit could not be checked")
				require.True(t, errors.Is(err, errDial) || errors.Is(err, context.DeadlineExceeded))
			}
			assert.Equal(t, min(delay, time.Second), time.Since(start))
			assert.EqualValues(t, 1, server.calls.Load())

			time.Sleep(time.Second)
			assert.Error(t, counter.Increment("ada", noon))
			assert.EqualValues(t, 2, server.calls.Load(), "it tries again")
			time.Sleep(delay) // for the calls that were left behind
		})
	}
}
