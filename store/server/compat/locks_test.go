package compat

import (
	"context"
	"testing"
	"time"

	"github.com/bsm/redislock"
	"github.com/go-redsync/redsync/v4"
	"github.com/go-redsync/redsync/v4/redis/goredis/v9"
	"github.com/redis/rueidis/rueidislock"
	"github.com/stretchr/testify/require"
)

func TestRedsync(t *testing.T) {
	srv := start(t)
	locks := redsync.New(goredis.NewPool(goRedis(t, srv)))
	mutex := func() *redsync.Mutex { return locks.NewMutex("job", redsync.WithExpiry(time.Hour)) }

	first := mutex()
	require.NoError(t, first.TryLock())
	srv.Advance(59 * time.Minute)
	extended, err := first.Extend()
	require.NoError(t, err)
	require.True(t, extended)
	srv.Advance(59 * time.Minute)
	require.Error(t, mutex().TryLock())

	srv.Advance(time.Minute)
	_, err = first.Unlock()
	require.ErrorIs(t, err, redsync.ErrLockAlreadyExpired)
	second := mutex()
	require.NoError(t, second.TryLock())
	released, err := second.Unlock()
	require.NoError(t, err)
	require.True(t, released)
	require.Equal(t, 1, winners(func() bool { return mutex().TryLock() == nil }))
}

func TestRedislock(t *testing.T) {
	srv, ctx := start(t), t.Context()
	locks := redislock.New(goRedis(t, srv))
	obtain := func() (*redislock.Lock, error) { return locks.Obtain(ctx, "job", time.Hour, nil) }

	lock, err := obtain()
	require.NoError(t, err)
	_, err = obtain()
	require.ErrorIs(t, err, redislock.ErrNotObtained)
	require.NoError(t, lock.Refresh(ctx, 2*time.Hour, nil))
	srv.Advance(90 * time.Minute)
	left, err := lock.TTL(ctx)
	require.NoError(t, err)
	require.Equal(t, 30*time.Minute, left)

	srv.Advance(left)
	require.ErrorIs(t, lock.Release(ctx), redislock.ErrLockNotHeld)
	require.Equal(t, 1, winners(func() bool { _, err := obtain(); return err == nil }))
}

// This lock learns by client-side caching that it is free, or lost.
func TestRueidisLock(t *testing.T) {
	srv := start(t)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	locker := func() rueidislock.Locker {
		l, err := rueidislock.NewLocker(rueidislock.LockerOption{
			ClientOption: rueidisDefaults(srv), KeyMajority: 1, KeyValidity: time.Hour, TryNextAfter: patience,
		})
		require.NoError(t, err)
		t.Cleanup(l.Close)
		return l
	}
	first, second := locker(), locker()

	_, release, err := first.WithContext(ctx, "job")
	require.NoError(t, err)
	_, _, err = second.TryWithContext(ctx, "job")
	require.ErrorIs(t, err, rueidislock.ErrNotLocked)
	go release()
	held, release, err := second.WithContext(ctx, "job")
	require.NoError(t, err)
	defer release()

	srv.Advance(2 * time.Hour)
	<-held.Done()
	require.NoError(t, ctx.Err(), "the holder never heard that its lock had expired")
}
