package store_test

import (
	"bytes"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	benclock "github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestTheSweeperIsPunctual(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		start := time.Now()
		var when []time.Duration
		s.Subscribe(store.Expired, func(store.Event) { when = append(when, time.Since(start)) })
		const century = 100 * 365 * 24 * time.Hour
		// Each deadline is before the one that the sweeper already sleeps for.
		for i, ttl := range []time.Duration{century, time.Hour, time.Second, time.Millisecond} {
			must(s.HSet(numbered("h", i%2), numbered("f", i), "v", expiry.After(ttl)))
			synctest.Wait()
		}
		must(s.HExpire("h0", "f2", expiry.After(time.Minute), expiry.Always))
		time.Sleep(century)
		synctest.Wait()
		assert.Equal(t, []time.Duration{time.Millisecond, time.Minute, time.Hour, century}, when)
		assert.Equal(t, store.Stats{ExpiredBySweeper: 4}, s.Stats())
	})
}

func TestTheSweeperHearsOfARestore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source, s := open(t, store.Options{}), open(t, store.Options{})
		fillHash(source, "h", 100, inSecond)
		synctest.Wait()
		require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(source))))
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Equal(t, store.Stats{ExpiredBySweeper: 100}, s.Stats())
	})
}

func TestTheSweeperNoticesAMovedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newHandClock(epoch)
		s := open(t, store.Options{Clock: clock})
		fillHash(s, "h", 100, inHour)
		synctest.Wait()
		clock.milli.Store(lastFieldMilli)
		time.Sleep(100 * time.Millisecond)
		synctest.Wait()
		assert.Equal(t, store.Stats{ExpiredBySweeper: 100}, s.Stats())

		reads := clock.reads.Load()
		time.Sleep(time.Hour)
		assert.Equal(t, reads, clock.reads.Load(), "with no deadline it sleeps for good")
	})
}

func TestTheSweeperRunsOnTheSystemClock(t *testing.T) {
	s := open(t, store.Options{})
	events := make(chan store.Event, 1)
	s.Subscribe(store.Expired, func(e store.Event) { events <- e })
	before := time.Now()
	require.NoError(t, s.Set("k", "v", expiry.AfterMilli(5)))
	e := <-events
	assert.WithinRange(t, e.Deadline, before, time.Now())
}

func TestManualSweepLeavesWhatNoCallMeets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{ManualSweep: true})
		fillHash(s, "h", 100, inSecond)
		time.Sleep(time.Hour)
		assert.EqualValues(t, 100, s.Stats().Fields)
		assert.Equal(t, 100, s.Sweep())
		assert.Zero(t, s.Sweep())
	})
}

func TestACallLeavesALiveHashToTheSweeper(t *testing.T) {
	for name, survivor := range map[string]expiry.When{"lasting": never, "later": expiry.At(time.UnixMilli(epoch).Add(time.Hour))} {
		s, clock := openManual(t, store.Options{})
		record(s, allCauses)
		const due = 5000
		fillHash(s, "h", due, inSecond)
		must(s.HSet("h", "survivor", "v", survivor))
		clock.Add(time.Second)

		assert.Equal(t, 1, must(s.Exists("h")), name)
		assert.True(t, must(s.HSet("h", "new", "v", survivor)), name)
		assert.Equal(t, 1, must(s.HDel("h", "new")), name)
		assert.Greater(t, s.Sweep(), due-100, name)
	}
}

func TestAHashThatEndsUnheardIsCountedInFull(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	fillHash(s, "h", 5000, never)
	must(s.HMExpire("h", inSecond, expiry.Always, must(s.HKeys("h"))...))
	must(s.Expire("h", inHour, expiry.Always))
	watch := must(s.Watch("h"))
	defer watch.Stop()
	clock.Add(time.Second)

	assert.Zero(t, must(s.HLen("h")))
	assert.Equal(t, store.Stats{ExpiredLazily: 5000, Hits: 1}, s.Stats())
	assert.NoError(t, s.View([]string{"h"}, func(tx *store.Tx) error {
		assert.True(t, must(tx.Changed(watch)))
		return nil
	}))
	must(s.HSet("h", "f", "v", never))
	assert.True(t, must(s.TTL("h")).NoDeadline())
}

func TestASweepGoesEarliestFirst(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, clock := openManual(t, store.Options{})
		heard := record(s, store.Expired)
		const count = 500
		for i := range count {
			require.NoError(t, sh.set(s, i, expiry.AfterMilli(int64(1+i*7919%count))))
		}
		clock.Add(time.Second)
		assert.Equal(t, count, s.Sweep())
		assert.True(t, slices.IsSortedFunc(heard.take(), func(a, b store.Event) int { return a.Deadline.Compare(b.Deadline) }))
	})
}

func TestAPausedSweepHonoursAClockThatSteppedBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock := newHandClock(epoch)
		s := openSharded(t, store.Options{Clock: clock, EventBuffer: eventBuffer}, 1)
		handler := stall(s, store.Expired)
		fillHash(s, "h", 1000, inHour)
		clock.Add(time.Hour)
		time.Sleep(time.Second)

		clock.Add(-time.Hour)
		assert.NoError(t, s.Set("fresh", "v", inSecond))
		swept := s.Stats().ExpiredBySweeper
		assert.EqualValues(t, swept, handler.release(), "nothing more is due")
		assert.Equal(t, 1, must(s.Exists("fresh")))
	})
}

func TestAMockThatStartsAtUnixZero(t *testing.T) {
	mock := benclock.NewMock()
	s := open(t, store.Options{Clock: mock, ManualSweep: true})
	heard := record(s, store.Expired)
	assert.Equal(t, mock.Now(), s.Now())
	must(s.HSet("h", "due", "v", expiry.At(mock.Now())))
	must(s.HSet("h", "f", "v", expiry.After(time.Nanosecond)))
	assert.Equal(t, []store.Item{{TTL: expiry.TTLWithout(expiry.NoField)}, {Value: "v", TTL: expiry.TTLUntilMilli(1, 1)}},
		must(s.HMGet("h", "due", "f")))
	mock.Add(time.Millisecond)
	assert.Equal(t, 1, s.Sweep())
	assert.Equal(t, time.UnixMilli(1), heard.take()[0].Deadline)
}

func TestAStoreThatNothingReachesIsCollectedUnlessItHasASubscriber(t *testing.T) {
	var stop func()
	dropped := func(subscribe func(*store.Store)) (collected bool) {
		s := must(store.New(store.Options{}))
		require.NoError(t, s.Set("k", "v", inHour))
		subscribe(s)
		gone := s.WhetherCollected()
		for range 20 { // a sweeper that is awake holds its store for a moment
			runtime.GC()
		}
		return gone()
	}
	assert.True(t, dropped(func(*store.Store) {}))
	assert.True(t, dropped(func(s *store.Store) { s.Subscribe(store.Expired, func(store.Event) {})() }))
	assert.False(t, dropped(func(s *store.Store) { stop = s.Subscribe(store.Expired, func(store.Event) {}) }))
	stop()
	for range 20 { // and so its sweeper ends, or the run would fail for the goroutine that is left
		runtime.GC()
	}
}
