package compat

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/redis/rueidis/rueidisaside"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRueidisHearsOfAScriptsWrite(t *testing.T) {
	client, err := rueidis.NewClient(rueidisDefaults(start(t)))
	require.NoError(t, err)
	defer client.Close()
	ctx, count := t.Context(), rueidis.NewLuaScript("return redis.call('INCR', KEYS[1])")
	get := func() rueidis.RedisResult { return client.DoCache(ctx, client.B().Get().Key("n").Cache(), time.Hour) }

	for want := int64(1); want <= 3; want++ {
		require.NoError(t, count.Exec(ctx, client, []string{"n"}, nil).Error())
		require.Eventually(t, func() bool { n, _ := get().AsInt64(); return n == want }, patience, time.Millisecond)
		require.True(t, get().IsCacheHit())
	}
}

func TestRueidisAsideLoadsOnce(t *testing.T) {
	cache, err := rueidisaside.NewClient(rueidisaside.ClientOption{ClientOption: rueidisDefaults(start(t))})
	require.NoError(t, err)
	defer cache.Close()
	var loads atomic.Int32
	require.Equal(t, 100, winners(func() bool {
		value, err := cache.Get(t.Context(), patience, "page", func(context.Context, string) (string, error) {
			loads.Add(1)
			return "text", nil
		})
		return assert.NoError(t, err) && value == "text"
	}))
	require.EqualValues(t, 1, loads.Load())
}
