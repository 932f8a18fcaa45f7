package ratelimit_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
)

// loadVersion1 writes the keys that commit 5b57a30 left in a store, with the TTLs
// that they had. Its limiters allowed 5 an hour, with and without the prefix "login:".
// The client "ada" had made one request 40 minutes before, and three 20 minutes before.
// Its counters had 1 in the hour before noon, and 3 in the hour after.
func loadVersion1(t *testing.T, backend store.Backend, when func(milli int64) expiry.When) {
	file := must(os.Open("testdata/v1.jsonl"))
	defer file.Close()
	for rows := json.NewDecoder(file); rows.More(); {
		var row struct {
			Key, Field, Value string
			Milli             int64
		}
		require.NoError(t, rows.Decode(&row))
		if row.Field == "" {
			require.NoError(t, backend.Set(row.Key, row.Value, when(row.Milli)))
		} else {
			must(backend.HSet(row.Key, row.Field, row.Value, when(row.Milli)))
		}
	}
}

// eachVersion1Limiter calls fn with each limiter that made the golden copy.
func eachVersion1Limiter(t *testing.T, backend store.Backend, fn func(*testing.T, kind, *ratelimit.Limiter)) {
	for _, k := range []kind{fixed, sliding} {
		for _, prefix := range []string{"", "login:"} {
			options := k.options(5, time.Hour)
			options.Prefix = prefix
			t.Run(prefix+string(k), func(t *testing.T) { fn(t, k, must(ratelimit.New(backend, options))) })
		}
	}
}

func version1IsFound(t *testing.T, b backendtest.Replicas) {
	loadVersion1(t, b[0], expiry.AfterMilli)
	eachVersion1Limiter(t, b[1], func(t *testing.T, k kind, limiter *ratelimit.Limiter) {
		wait := map[kind]time.Duration{fixed: 20 * time.Minute, sliding: 40 * time.Minute}[k]
		assert.InDelta(t, wait, must(limiter.AllowN(t.Context(), "ada", 5)).RetryAfter, float64(5*time.Minute))
		assert.Equal(t, ratelimit.Result{Allowed: true}, must(limiter.Allow(t.Context(), "ada")))
		assert.InDelta(t, 20*time.Minute, must(limiter.Allow(t.Context(), "ada")).RetryAfter, float64(5*time.Minute))
		require.NoError(t, limiter.Reset(t.Context(), "ada"))
		assert.Equal(t, 5, must(limiter.Peek(t.Context(), "ada")).Remaining)
	})
	for _, prefix := range []string{"", "login:"} {
		counter := newCounter(b[1], prefix, 5)
		require.NoError(t, counter.Increment("ada", noon))
		assert.Equal(t, [2]int{4, 1}, counts(t, counter, "ada"))
	}
}

func aCrowdMigratesOnce(t *testing.T, b backendtest.Replicas) {
	loadVersion1(t, b[0], expiry.AfterMilli)
	eachVersion1Limiter(t, b[1], func(t *testing.T, _ kind, limiter *ratelimit.Limiter) {
		var admitted atomic.Int64
		backendtest.Together(20, func(int) {
			if must(limiter.Allow(t.Context(), "ada")).Allowed {
				admitted.Add(1)
			}
		})
		assert.EqualValues(t, 1, admitted.Load())
	})
}

func TestVersion1KeepsItsDeadlines(t *testing.T) {
	s, now := openWithClock(t)
	eachVersion1Limiter(t, s, func(t *testing.T, k kind, limiter *ratelimit.Limiter) {
		loadVersion1(t, s, expiry.AfterMilli)
		now.Add(20*time.Minute - time.Millisecond)
		assert.Equal(t, 1, must(limiter.Peek(t.Context(), "ada")).Remaining)
		now.Add(time.Millisecond)
		assert.Equal(t, map[kind]int{fixed: 5, sliding: 2}[k], must(limiter.Peek(t.Context(), "ada")).Remaining)
		now.Add(20 * time.Minute)
		assert.Equal(t, 5, must(limiter.Peek(t.Context(), "ada")).Remaining)
	})
}

func TestVersion1CountsForOneWindowAtMost(t *testing.T) {
	for _, when := range []expiry.When{expiry.Never(), expiry.After(1000 * time.Hour)} {
		s, now := openWithClock(t)
		eachVersion1Limiter(t, s, func(t *testing.T, _ kind, limiter *ratelimit.Limiter) {
			require.NoError(t, s.FlushAll())
			loadVersion1(t, s, func(int64) expiry.When { return when })
			assert.Equal(t, ratelimit.Result{Remaining: 1, RetryAfter: time.Hour}, must(limiter.AllowN(t.Context(), "ada", 2)))
			now.Add(time.Hour)
			assert.Equal(t, 5, must(limiter.Peek(t.Context(), "ada")).Remaining)
		})
	}
}

// During a rolling deploy, older processes go on counting in their own keys.
func TestOlderProcessesKeepTheirCount(t *testing.T) {
	const old = "limit:sliding:1h0m0s:ada"
	s, now := openWithClock(t)
	loadVersion1(t, s, expiry.AfterMilli)
	limiter := sliding.limiter(s, 5, time.Hour)
	assert.Equal(t, 1, must(limiter.Peek(t.Context(), "ada")).Remaining)
	now.Add(30 * time.Minute)
	must(s.HSet(old, "request", "", expiry.After(time.Hour)))
	now.Add(time.Hour - time.Millisecond)
	assert.Equal(t, 1, must(s.HLen(old)))
	assert.Equal(t, 4, must(limiter.Peek(t.Context(), "ada")).Remaining, "a client with no key is looked up again")
}

func TestADamagedVersion1KeyEnds(t *testing.T) {
	s, now := openWithClock(t)
	must(s.HSet("limit:fixed:1h0m0s:ada", "field", "", expiry.Never()))
	require.NoError(t, s.Set("limit:sliding:1h0m0s:ada", "text", expiry.Never()))
	for _, k := range []kind{fixed, sliding} {
		limiter := k.limiter(s, 5, time.Hour)
		_, err := limiter.Allow(t.Context(), "ada")
		assert.ErrorContains(t, err, string(k)+":1h0m0s:ada")
		now.Add(time.Hour)
		assert.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed)
	}
}

// A change to what is written needs a new version of the keys, and a migration.
func TestVersion2IsWhatIsWritten(t *testing.T) {
	s, now := openWithClock(t)
	for _, prefix := range []string{"", "login:"} {
		for _, k := range kinds {
			options := k.options(100, time.Hour)
			options.Prefix = prefix
			for i := range 35 { // a page and a head
				now.Add(time.Second)
				must(must(ratelimit.New(s, options)).AllowN(t.Context(), "ada", 1+i%2))
			}
		}
		require.NoError(t, newCounter(s, prefix, 100).Increment("ada", noon))
	}
	var rows []string
	for _, key := range must(s.Keys("*")) {
		value, _ := s.Get(key) // a hash has none
		rows = append(rows, fmt.Sprintf("%s %q %d\n", key, value, must(s.TTL(key)).RemainingMilli()))
		fields, _ := s.HGetAllWithTTL(key)
		for name, field := range fields {
			rows = append(rows, fmt.Sprintf("%s %s %x %d\n", key, name, field.Value, field.TTL.RemainingMilli()))
		}
	}
	slices.Sort(rows)
	assert.Equal(t, string(must(os.ReadFile("testdata/v2.txt"))), strings.Join(rows, ""))
}
