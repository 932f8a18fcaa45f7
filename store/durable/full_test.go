package durable

import (
	"context"
	"errors"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
	"github.com/wilt/wilt/store/internal/engine"
)

// fillUp writes until a disk of that size refuses, and returns how many keys it took.
func fillUp(t *testing.T, s *Store, d *simdisk.Disk, size int) (keys int) {
	d.Limit(size)
	for ; ; keys++ {
		if err := s.Set(numbered("k", keys), strings.Repeat("v", 100), never); err != nil {
			require.ErrorIs(t, err, ErrUnwritable, "no write was left uncertain")
			require.ErrorIs(t, err, syscall.ENOSPC)
			if time.Sleep(time.Minute); s.DiskStats().Failure != nil {
				return keys
			}
			keys-- // A compaction had the room for a moment.
		}
	}
}

func TestAFullDiskTakesDeletionsAlsoAfterARestart(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		for size := 20_000; size < 120_000; size += 19_000 {
			synctest.Test(t, func(t *testing.T) {
				d := simdisk.New()
				s := mustOpen(t, d, Options{Sync: mode}, scaled)
				keys := fillUp(t, s, d, size)
				for round := range 3 {
					require.Equal(t, keys-round, must(s.DBSize()))
					require.Equal(t, 1, must(s.Del(numbered("k", round))))
					require.NoError(t, failure(s.Expire("k9", expiry.After(time.Hour), expiry.Always)))
					require.NoError(t, s.Bind(engine.WithReserve(t.Context())).Set("k9", "claimed", never))
					require.ErrorIs(t, s.Set("more", "", never), ErrUnwritable)
					require.NoError(t, s.Sync())
					if round == 0 {
						require.NoError(t, s.Close())
					} else {
						d = syncedPart(d)
						d.Limit(sizeOf(d))
					}
					s = mustOpen(t, d, Options{Sync: mode}, scaled)
					require.ErrorIs(t, s.DiskStats().Failure, syscall.ENOSPC)
				}
			})
		}
	})
}

func TestWritesResumeWithoutRoomForASnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		fillUp(t, s, d, 100_000)
		d.Limit(115_000)
		time.Sleep(time.Hour)
		assert.ErrorIs(t, s.DiskStats().CompactionFailure, syscall.ENOSPC)
		assert.Less(t, sizeOf(d), 110_000, "attempts to compact do not use up the room")
		require.NoError(t, errors.Join(s.Set("more", "", never), s.Sync()))
		assert.Equal(t, contents(s), contents(mustOpen(t, syncedPart(d), Options{}, uncompacted)))
	})
}

func TestAWriteLargerThanTheReserveLastsOnceThereIsRoom(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		require.NoError(t, s.Set("before", "", never))
		d.Limit(sizeOf(d))
		require.ErrorIs(t, s.Set("large", strings.Repeat("v", 10_000), never), ErrUncertain)
		aSecond()
		assert.ErrorIs(t, failure(s.Del("before")), ErrUnwritable)
		assert.Len(t, contents(mustOpen(t, syncedPart(d), Options{}, scaled)), 1, "what came before is synced all the same")

		restarted := d.AfterKill()
		restarted.Limit(sizeOf(d))
		assert.Equal(t, 1, must(mustOpen(t, restarted, Options{}, scaled).Del("before")))

		d.Limit(0)
		aSecond()
		assert.Equal(t, DiskStats{Recoveries: 1, LogBytes: s.DiskStats().LogBytes}, s.DiskStats(), "it needed no snapshot")
		assert.Len(t, contents(mustOpen(t, syncedPart(d), Options{}, scaled)), 2)
	})
}

func TestDeletingAllFreesAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		fillUp(t, s, d, 20_000)
		require.NoError(t, s.FlushAll())
		aSecond()
		assert.NoError(t, s.Set("k", "v", never))
		assert.Less(t, sizeOf(d), 10_000)
	})
}

// A file system that copies on write has no room even to overwrite.
func TestOpenSucceedsOnADiskThatTakesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := diskWith(sample(t), "", nil)
		free := fill(d)
		s := mustOpen(t, d, Options{}, scaled)
		assert.Len(t, contents(s), sampleKeys)
		assert.ErrorIs(t, s.Set("k", "v", never), ErrUnwritable)
		free()
		aSecond()
		require.NoError(t, s.Set("k", "v", never))
		assert.Len(t, contents(mustOpen(t, d.AfterKill(), Options{}, scaled)), sampleKeys+1)
	})
}

func TestOnExpiredWaitsWhileTheDiskIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, clock := simdisk.New(), at(0)
		options := manual(clock)
		options.OnExpired = noteExpiry
		s := mustOpen(t, d, options, scaled)
		require.NoError(t, s.Set("job", "v", until(10)))
		fillUp(t, s, d, 20_000)
		clock.Store(10)
		require.Zero(t, must(s.Exists("job")))
		aSecond()
		assert.EqualValues(t, 1, s.DiskStats().Pending)
		d.Limit(0)
		s.Sweep()
		assert.Equal(t, []string{"job=v@10"}, must(s.HKeys(toldKey)))
	})
}

func TestAStalledDiskHoldsUpNoReadAndNoCallerPastItsContext(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		d, clock, thaw := simdisk.New(), at(0), make(chan struct{})
		options := manual(clock)
		options.Sync = mode
		limits := roomy
		limits.stalled = 1000
		s := mustOpen(t, d, options, limits)
		require.NoError(t, s.Set("due", "v", until(10)))
		d.Before(func(simdisk.Op) error {
			<-thaw
			return nil
		})
		set := func(key string) error {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			defer s.Store.Subscribe(store.Written, func(store.Event) { cancel() })()
			return s.Bind(ctx).Set(key, strings.Repeat("v", 600), never)
		}
		for _, key := range []string{"a", "b"} {
			err := set(key)
			assert.ErrorIs(t, err, ErrUncertain)
			assert.ErrorIs(t, err, context.Canceled)
		}
		assert.ErrorIs(t, set("c"), ErrUnwritable, "what waits for the disk has a bound")
		clock.Store(10)
		assert.ErrorIs(t, failure(s.Get("due")), store.ErrNotFound)
		assert.ErrorIs(t, s.DiskStats().Failure, errStalled)

		close(thaw)
		require.NoError(t, errors.Join(s.Sync(), s.Set("c", "", never)))
		assert.Len(t, contents(mustOpen(t, d.AfterKill(), manual(at(0)), roomy)), 3)
	})
}
