package store_test

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// smallBound is a cap, and so also the bound of each queue of events.
const smallBound = 4 << 20

var kibibyte = strings.Repeat("v", 1<<10)

// ended is a context with which no write waits for a handler.
func ended() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// untilRefused repeats a write until it fails, and returns how often it did not.
func untilRefused(t *testing.T, write func(i int) error) (written int) {
	t.Helper()
	for ; written < 100_000; written++ {
		if err := write(written); err != nil {
			assert.ErrorIs(t, err, store.ErrBacklog)
			return written
		}
	}
	t.Error("the queue has no bound")
	return written
}

func TestAQueueHasABoundWhoeverWrites(t *testing.T) {
	fill := func(t *testing.T, s store.Commands) int {
		return untilRefused(t, func(int) error { return s.Set("k", kibibyte, never) })
	}
	inHandlerOf := func(t *testing.T, host, s *store.Store) (written int) {
		host.SubscribePrefix("trigger", store.Deleted, func(store.Event) { written = fill(t, s) })
		require.NoError(t, host.Set("trigger", "", never))
		must(host.Bind(ended()).Del("trigger"))
		synctest.Wait()
		return written
	}
	for name, writer := range map[string]func(*testing.T, *store.Store) int{
		"a worker":                func(t *testing.T, s *store.Store) int { return fill(t, s) },
		"one that does not wait":  func(t *testing.T, s *store.Store) int { return fill(t, s.Bind(ended())) },
		"a handler":               func(t *testing.T, s *store.Store) int { return inHandlerOf(t, s, s) },
		"another store's handler": func(t *testing.T, s *store.Store) int { return inHandlerOf(t, open(t, store.Options{}), s) },
		"a loader": func(t *testing.T, s *store.Store) (written int) {
			must(s.GetOrLoad(t.Context(), "loaded", func(context.Context) (string, expiry.When, error) {
				written = fill(t, s)
				return "v", never, nil
			}))
			return written
		},
		"transactions": func(t *testing.T, s *store.Store) int {
			return untilRefused(t, func(int) error {
				return s.Update([]string{"k"}, func(tx *store.Tx) error { return tx.Set("k", kibibyte, never) })
			})
		},
		"writes to several keys": func(t *testing.T, s *store.Store) int {
			return untilRefused(t, func(int) error {
				return s.MSet(never, store.Pair{Name: "k", Value: kibibyte}, store.Pair{Name: "other"})
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := open(t, store.Options{MaxBytes: smallBound})
				handler := stallPrefix(s, "k", store.Written)
				written := writer(t, s)
				assert.InDelta(t, smallBound, s.Stats().Backlog, 3<<10, "the bound, the largest call and the last")
				assert.EqualValues(t, written, s.Stats().BacklogEvents)
				assert.Equal(t, written, handler.release(), "no event is lost")
				assert.Zero(t, s.Stats().Backlog)
				assert.NoError(t, s.Set("k", kibibyte, never))
			})
		})
	}
}

func TestAFullQueueRefusesOnlyWhatWouldAddToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{MaxBytes: smallBound})
		handler := stallPrefix(s, "jobs:", everyCause)
		defer handler.release()
		b := s.Bind(ended())
		fillHash(b, "jobs:h", 4, inHour)
		untilRefused(t, func(int) error { return b.Set("jobs:k", kibibyte, never) })

		before, backlog := snapshotOf(s), s.Stats().Backlog
		for name, err := range map[string]error{
			"HSet":    errOf(b.HSet("jobs:h", "f0", "new", never)),
			"IncrBy":  errOf(b.IncrBy("jobs:n", 1, never)),
			"HExpire": errOf(b.HExpire("jobs:h", "f0", inSecond, expiry.Always)),
			"Persist": errOf(b.HPersist("jobs:h", "f0")),
			"Rename":  b.Rename("jobs:h", "jobs:i"),
			"Copy":    b.Copy("jobs:h", "jobs:copy"),
			"Restore": s.Restore(bytes.NewReader(before)),
		} {
			assert.ErrorIs(t, err, store.ErrBacklog, name)
		}
		assert.Equal(t, "v", must(s.GetOrLoad(t.Context(), "jobs:loaded", takes(0, "v"))), "a load is returned, though not kept")
		assert.Equal(t, before, snapshotOf(s))
		assert.Equal(t, backlog, s.Stats().Backlog)

		assert.Equal(t, "v0", must(b.HGet("jobs:h", "f0")))
		assert.Equal(t, 1, must(b.HDel("jobs:h", "f0")))
		assert.Equal(t, "v1", must(b.HGetDel("jobs:h", "f1")))
		assert.Equal(t, 2, must(b.Del("jobs:h", "jobs:k")))
		assert.NoError(t, s.Set("logins:ada", "v", never), "nor is another prefix's write refused")
		assert.NoError(t, b.FlushAll())
	})
}

