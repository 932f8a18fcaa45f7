package compat

import (
	"testing"
	"time"

	"github.com/go-redis/redis_rate/v10"
	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/throttled/throttled/v2"
	throttledstore "github.com/throttled/throttled/v2/store/goredisstore.v9"
	"github.com/ulule/limiter/v3"
	ululestore "github.com/ulule/limiter/v3/drivers/store/redis"
)

func TestRedisRateFollowsTheMockClock(t *testing.T) {
	srv := start(t)
	rates := redis_rate.NewLimiter(goRedis(t, srv))
	ask := func() *redis_rate.Result {
		result, err := rates.Allow(t.Context(), "ada", redis_rate.PerMinute(10))
		if !assert.NoError(t, err) {
			return &redis_rate.Result{}
		}
		return result
	}
	allowed := func() bool { return ask().Allowed == 1 }

	require.Equal(t, 10, winners(allowed))
	require.Equal(t, 6*time.Second, ask().RetryAfter)
	srv.Advance(5 * time.Second)
	require.Equal(t, time.Second, ask().RetryAfter)
	srv.Advance(time.Second)
	require.Equal(t, 1, winners(allowed))

	srv.Advance(time.Minute)
	require.Zero(t, srv.Store.Stats().Keys)
	result, err := rates.AllowAtMost(t.Context(), "ada", redis_rate.PerMinute(10), 15)
	require.NoError(t, err)
	require.Equal(t, 10, result.Allowed)
}

func TestUluleLimiter(t *testing.T) {
	srv := start(t)
	counts, err := ululestore.NewStore(goRedis(t, srv))
	require.NoError(t, err)
	rate := limiter.New(counts, limiter.Rate{Period: time.Hour, Limit: 7})
	allowed := func() bool {
		state, err := rate.Get(t.Context(), "ada")
		return assert.NoError(t, err) && !state.Reached
	}
	require.Equal(t, 7, winners(allowed))
	srv.Advance(time.Hour - time.Millisecond)
	require.False(t, allowed())
	srv.Advance(time.Millisecond)
	require.Equal(t, 7, winners(allowed))
}

func TestThrottled(t *testing.T) {
	srv := start(t)
	counts, err := throttledstore.NewCtx(goRedis(t, srv), "rate:")
	require.NoError(t, err)
	rate, err := throttled.NewGCRARateLimiterCtx(counts, throttled.RateQuota{MaxRate: throttled.PerHour(1), MaxBurst: 2})
	require.NoError(t, err)
	allowed := func() bool {
		limited, _, err := rate.RateLimitCtx(t.Context(), "ada", 1)
		return assert.NoError(t, err) && !limited
	}
	require.True(t, allowed()) // alone, since the library sets a new key's TTL in a second step
	require.Equal(t, 2, winners(allowed))
	srv.Advance(time.Hour)
	require.Equal(t, 1, winners(allowed))
}

func TestRedisRateOnACluster(t *testing.T) {
	srv := servertest.Start(t, server.Options{Cluster: true})
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{srv.Addr}})
	defer client.Close()
	for _, want := range []int{1, 0} {
		result, err := redis_rate.NewLimiter(client).Allow(t.Context(), "ada", redis_rate.PerMinute(1))
		require.NoError(t, err)
		require.Equal(t, want, result.Allowed)
	}
}
