package store_test

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const eventBuffer = 200

// stalled is a subscriber that handles nothing until it is released.
type stalled struct {
	gate    chan struct{}
	handled atomic.Int64
}

func stall(s *store.Store, causes store.Cause) *stalled { return stallPrefix(s, "", causes) }

func stallPrefix(s *store.Store, prefix string, causes store.Cause) *stalled {
	h := &stalled{gate: make(chan struct{})}
	s.SubscribePrefix(prefix, causes, func(store.Event) {
		<-h.gate
		h.handled.Add(1)
	})
	return h
}

// release returns how many events were handled once all have come to rest.
func (h *stalled) release() int {
	close(h.gate)
	synctest.Wait()
	return int(h.handled.Load())
}

func TestASlowHandlerPausesTheSweeperAndChangesNoReply(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: eventBuffer})
		handler := stall(s, store.Expired)
		fillHash(s, "h", 5000, inSecond)
		must(s.HSet("h", "stays", "v", never))
		time.Sleep(time.Minute)

		stats := s.Stats()
		assert.Greater(t, stats.ExpiredBySweeper, int64(eventBuffer/2))
		assert.Less(t, stats.ExpiredBySweeper, int64(eventBuffer))
		assert.Equal(t, 59*time.Second, stats.SweepLag)
		for i := range 5 * eventBuffer {
			assert.NoError(t, s.Set(numbered("k", i), "v", never), "a mass expiry alone holds up no writer")
		}
		assert.False(t, must(s.HExists("h", "f4999")))
		assert.Equal(t, 1, must(s.HLen("h")), "nor does a read wait")
		assert.NoError(t, s.Set("other", "v", never), "nor the next write that causes no event")
		assert.Equal(t, 5000, handler.release())
	})
}

func TestASlowHandlerHoldsUpWriters(t *testing.T) {
	const rounds = 20 * eventBuffer
	for name, c := range map[string]struct {
		options store.Options
		causes  store.Cause
		round   func(s *store.Store, clock *handClock, key string)
	}{
		"overwrites": {causes: store.Replaced, round: func(s *store.Store, _ *handClock, _ string) {
			must(s.Append("k", "v"))
		}},
		"transactions": {causes: store.Deleted, round: func(s *store.Store, _ *handClock, key string) {
			_ = s.UpdateAll(func(tx *store.Tx) error { must(tx.Append(key, "v")); return errOf(tx.Del(key)) })
		}},
		"evictions": {store.Options{MaxBytes: 2000, Eviction: store.EvictLRU}, store.Evicted, func(s *store.Store, _ *handClock, key string) {
			must(s.Append(key, "v"))
		}},
		"writes that make room in other shards": {store.Options{MaxBytes: 500}, store.Expired, func(s *store.Store, clock *handClock, key string) {
			must(s.SetNX(key, "v", expiry.AfterMilli(1)))
			clock.Add(time.Second)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				c.options.EventBuffer = eventBuffer
				s, clock := openManual(t, c.options)
				handler := stall(s, c.causes)
				var done atomic.Int64
				go func() {
					for i := range rounds {
						c.round(s, clock, numbered("k", i))
						done.Add(1)
					}
				}()
				synctest.Wait()
				assert.GreaterOrEqual(t, done.Load(), int64(eventBuffer))
				assert.Less(t, done.Load(), int64(2*eventBuffer+50))
				assert.InDelta(t, rounds, handler.release(), 50, "all but those still in the store")
				assert.EqualValues(t, rounds, done.Load())
			})
		})
	}
}

func TestCloseReleasesThoseWhoWaitForAHandler(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 1})
		handler := stall(s, allCauses)
		fillHash(s, "h", 3, never)
		var returned atomic.Int64
		go func() { must(s.HDel("h", "f0", "f1", "f2")); returned.Add(1) }()
		synctest.Wait()
		go func() { s.Sweep(); returned.Add(1) }()
		synctest.Wait()
		assert.Zero(t, returned.Load())

		go func() { _ = s.Close(); returned.Add(1) }()
		synctest.Wait()
		assert.EqualValues(t, 2, returned.Load(), "Close itself waits for the handler")
		assert.Equal(t, 3, handler.release())
		assert.EqualValues(t, 3, returned.Load())
	})
}

func TestDropEventsHoldsUpNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: eventBuffer, DropEvents: true})
		handler := stall(s, allCauses)
		fillHash(s, "h", 1000, inHour)
		fillHash(s, "h", 1000, inSecond)
		time.Sleep(time.Minute)
		stats := s.Stats()
		require.Equal(t, eventBuffer, handler.release())
		assert.Zero(t, stats.Fields)
		assert.EqualValues(t, 2000-eventBuffer, stats.EventsDropped)
	})
}

func TestAWriteWaitsForAHandlerThatOnlyItsFirstEventsReach(t *testing.T) {
	for due := 600; due < 700; due++ { // wherever a batch of events may end
		synctest.Test(t, func(t *testing.T) {
			s, clock := openManual(t, store.Options{EventBuffer: eventBuffer})
			handler := stall(s, store.Expired)
			record(s, store.Deleted)
			fillHash(s, "h", due, inSecond)
			must(s.HSet("h", "stays", "v", never))
			clock.Add(time.Second)
			var returned atomic.Bool
			go func() { must(s.Del("h")); returned.Store(true) }()
			synctest.Wait()
			assert.False(t, returned.Load(), due)
			assert.Equal(t, due, handler.release())
		})
	}
}