func TestWhatLeavesTheStoreCannotPileUpInAQueue(t *testing.T) {
	for name, c := range map[string]struct {
		cause    store.Cause
		eviction store.Eviction
		round    func(s store.Backend, clock *handClock, key string) error
	}{
		"deletions": {store.Deleted, store.EvictNone, func(s store.Backend, _ *handClock, key string) error {
			return errors.Join(s.Set(key, kibibyte, never), errOf(s.Del(key)))
		}},
		"evictions": {store.Evicted, store.EvictCold, func(s store.Backend, _ *handClock, key string) error {
			return s.Set(key, kibibyte, never)
		}},
		"expiries": {store.Expired, store.EvictNone, func(s store.Backend, clock *handClock, key string) error {
			defer clock.Add(time.Second)
			return s.Set(key, kibibyte, inSecond)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, clock := openManual(t, store.Options{MaxBytes: smallBound, Eviction: c.eviction})
				handler := stall(s, c.cause)
				defer handler.release()
				untilRefused(t, func(i int) error { return c.round(s.Bind(ended()), clock, numbered("k", i)) })
				assert.InDelta(t, smallBound, s.Stats().Backlog, smallBound/64)
			})
		})
	}
}

func TestNoSingleCallFillsAQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		handler := stall(s, store.Written)
		b := s.Bind(ended())
		require.NoError(t, b.Set("large", strings.Repeat("v", 129<<20), never))
		assert.NoError(t, b.Set("next", "v", never))
		assert.Equal(t, 2, handler.release())
	})
}

func TestAWriteThatGivesAHandlerNothingNeverWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, clock := openManual(t, store.Options{EventBuffer: eventBuffer})
		handler := stall(s, store.Expired)
		start := time.Now()
		for i := range 20 * eventBuffer {
			key := numbered("k", i)
			require.NoError(t, s.Set(key, kibibyte, inSecond))
			require.NoError(t, s.MSet(inSecond, store.Pair{Name: key}))
			must(s.GetOrLoad(t.Context(), numbered("loaded", i), takes(0, "v")))
			clock.Add(time.Second)
			require.Zero(t, must(s.Exists(key))) // a read finds it expired
		}
		assert.Zero(t, time.Since(start))
		assert.Equal(t, 20*eventBuffer, handler.release())
	})
}

func TestAWriteWaitsForItsOwnEventsAndNotForTheWholeBacklog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, clock := openManual(t, store.Options{EventBuffer: eventBuffer})
		s.Subscribe(store.Expired, func(store.Event) { time.Sleep(time.Millisecond) })
		fillHash(s, "logins", 60_000, inSecond)
		fillHash(s, "counters", 3, inSecond)
		clock.Add(time.Second)
		must(s.HLen("logins"))
		start := time.Now()
		must(s.HIncrBy("counters", "f0", 1, inSecond))
		assert.Equal(t, 3*time.Millisecond, time.Since(start))
	})
}

func TestWaitingWritersTakeTurnsWhateverTheirSize(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 16})
		s.Subscribe(store.Written, func(store.Event) { time.Sleep(time.Millisecond) })
		writes := []func() error{
			func() error { return s.Set("large", kibibyte, never) },
			func() error {
				return s.Update([]string{"k"}, func(tx *store.Tx) error { return tx.Set("k", "v", never) })
			},
		}
		for range 98 {
			writes = append(writes, func() error { return errOf(s.IncrBy("n", 1, never)) })
		}
		turns := make([]int, len(writes))
		var running sync.WaitGroup
		end := time.Now().Add(5 * time.Second)
		for i, write := range writes {
			running.Go(func() {
				for ; time.Now().Before(end); turns[i]++ {
					assert.NoError(t, write())
				}
			})
		}
		running.Wait()
		for i, got := range turns {
			assert.InDelta(t, 50, got, 20, "writer %d", i)
		}
	})
}

func TestAWaitForAHandlerEndsWithItsContext(t *testing.T) {
	for name, write := range map[string]func(context.Context, *store.Store) error{
		"a write": func(ctx context.Context, s *store.Store) error { return s.Bind(ctx).Set("k", "v", never) },
		"a transaction": func(ctx context.Context, s *store.Store) error {
			return s.Bind(ctx).Atomically([]string{"k"}, func(tx store.Commands) error { return tx.Set("k", "v", never) })
		},
		"a load": func(ctx context.Context, s *store.Store) error { return errOf(s.GetOrLoad(ctx, "k", takes(0, "v"))) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, store.Options{EventBuffer: 2})
			handler := stall(s, store.Written)
			fillHash(s, "h", 2, never)
			start := time.Now()
			assert.NoError(t, write(within(t, 30*time.Millisecond), s), "%s is done, and says so", name)
			assert.Equal(t, 30*time.Millisecond, time.Since(start), name)
			assert.Equal(t, "v", must(s.Get("k")), name)
			assert.Equal(t, 3, handler.release(), name)
		})
	}
}

func TestAWaitForASlowTransactionEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		release := holdShard(s, "a")
		for _, op := range operations {
			start := time.Now()
			b := s.Bind(within(t, time.Second)).(*store.Store)
			assert.ErrorIs(t, op.run(b, validArgs).err, context.DeadlineExceeded, op.name)
			assert.Equal(t, time.Second, time.Since(start), op.name)
		}
		assert.ErrorIs(t, errOf(s.GetOrLoad(within(t, time.Second), "a", takes(0, "v"))), context.DeadlineExceeded)
		release()
		assert.Zero(t, must(s.DBSize()))
		assert.NoError(t, s.Bind(ended()).Set("a", "v", never), "a call that need not wait goes ahead")
	})
}

func TestAWaitForRoomEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
		held, large := keyIn(s, 0, "k"), strings.Repeat("v", maxBytes*2/5)
		for i := range 7 {
			must(s.HSet(held, numbered("f", i), large[:maxBytes/8], never))
		}
		release := holdShard(s, held) // which has all that could be evicted
		done := make(chan error)
		go func() { done <- s.Bind(within(t, time.Minute)).Set(keyIn(s, 1, "k"), large, never) }()
		time.Sleep(time.Second)

		assert.ErrorIs(t, s.Bind(within(t, time.Second)).Set(keyIn(s, 2, "k"), large, never), context.DeadlineExceeded)
		assert.Zero(t, must(s.Exists(keyIn(s, 2, "k"))), "it had not begun")
		assert.NoError(t, <-done, "it had stored, and was waiting to evict")
		release()
	})
}

func TestASlowHandlerOfOnePrefixHasNoEffectOnAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 8})
		jobs := stallPrefix(s, "jobs:", everyCause)
		var logins recorder
		s.SubscribePrefix("logins:", store.Expired|store.Deleted, logins.add)
		fillHash(s.Bind(ended()), "jobs:mail", 1000, inSecond)

		start := time.Now()
		fillHash(s, "logins:ada", 100, expiry.After(2*time.Second))
		fillHash(s, "logins", 100, expiry.After(2*time.Second))
		assert.Zero(t, time.Since(start))
		time.Sleep(2 * time.Second)
		synctest.Wait()
		assert.Len(t, logins.take(), 100)
		assert.Zero(t, s.Stats().Fields)

		require.NoError(t, s.MSet(never, store.Pair{Name: "logins:bob", Value: "v"}, store.Pair{Name: "other"}))
		require.NoError(t, s.FlushAll())
		synctest.Wait()
		assert.Equal(t, []string{"Deleted logins:bob=v"}, logins.brief())
		assert.Equal(t, 2000, jobs.release())
	})
}

func TestStatsShowTheExpiriesThatWaitInTheStoreAndInTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: eventBuffer})
		handler := stall(s, store.Expired)
		const count = 5000
		fillHash(s, "h", count/2, inSecond)
		for i := range count / 2 {
			require.NoError(t, s.Set(numbered("k", i), "v", inSecond))
		}
		fillHash(s, "alive", 10, inHour)
		stored := s.Stats().Bytes
		time.Sleep(3 * time.Second)
		waiting := s.Stats()
		assert.Greater(t, waiting.Fields+waiting.Keys, int64(count-eventBuffer), "the sweeper has paused")
		assert.EqualValues(t, count, waiting.BacklogEvents)
		assert.InDelta(t, stored, waiting.Backlog, float64(stored)/2)

		must(s.DBSize()) // which moves them all to the queue
		time.Sleep(2 * time.Second)
		assert.EqualValues(t, count, s.Stats().BacklogEvents)
		assert.Less(t, s.Stats().Backlog, stored, "an expiry that waits costs no more than its entry did")
		assert.Equal(t, count, handler.release())
		assert.Equal(t, [2]int64{}, [2]int64{s.Stats().BacklogEvents, s.Stats().Backlog})
	})
}

func TestAHandlerThatStallsIsLoggedOnceForEachStall(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		var handled atomic.Int64
		s.SubscribePrefix("jobs:", store.Written, func(e store.Event) {
			time.Sleep(must(time.ParseDuration(e.Value)))
			handled.Add(1)
		})
		for _, takes := range []string{"9s", "9s", "1h", "9s", "1m"} {
			require.NoError(t, s.Set("jobs:k", takes, never))
		}
		time.Sleep(2 * time.Hour)
		assert.EqualValues(t, 5, handled.Load())
	})
	assert.Equal(t, 2, strings.Count(logged.String(), `stalled" seconds=10 prefix=jobs:`), logged.String())
}
