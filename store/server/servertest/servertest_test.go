package servertest_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

func TestAFieldExpiresWhenTheTestSaysSo(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client := redis.NewClient(&redis.Options{Addr: srv.Addr})
	defer client.Close()
	ctx := t.Context()

	require.NoError(t, client.HSet(ctx, "session", "token", "abc").Err())
	require.NoError(t, client.HExpireAt(ctx, "session", srv.Clock.Now().Add(time.Hour), "token").Err())
	srv.Advance(time.Hour - time.Millisecond)
	require.Equal(t, "abc", client.HGet(ctx, "session", "token").Val())

	srv.Advance(time.Millisecond)
	require.Zero(t, srv.Store.Stats().Fields)
	require.ErrorIs(t, client.HGet(ctx, "session", "token").Err(), redis.Nil)
}
