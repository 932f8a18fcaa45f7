package ratelimit_test

import (
	"context"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
	"github.com/wilt/wilt/store/transfer"
)

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"crowd": aCrowdGetsExactlyTheLimit, "settings": settingsCountApart, "prefix": aPrefixSharesACount,
		"retry": aClientThatWaitsIsAdmitted, "deadline": aKeyWithoutItsDeadlineEnds, "damage": aDamagedKeyEnds,
		"counter": aCounterCountsByWindow, "counter settings": countersCountApart,
		"version 1": version1IsFound, "version 1 crowd": aCrowdMigratesOnce,
		"clock": aClockThatSteppedBackCostsAWindow, "long log": aLongLogIsSearched, "unswept": whatIsNotSweptDoesNotCount,
		"middleware": middlewareSharesALimit,
	})
}

func aCrowdGetsExactlyTheLimit(t *testing.T, b backendtest.Replicas) {
	const limit, window = 30, 1000 * time.Hour
	for _, k := range kinds {
		var remaining [limit]atomic.Int64
		backendtest.Together(100, func(i int) {
			result, err := k.limiter(b[i%2], limit, window).Allow(t.Context(), "ada")
			if assert.NoError(t, err) && result.Allowed {
				remaining[result.Remaining].Add(1)
			} else {
				assert.True(t, result.RetryAfter > time.Hour && result.RetryAfter <= window, "%s: %v", k, result)
			}
		})
		for i := range remaining {
			assert.EqualValues(t, 1, remaining[i].Load(), "%s: answers with %d remaining", k, i)
		}
	}
}

func settingsCountApart(t *testing.T, b backendtest.Replicas) {
	for _, options := range []ratelimit.Options{
		{Limit: 1, Window: time.Hour},
		{Limit: 2, Window: time.Hour, Prefix: "limit:"},
		{Limit: 3, Window: time.Hour},
		{Limit: 1, Window: 2 * time.Hour},
		{Limit: 1, Window: time.Hour, Prefix: "other:"},
		{Limit: 1, Window: time.Hour, Sliding: true},
		{Limit: 2, Window: time.Hour, Sliding: true},
		{Limit: 1, Window: time.Hour, Burst: 1},
		{Limit: 2, Window: time.Hour, Burst: 2},
		{Limit: 1, Window: time.Hour, Burst: 2},
	} {
		limiter, all := must(ratelimit.New(b[0], options)), max(options.Limit, options.Burst)
		for _, client := range append([]string{""}, backendtest.OddNames...) {
			assert.Equal(t, ratelimit.Result{Allowed: true, Remaining: all}, must(limiter.Peek(t.Context(), client)))
			assert.True(t, must(limiter.AllowN(t.Context(), client, all)).Allowed, "%+v %q", options, client)
			assert.False(t, must(limiter.Allow(t.Context(), client)).Allowed)
		}
		require.NoError(t, limiter.Reset(t.Context(), "*"))
		assert.True(t, must(limiter.Allow(t.Context(), "*")).Allowed)
		assert.False(t, must(limiter.Peek(t.Context(), "a")).Allowed)
	}
}

func aPrefixSharesACount(t *testing.T, b backendtest.Replicas) {
	for _, k := range []kind{fixed, sliding} {
		plan := func(limit int) *ratelimit.Limiter {
			options := k.options(limit, time.Hour)
			options.Prefix = "api:"
			return must(ratelimit.New(b[limit%2], options))
		}
		require.True(t, must(plan(math.MaxInt).AllowN(t.Context(), "ada", 5)).Allowed)
		result := must(plan(2).Allow(t.Context(), "ada"))
		assert.Equal(t, ratelimit.Result{RetryAfter: result.RetryAfter}, result)
		assert.Greater(t, result.RetryAfter, time.Minute)
	}
}

// A server has no mock clock. The client spins, since a sleep would overshoot the
// millisecond in which a server still has a key that is due.
func aClientThatWaitsIsAdmitted(t *testing.T, b backendtest.Replicas) {
	for _, k := range kinds {
		limiter := k.limiter(b[0], 1, 5*time.Millisecond)
		for range 40 {
			if result := must(limiter.Allow(t.Context(), "ada")); !result.Allowed {
				for start := time.Now(); time.Since(start) < result.RetryAfter; {
					continue
				}
				require.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed, "%s, after %v", k, result.RetryAfter)
			}
		}
	}
}

func aKeyWithoutItsDeadlineEnds(t *testing.T, b backendtest.Replicas) {
	limiter := fixed.limiter(b[0], 5, time.Hour)
	must(limiter.AllowN(t.Context(), "ada", 5))
	key := onlyKey(t, b[0])
	for _, when := range []expiry.When{expiry.Never(), expiry.After(100 * time.Hour)} {
		must(b[0].Expire(key, when, expiry.Always))
		assert.Equal(t, ratelimit.Result{RetryAfter: time.Hour}, must(limiter.Allow(t.Context(), "ada")))
		assert.InDelta(t, time.Hour, must(b[0].TTL(key)).Remaining(), float64(10*time.Minute))
	}
}

func aDamagedKeyEnds(t *testing.T, b backendtest.Replicas) {
	for _, k := range kinds {
		for _, damage := range []func(key string){
			func(key string) { must(b[0].SetNX(key, "1 x", expiry.Never())) },
			func(key string) { must(b[0].HSet(key, "head", "\x00\x00\x00\x00\x02\xff", expiry.Never())) },
		} {
			limiter := k.limiter(b[0], 5, time.Hour)
			must(limiter.Allow(t.Context(), "ada"))
			key := onlyKey(t, b[0])
			must(b[0].Del(key))
			damage(key)
			result, err := limiter.Allow(t.Context(), "ada")
			assert.Zero(t, result)
			assert.ErrorContains(t, err, key)
			assert.InDelta(t, time.Hour, must(b[0].TTL(key)).Remaining(), float64(10*time.Minute))
			must(b[0].Del(key))
		}
	}
}

