package ratelimit_test

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/ratelimit"
	"github.com/wilt/wilt/store/transfer"
)

// usedUp returns a store in which "ada" has used up a limit by the time end, with each
// request in a millisecond of its own. That is the most that a sliding window can have
// to keep. The store's clock stands at end.
func usedUp(t testing.TB, options ratelimit.Options, end time.Time) *store.Store {
	s, _ := usedUpWithClock(t, options, end)
	return s
}

func usedUpWithClock(t testing.TB, options ratelimit.Options, end time.Time) (*store.Store, *stepper) {
	s, now := openAt(t, end.Add(-time.Duration(options.Limit)*time.Millisecond))
	limiter := must(ratelimit.New(s, options))
	for range options.Limit {
		now.Add(time.Millisecond)
		require.True(t, must(limiter.Allow(t.Context(), "ada")).Allowed)
	}
	return s, now
}

func serverInfo(t testing.TB, client *redis.Client, section, name string) float64 {
	return must(strconv.ParseFloat(must(client.InfoMap(t.Context(), section).Result())[section][name], 64))
}

func aLongLogIsSearched(t *testing.T, b backendtest.Replicas) {
	const limit = 4000
	options, end := sliding.options(limit, time.Hour), time.Now()
	must(transfer.Copy(t.Context(), b[0], usedUp(t, options, end), transfer.Options{}))
	for _, n := range []int{1, limit / 3, limit} {
		leaves, start := end.Add(time.Hour-time.Duration(limit-n)*time.Millisecond), time.Now()
		result := must(must(ratelimit.New(b[1], options)).AllowN(t.Context(), "ada", n))
		assert.WithinRange(t, leaves.Add(-result.RetryAfter), start.Add(-time.Millisecond), time.Now().Add(time.Millisecond))
	}
}

func whatIsNotSweptDoesNotCount(t *testing.T, b backendtest.Replicas) {
	const limit, window, gone = 5000, time.Hour, 4000
	// All requests but the last were made over a window ago.
	s, now := openAt(t, time.Now().Add(-window-gone*time.Millisecond))
	filler := sliding.limiter(s, limit, window)
	for range gone {
		must(filler.Allow(t.Context(), "ada"))
		now.Add(time.Millisecond)
	}
	now.Add(window - (gone+1)*time.Millisecond)
	must(filler.Allow(t.Context(), "ada"))
	key := onlyKey(t, s)
	for field, value := range must(s.HGetAll(key)) { // without their deadlines, so that none is swept
		must(b[0].HSet(key, field, value, expiry.Never()))
	}
	assert.Equal(t, ratelimit.Result{Allowed: true, Remaining: limit - 2}, must(sliding.limiter(b[1], limit, window).Allow(t.Context(), "ada")))
}

func TestALongLogCostsAServerLittleTraffic(t *testing.T) {
	backend, client := openRedis(t)
	var traffic []float64
	for _, limit := range []int{4000, 40_000} {
		options := sliding.options(limit, time.Hour)
		must(transfer.Copy(t.Context(), backend, usedUp(t, options, time.Now()), transfer.Options{}))
		limiter := must(ratelimit.New(backend, options))
		before := serverInfo(t, client, "Stats", "total_net_output_bytes")
		for _, n := range []int{1, limit / 3, limit} {
			require.False(t, must(limiter.AllowN(t.Context(), "ada", n)).Allowed)
		}
		traffic = append(traffic, serverInfo(t, client, "Stats", "total_net_output_bytes")-before)
	}
	assert.Less(t, traffic[1], 2*traffic[0], "bytes read at ten times the limit")
}

func TestAWeightCostsNoMemory(t *testing.T) {
	for _, k := range kinds {
		s, _ := openWithClock(t)
		require.True(t, must(k.limiter(s, math.MaxInt, time.Hour).AllowN(t.Context(), "ada", math.MaxInt/2)).Allowed)
		assert.Less(t, s.Stats().Bytes, int64(1024), k)
	}
}
