package store_test

import (
	"bytes"
	"log/slog"
	"maps"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestAFieldWithoutANameIsNotItsKey(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	heard := record(s, store.Expired)
	must(s.HSet("hash", "", "f", inSecond))
	require.NoError(t, s.Set("string", "s", inHour))
	clock.Add(time.Hour)
	assert.Equal(t, 2, s.Sweep())
	events := heard.take()
	assert.Equal(t, []store.Event{
		{Key: "hash", Value: "f", Deadline: time.UnixMilli(epoch + 1000), Cause: store.Expired, IsField: true, KeyGone: true},
		{Key: "string", Value: "s", Deadline: time.UnixMilli(epoch + 3_600_000), Cause: store.Expired, KeyGone: true},
	}, events)
	assert.Equal(t, []store.Type{store.TypeHash, store.TypeString}, []store.Type{events[0].Type(), events[1].Type()})
	assert.Empty(t, maps.Collect(events[0].Fields()))
}

func TestAHashsOwnDeadlineTellsTheFieldsThatItEnded(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	heard := record(s, allCauses)
	fillHash(s, "h", 100, inHour)
	want := must(s.HGetAll("h"))
	must(s.HSet("h", "brief", "b", inSecond))
	must(s.Expire("h", expiry.After(time.Minute), expiry.Always))
	clock.Add(2 * time.Hour)
	assert.Equal(t, 2, s.Sweep())

	fillHash(s, "h", 5, never)
	events := heard.take()
	require.Len(t, events, 2)
	assert.Equal(t, told{"h", "brief", "b", time.UnixMilli(epoch + 1000), store.Expired, true, false, nil}, toldOf(events[0]))
	assert.Equal(t, told{"h", "", "", time.UnixMilli(epoch + 60_000), store.Expired, false, true, want}, toldOf(events[1]))
}

func TestCauseNames(t *testing.T) {
	assert.Equal(t, "Expired|Evicted|Deleted|Replaced", allCauses.String())
	assert.Equal(t, "Deleted", store.Deleted.String())
}

func TestAMassExpiryIsToldExactlyOnce(t *testing.T) {
	count := scaled(1_000_000, 50_000)
	clock := newHandClock(epoch)
	s := open(t, store.Options{Clock: clock})
	keyOf := func(i int) string { // half in one hash, and half in hashes of five
		if i%2 == 0 {
			return "big"
		}
		return numbered("k", i/10)
	}
	for i := range count {
		must(s.HSet(keyOf(i), strconv.Itoa(i), strconv.Itoa(-i), inSecond))
	}
	times, keysGone, wrong := make([]uint8, count), 0, 0
	s.Subscribe(store.Expired, func(e store.Event) {
		i := must(strconv.Atoi(e.Field))
		times[i]++
		if e.KeyGone {
			keysGone++
		}
		if e.Key != keyOf(i) || e.Value != strconv.Itoa(-i) || e.Deadline.UnixMilli() != epoch+1000 {
			wrong++
		}
	})

	// Reads, deletions, writes and two sweeps all compete to find them.
	clock.Add(time.Second)
	var running sync.WaitGroup
	for first, find := range []func(key, field string){
		func(key, field string) { assert.False(t, must(s.HExists(key, field))) },
		func(key, field string) { assert.False(t, must(s.HSetXX(key, field, "v", never))) },
		func(key, _ string) { assert.Zero(t, must(s.HDel(key, "1"))) },
	} {
		running.Go(func() {
			for i := first; i < count; i += 97 {
				find(keyOf(i), strconv.Itoa(i))
			}
		})
	}
	s.Sweep()
	running.Wait()
	s.Sweep()

	assert.Equal(t, count, bytes.Count(times, []byte{1}))
	assert.Equal(t, count/10+1, keysGone)
	assert.Zero(t, wrong)
	stats := s.Stats()
	assert.EqualValues(t, count, stats.ExpiredLazily+stats.ExpiredBySweeper)
	assert.Zero(t, stats.Bytes)
}

func TestConcurrentWritesAreToldInOrder(t *testing.T) {
	s := open(t, store.Options{EventBuffer: 8})
	heard := record(s, store.Replaced)
	var running sync.WaitGroup
	for range 4 {
		running.Go(func() {
			for range 1000 {
				must(s.HIncrBy("h", "f", 1, never))
			}
		})
	}
	running.Wait()
	s.Sweep()
	events := heard.take()
	require.Len(t, events, 3999)
	for i, e := range events {
		require.Equal(t, strconv.Itoa(i+1), e.Value)
	}
}

// In a bubble, a deadlock over events fails at once.
func TestHandlersThatWriteDoNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 1})
		s.Subscribe(store.Expired, func(e store.Event) {
			assert.NoError(t, s.Update([]string{e.Key, "last"}, func(tx *store.Tx) error {
				return tx.Set("last", e.Field, never)
			}))
			must(s.HIncrBy(e.Key, "expired", 1, never))
			s.Sweep()
		})
		s.Subscribe(store.Replaced, func(e store.Event) {
			if e.Key == "last" {
				must(s.HIncrBy("h", "replaced", 1, never))
			}
		})
		fillHash(s, "h", 500, inSecond)
		time.Sleep(time.Second)
		synctest.Wait()
		assert.Equal(t, map[string]string{"expired": "500", "replaced": "499"}, must(s.HGetAll("h")))
	})
}