func TestNoLockoutLastsLongerThanAWindow(t *testing.T) {
	for _, k := range kinds {
		for _, mishap := range []string{"clock", "deadlines", "both"} {
			for _, ask := range []func(*ratelimit.Limiter, context.Context, string) (ratelimit.Result, error){
				(*ratelimit.Limiter).Allow, (*ratelimit.Limiter).Peek,
			} {
				s, now := openWithClock(t)
				limiter := k.limiter(s, 100, 24*time.Hour)
				for range 100 {
					now.Add(time.Second)
					require.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed)
				}
				if key := onlyKey(t, s); mishap != "clock" {
					must(s.Persist(key))
					fields, _ := s.HKeys(key) // a string has none
					for _, field := range fields {
						must(s.HPersist(key, field))
					}
				}
				if mishap != "deadlines" {
					now.Add(-1000 * time.Hour)
				}
				result := must(ask(limiter, t.Context(), "ada"))
				require.False(t, result.Allowed, "%s, %s", k, mishap)
				require.LessOrEqual(t, result.RetryAfter, 24*time.Hour, "%s, %s", k, mishap)
				now.Add(result.RetryAfter - time.Millisecond)
				assert.False(t, must(ask(limiter, t.Context(), "ada")).Allowed, "%s, %s", k, mishap)
				now.Add(time.Millisecond)
				assert.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed, "%s, %s", k, mishap)
				now.Add(24 * time.Hour)
				assert.Empty(t, must(s.Keys("*")), "%s, %s", k, mishap)
			}
		}
	}
}

func TestAFailureAllowsNothing(t *testing.T) {
	for _, k := range kinds {
		result, err := k.limiter(open(t, store.Options{MaxBytes: 1}), 5, time.Hour).Allow(t.Context(), "ada")
		assert.ErrorIs(t, err, store.ErrFull)
		assert.Zero(t, result)
	}
}

func TestAWaitEndsWithTheContext(t *testing.T) {
	for _, k := range kinds {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, store.Options{})
			defer holdAllKeys(s)()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := k.limiter(s, 5, time.Hour).Allow(ctx, "ada")
			assert.ErrorIs(t, err, context.DeadlineExceeded)
		})
	}
}

// holdAllKeys starts a transaction that makes every other call wait.
func holdAllKeys(s *store.Store) (release func()) {
	done := make(chan struct{})
	go func() { _ = s.UpdateAll(func(*store.Tx) error { <-done; return nil }) }()
	synctest.Wait()
	return func() { close(done) }
}

func TestAStoreThatEvictsIsRefused(t *testing.T) {
	cache := store.Options{MaxBytes: 1 << 20, Eviction: store.EvictLRU}
	directory := must(durable.Open(t.TempDir(), durable.Options{Store: cache}))
	defer directory.Close()
	type wrapper struct{ store.Backend }
	for _, backend := range []store.Backend{open(t, cache), directory, wrapper{open(t, cache).Bind(t.Context())}} {
		_, err := ratelimit.New(backend, fixed.options(5, time.Hour))
		assert.ErrorIs(t, err, store.ErrInvalidArgument)
		assert.ErrorContains(t, err, "evicts")
		assert.ErrorIs(t, newCounter(backend, "", 5).Increment("ada", noon), store.ErrInvalidArgument)
	}
}

func TestBadArguments(t *testing.T) {
	s := open(t, store.Options{})
	for _, options := range []ratelimit.Options{
		{}, {Limit: 1}, {Window: time.Second}, {Limit: -1, Window: time.Second}, {Limit: 1, Window: -1},
		{Limit: 1, Window: time.Second, Burst: -1}, {Limit: 1, Window: time.Second, Burst: 1, Sliding: true},
		{Limit: 1, Window: time.Hour, Burst: math.MaxInt},
	} {
		_, err := ratelimit.New(s, options)
		assert.ErrorIs(t, err, store.ErrInvalidArgument, "%+v", options)
	}
	_, err := ratelimit.New(nil, fixed.options(5, time.Hour))
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
	for _, k := range kinds {
		for _, n := range []int{-1, 0, 6} {
			_, err := k.limiter(s, 5, time.Hour).AllowN(t.Context(), "ada", n)
			assert.ErrorIs(t, err, store.ErrInvalidArgument, n)
		}
	}
}

func TestTheLongestWindow(t *testing.T) {
	for _, k := range []kind{fixed, sliding} {
		s, _ := openWithClock(t)
		limiter := k.limiter(s, 1, math.MaxInt64)
		assert.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed)
		assert.Greater(t, must(limiter.Allow(t.Context(), "ada")).RetryAfter, math.MaxInt64-time.Second)
	}
}

// A server's clock cannot be set, so the keys come from a store whose clock is ahead.
func aClockThatSteppedBackCostsAWindow(t *testing.T, b backendtest.Replicas) {
	for _, k := range kinds {
		options := k.options(100, time.Hour)
		must(transfer.Copy(t.Context(), b[0], usedUp(t, options, time.Now().Add(1000*time.Hour)), transfer.Options{}))
		result := must(must(ratelimit.New(b[1], options)).Allow(t.Context(), "ada"))
		assert.True(t, !result.Allowed && result.RetryAfter <= time.Hour, "%s: %v", k, result)
		key := onlyKey(t, b[0])
		assert.LessOrEqual(t, must(b[0].TTL(key)).Remaining(), time.Hour, k)
		must(b[0].Del(key))
	}
}
