package servertest_test

import (
	"context"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

// CountAttempt is the code under test. It counts a user's attempts in the minute since the first.
func CountAttempt(ctx context.Context, client redis.Cmdable, user string) (int64, error) {
	pipe := client.TxPipeline()
	attempts := pipe.HIncrBy(ctx, "attempts", user, 1)
	pipe.HExpireWithArgs(ctx, "attempts", time.Minute, redis.HExpireArgs{NX: true}, user)
	_, err := pipe.Exec(ctx)
	return attempts.Val(), err
}

func TestAttemptsAreForgottenAfterAMinute(t *testing.T) {
	srv := servertest.Start(t, server.Options{})
	client := redis.NewClient(&redis.Options{Addr: srv.Addr})
	defer client.Close()

	for _, want := range []int64{1, 2, 1} {
		attempts, err := CountAttempt(t.Context(), client, "ada")
		require.NoError(t, err)
		require.Equal(t, want, attempts)
		srv.Advance(30 * time.Second)
	}
}
