package ratelimit_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T, options store.Options) *store.Store {
	s := must(store.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func hourly(backend store.Backend, limit int, sliding bool) *ratelimit.Limiter {
	return must(ratelimit.New(backend, ratelimit.Options{Limit: limit, Window: time.Hour, Sliding: sliding}))
}

var kinds = map[string]bool{"fixed": false, "sliding": true}

// model is a limiter as a list of when each admitted request stops counting.
type model struct {
	ratelimit.Options
	ends []time.Time
}

func (m *model) allow(n int) ratelimit.Result {
	m.ends = slices.DeleteFunc(m.ends, func(end time.Time) bool { return !end.After(time.Now()) })
	if excess := len(m.ends) + n - m.Limit; excess > 0 {
		return ratelimit.Result{Remaining: m.Limit - len(m.ends), RetryAfter: time.Until(m.ends[excess-1])}
	}
	end := time.Now().Add(m.Window)
	if !m.Sliding && len(m.ends) > 0 {
		end = m.ends[0]
	}
	m.ends = append(m.ends, slices.Repeat([]time.Time{end}, n)...)
	return ratelimit.Result{Allowed: true, Remaining: m.Limit - len(m.ends)}
}

func TestAnswersAreExactToTheMillisecond(t *testing.T) {
	for kind, sliding := range kinds {
		synctest.Test(t, func(t *testing.T) {
			s, m := open(t, store.Options{}), model{Options: ratelimit.Options{Limit: 7, Window: 20 * time.Millisecond, Sliding: sliding}}
			limiter, random := must(ratelimit.New(s, m.Options)), rand.New(rand.NewPCG(1, 2))
			for step := range 2000 {
				n := 1 + random.IntN(1+random.IntN(m.Limit))
				require.Equal(t, m.allow(n), must(limiter.AllowN(t.Context(), "ada", n)), "%s, step %d", kind, step)
				time.Sleep(time.Duration(random.IntN(5)) * time.Millisecond)
			}
			time.Sleep(m.Window)
			assert.Empty(t, must(s.Keys("*")), "an idle client costs nothing")
		})
	}
}

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"crowd": aCrowdGetsExactlyTheLimit, "clients": clientsCountApart, "lowered": aLoweredLimitHolds, "counter": aCounterCountsByWindow,
	})
}

func aCrowdGetsExactlyTheLimit(t *testing.T, b backendtest.Replicas) {
	const limit = 30
	for kind, sliding := range kinds {
		var remaining [limit]atomic.Int64
		backendtest.Together(100, func(i int) {
			result, err := hourly(b[i%2], limit, sliding).Allow(t.Context(), "ada")
			if assert.NoError(t, err) && result.Allowed {
				remaining[result.Remaining].Add(1)
			} else {
				assert.InDelta(t, time.Hour, result.RetryAfter, float64(10*time.Minute))
			}
		})
		for i := range remaining {
			assert.EqualValues(t, 1, remaining[i].Load(), "%s: answers with %d remaining", kind, i)
		}
	}
}

func clientsCountApart(t *testing.T, b backendtest.Replicas) {
	for _, options := range []ratelimit.Options{
		{Limit: 1, Window: time.Hour},
		{Limit: 1, Window: time.Hour, Sliding: true},
		{Limit: 1, Window: 2 * time.Hour},
		{Limit: 1, Window: time.Hour, Prefix: "other:"},
	} {
		limiter := must(ratelimit.New(b[0], options))
		for _, client := range append([]string{""}, backendtest.OddNames...) {
			assert.True(t, must(limiter.Allow(t.Context(), client)).Allowed, "%+v %q", options, client)
			assert.False(t, must(limiter.Allow(t.Context(), client)).Allowed)
		}
		require.NoError(t, limiter.Reset(t.Context(), "*"))
		assert.True(t, must(limiter.Allow(t.Context(), "*")).Allowed)
		assert.False(t, must(limiter.Allow(t.Context(), "a")).Allowed)
	}
}

func aLoweredLimitHolds(t *testing.T, b backendtest.Replicas) {
	for _, sliding := range kinds {
		require.True(t, must(hourly(b[0], math.MaxInt, sliding).AllowN(t.Context(), "ada", 5)).Allowed)
		result := must(hourly(b[1], 2, sliding).Allow(t.Context(), "ada"))
		assert.Equal(t, ratelimit.Result{RetryAfter: result.RetryAfter}, result)
		assert.Greater(t, result.RetryAfter, time.Minute)
	}
}

func aCounterCountsByWindow(t *testing.T, b backendtest.Replicas) {
	current := time.Now().Truncate(time.Hour)
	previous := current.Add(-time.Hour)
	counters := []*ratelimit.Counter{ratelimit.NewCounter(b[0], "api:"), ratelimit.NewCounter(b[1], "api:")}
	assert.ErrorIs(t, counters[0].Increment("ada", current), store.ErrInvalidArgument)
	for _, counter := range counters {
		counter.Config(10, time.Hour)
		require.NoError(t, counter.IncrementBy("}{", previous, 3))
		require.NoError(t, counter.Increment("}{", current))
	}
	for client, want := range map[string][2]int{"}{": {2, 6}, "other": {}} {
		inCurrent, inPrevious, err := counters[0].Get(client, current, previous)
		require.NoError(t, err)
		assert.Equal(t, want, [2]int{inCurrent, inPrevious})
	}
}

func TestACountOutlivesTheNextWindowAndThenGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, start := open(t, store.Options{}), time.Now()
		counter := ratelimit.NewCounter(s, "")
		counter.Config(10, time.Minute)
		require.NoError(t, counter.Increment("ada", start))
		time.Sleep(2*time.Minute - time.Millisecond)
		_, inPrevious, err := counter.Get("ada", start.Add(time.Minute), start)
		assert.Equal(t, 1, must(inPrevious, err))
		time.Sleep(time.Second)
		assert.Empty(t, must(s.Keys("*")))
	})
}

func TestAFailureAllowsNothing(t *testing.T) {
	for _, sliding := range kinds {
		result, err := hourly(open(t, store.Options{MaxBytes: 1}), 5, sliding).Allow(t.Context(), "ada")
		assert.ErrorIs(t, err, store.ErrFull)
		assert.Zero(t, result)
	}
}

func TestBadArguments(t *testing.T) {
	s := open(t, store.Options{})
	for _, options := range []ratelimit.Options{{}, {Limit: 1}, {Window: time.Second}, {Limit: -1, Window: time.Second}, {Limit: 1, Window: -1}} {
		_, err := ratelimit.New(s, options)
		assert.ErrorIs(t, err, store.ErrInvalidArgument, "%+v", options)
	}
	for _, n := range []int{-1, 0, 6} {
		_, err := hourly(s, 5, true).AllowN(t.Context(), "ada", n)
		assert.ErrorIs(t, err, store.ErrInvalidArgument, n)
	}
}