func TestAHandlerThatDoesNotReturnLosesOnlyThatEvent(t *testing.T) {
	var logged bytes.Buffer
	defer slog.SetDefault(slog.Default())
	slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
	s, _ := openManual(t, store.Options{})
	var heard recorder
	s.Subscribe(store.Deleted, func(e store.Event) {
		switch e.Field {
		case "f1":
			panic("out of tea")
		case "f3":
			runtime.Goexit()
		}
		heard.add(e)
	})
	fillHash(s, "h", 5, never)
	must(s.HDel("h", "f0", "f1", "f2", "f3", "f4"))
	s.Sweep()
	assert.Equal(t, []string{"Deleted h.f0=v0", "Deleted h.f2=v2", "Deleted h.f4=v4"}, heard.brief())
	assert.EqualValues(t, 2, s.Stats().HandlerPanics)
	assert.Contains(t, logged.String(), "out of tea")
}

func TestEndingASubscription(t *testing.T) {
	type ending func(s *store.Store, stop func())
	byStop := func(_ *store.Store, stop func()) { stop(); stop() }
	byClose := func(s *store.Store, _ func()) { _ = s.Close() }
	for name, c := range map[string]struct {
		inside, outside ending
		want            int
	}{
		"stop from inside drops the queue":  {inside: byStop, want: 1},
		"stop from outside delivers it":     {outside: byStop, want: 3},
		"Close from inside delivers it":     {inside: byClose, want: 3},
		"Close from outside delivers it":    {outside: byClose, want: 3},
		"Close from both sides delivers it": {inside: byClose, outside: byClose, want: 3},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := open(t, store.Options{})
				var heard recorder
				var stop func()
				stop = s.Subscribe(store.Deleted, func(e store.Event) {
					time.Sleep(time.Second)
					heard.add(e)
					if c.inside != nil {
						c.inside(s, stop)
					}
				})
				fillHash(s, "h", 4, never)
				must(s.HDel("h", "f0", "f1", "f2"))
				if c.outside != nil {
					c.outside(s, stop)
				} else {
					time.Sleep(time.Minute)
				}
				assert.Len(t, heard.take(), c.want)

				_, _ = s.Del("h")
				time.Sleep(time.Minute)
				assert.Empty(t, heard.take())
			})
		})
	}
}

func TestSweepInsideAHandlerDoesItsWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, clock := openManual(t, store.Options{EventBuffer: 2})
		swept := 0
		s.Subscribe(store.Deleted|store.Expired, func(store.Event) { swept += s.Sweep() })
		fillHash(s, "h", 100, inSecond)
		fillHash(s, "trigger", 1, never)
		clock.Add(time.Second)
		must(s.Del("trigger"))
		synctest.Wait()
		assert.Equal(t, 100, swept)
	})
}
