package durable

import (
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
	"github.com/wilt/wilt/store/internal/effect"
)

func TestExpiriesThatFellWhileClosedAreTold(t *testing.T) {
	for _, compact := range []bool{false, true} {
		d, clock, e := simdisk.New(), at(0), &ears{}
		s := mustOpen(t, d, e.on(manual(clock)), uncompacted)
		require.NoError(t, s.Set("unswept", "1", until(10)))
		must(s.HSet("h", "later", "2", until(30)))
		clock.Store(20)
		if compact {
			require.NoError(t, s.Compact())
		}
		require.NoError(t, s.Close())

		for _, want := range [][]string{{"unswept=1@10", "h.later=2@30"}, nil} {
			s = mustOpen(t, d, e.on(manual(at(40))), uncompacted)
			s.Sweep()
			require.NoError(t, s.Close())
			assert.Equal(t, want, e.take())
		}
	}
}

func TestASlowHandlerHearsEachExpiryOnceAndMayWriteDuringClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const count = 3000
		d, told := simdisk.New(), map[string]int{}
		options := Options{Store: store.Options{EventBuffer: 2000}, OnExpired: func(s *store.Store, e store.Event) {
			time.Sleep(5 * time.Millisecond)
			told[e.Key]++
			assert.NoError(t, failure(s.HSet("retries", e.Key, "", never)))
		}}
		small := sizes{segment: 64 << 10, slack: 64 << 10}
		s := mustOpen(t, d, options, small)
		for i := range count {
			require.NoError(t, s.Set(numbered("job", i), "", expiry.After(time.Second)))
		}
		closes := 0
		for heard := 0; heard < count; closes++ {
			time.Sleep(time.Second + time.Millisecond)
			start := time.Now()
			require.NoError(t, s.Close())
			require.Less(t, time.Since(start), closeGrace+10*time.Millisecond)
			require.Less(t, closes, 10)
			heard = len(told)
			s = mustOpen(t, d, options, small)
			require.GreaterOrEqual(t, must(s.HLen("retries")), heard)
		}
		require.NoError(t, s.Close())
		assert.Greater(t, closes, 2)
		for key, times := range told {
			require.Equal(t, 1, times, key)
		}
	})
}

// stuck returns a disk on which the handler was killed in the first of three events.
func stuck(t *testing.T, compact bool) *simdisk.Disk {
	d, clock, release := simdisk.New(), at(0), make(chan struct{})
	options := manual(clock)
	options.OnExpired = func(*store.Store, store.Event) { <-release }
	s := mustOpen(t, d, options, uncompacted)
	require.NoError(t, s.Set("s", "1", until(10)))
	must(s.HSet("last", "f", "2", until(20)))
	must(s.HMSet("whole", never, store.Pair{Name: "a", Value: "3"}, store.Pair{Name: "b", Value: "4"}))
	must(s.Expire("whole", until(30), expiry.Always))
	clock.Store(30)
	for _, key := range []string{"s", "last", "whole"} {
		require.Zero(t, must(s.Exists(key)))
	}
	if compact {
		require.NoError(t, s.Compact())
	}
	synctest.Wait()
	assert.EqualValues(t, 3, s.DiskStats().Pending)
	defer close(release)
	return d.AfterKill()
}

func TestPendingExpiriesComeBackWhole(t *testing.T) {
	for _, compact := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			d := stuck(t, compact)
			// An owner with no handler, such as the command line, keeps them.
			s := mustOpen(t, d, manual(at(0)), uncompacted)
			require.NoError(t, s.Compact())
			require.NoError(t, s.Close())

			var events []store.Event
			options := manual(at(0))
			options.OnExpired = func(_ *store.Store, e store.Event) { events = append(events, e) }
			s = mustOpen(t, d, options, uncompacted)
			s.Sweep()
			require.Len(t, events, 3)
			for i, want := range []string{"s=1@10", "last.f=2@20", "whole=map[a:3 b:4]@30"} {
				assert.Equal(t, want, describe(events[i]))
				assert.True(t, events[i].KeyGone && events[i].Cause == store.Expired)
			}
			assert.Empty(t, contents(s), "what was told as expired stays gone")
			assert.Zero(t, s.DiskStats().Pending)
		})
	}
}

func TestAnExpiryIsSafeBeforeItIsTold(t *testing.T) {
	d, clock := simdisk.New(), at(0)
	var cut *simdisk.Disk
	options := manual(clock)
	options.Sync = SyncAlways
	options.OnExpired = func(*store.Store, store.Event) { cut = syncedPart(d) }
	s := mustOpen(t, d, options, uncompacted)
	require.NoError(t, s.Set("k", "v", until(10)))
	clock.Store(10)
	s.Sweep()
	assert.Empty(t, contents(mustOpen(t, cut, manual(at(0)), uncompacted)))
}

// dawdle lets whoever does not wait for the disk get ahead of it.
func dawdle(d *simdisk.Disk) {
	d.Before(func(simdisk.Op) error {
		for range 100 {
			runtime.Gosched()
		}
		return nil
	})
}

func TestWhatASweepOrAReadRemovesSurvivesAKill(t *testing.T) {
	for _, remove := range []func(*Store){
		func(s *Store) { s.Sweep() },
		func(s *Store) {
			must(s.Exists("k"))
			synctest.Wait()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, clock := simdisk.New(), at(0)
			s := mustOpen(t, d, manual(clock), uncompacted)
			require.NoError(t, s.Set("k", "v", until(10)))
			clock.Store(10)
			dawdle(d)
			remove(s)
			assert.Empty(t, contents(mustOpen(t, d.AfterKill(), manual(at(0)), uncompacted)))
		})
	}
}

func TestADebtThatVersion1RepeatedAfterItWasToldStaysTold(t *testing.T) {
	f := &found{outbox: &outbox{}, acked: map[uint64]uint64{}}
	for _, kind := range []effect.Kind{effect.Ack, effect.Pending} {
		var frame effect.Encoder
		frame.Add(&effect.Effect{Kind: kind, Number: 7})
		require.NoError(t, f.apply(string(frame.Bytes)))
	}
	assert.Zero(t, f.outbox.totals().count)
}

func TestASubscriberHearsOnlyWhatSurvivesAKill(t *testing.T) {
	d := simdisk.New()
	s := mustOpen(t, d, manual(at(0)), uncompacted)
	var kills []*simdisk.Disk
	stop := s.Subscribe(store.Written, func(store.Event) { kills = append(kills, d.AfterKill()) })
	dawdle(d)
	require.NoError(t, s.Set("k", "v", never))
	stop()
	assert.Len(t, contents(mustOpen(t, kills[0], manual(at(0)), uncompacted)), 1)
}

func TestAHandlerWhoseWriteFailedIsCalledAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, free := simdisk.New(), func() {}
		var errs []error
		s := mustOpen(t, d, Options{OnExpired: func(s *store.Store, e store.Event) {
			if len(errs) == 0 {
				free = fill(d)
				_ = s.Set("first", "", never)
			}
			errs = append(errs, s.Set("retry", e.Value, never))
		}}, uncompacted)
		require.NoError(t, s.Set("job", "v", expiry.After(time.Second)))
		time.Sleep(time.Minute)
		synctest.Wait()
		require.Len(t, errs, 1)
		require.ErrorIs(t, errs[0], ErrUnwritable)
		free()
		time.Sleep(2 * time.Second)
		s.Sweep()
		assert.Equal(t, []error{nil}, errs[1:])
		assert.Equal(t, "v", must(s.Get("retry")))
	})
}

func TestAHandlerThatPanicsIsToldAgainAfterTheNextOpen(t *testing.T) {
	d, clock, e := simdisk.New(), at(0), &ears{}
	options := manual(clock)
	options.OnExpired = func(*store.Store, store.Event) { panic("poison") }
	s := mustOpen(t, d, options, uncompacted)
	require.NoError(t, s.Set("k", "v", until(10)))
	clock.Store(10)
	s.Sweep()
	assert.EqualValues(t, 1, s.Stats().HandlerPanics)
	require.NoError(t, s.Close())
	mustOpen(t, d, e.on(manual(clock)), uncompacted).Sweep()
	assert.Equal(t, []string{"k=v@10"}, e.take())
}

func TestAnExpiryWhoseHandlerPanicsIsRetriedEverMoreSlowlyAndBlocksNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		calls := map[string]int{}
		s := mustOpen(t, simdisk.New(), Options{OnExpired: func(_ *store.Store, e store.Event) {
			mu.Lock()
			defer mu.Unlock()
			if calls[e.Value]++; e.Value == "poison" || e.Value == "passing" && calls[e.Value] == 1 {
				panic(e.Value)
			}
		}}, uncompacted)
		for _, value := range []string{"poison", "passing", "sound"} { // of one key, so that each must find its own event
			require.NoError(t, s.Set("k", value, expiry.After(time.Millisecond)))
			time.Sleep(time.Millisecond)
		}
		time.Sleep(5 * time.Minute)
		mu.Lock()
		defer mu.Unlock()
		assert.Equal(t, map[string]int{"poison": 9, "passing": 2, "sound": 1}, calls)
		assert.EqualValues(t, 1, s.DiskStats().Pending)
	})
}

func TestADirectoryKeepsItsExpiriesUntilItHasNoListener(t *testing.T) {
	for _, compact := range []bool{false, true} {
		d, clock, e := simdisk.New(), at(0), &ears{}
		run := func(options Options, key string) (stats DiskStats) {
			s := mustOpen(t, d, options, uncompacted)
			require.NoError(t, s.Set(key, "v", until(clock.Load()+1)))
			clock.Add(1)
			if s.Sweep(); compact {
				require.NoError(t, s.Compact())
			}
			require.NoError(t, s.Close())
			return s.DiskStats()
		}
		deaf := manual(clock)
		deaf.NoListener = true

		assert.False(t, run(manual(clock), "before").Listener)
		require.NoError(t, mustOpen(t, d, e.on(manual(clock)), uncompacted).Close())
		assert.EqualValues(t, 1, run(manual(clock), "kept").Pending)
		run(e.on(manual(clock)), "heard")
		assert.Equal(t, []string{"kept=v@2", "heard=v@3"}, e.take())

		run(manual(clock), "dropped")
		run(deaf, "unheard")
		assert.False(t, run(manual(clock), "after").Listener)
		run(e.on(manual(clock)), "again")
		assert.Equal(t, []string{"again=v@7"}, e.take())
	}
}

func TestExpiriesThatNobodyWorksOffHaveABound(t *testing.T) {
	for _, handler := range []func(*store.Store, store.Event){nil, func(*store.Store, store.Event) { panic("poison") }} {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			require.NoError(t, mustOpen(t, d, Options{OnExpired: noteExpiry}, roomy).Close())
			options := Options{Store: store.Options{MaxBytes: 4 << 20}, OnExpired: handler}
			s := mustOpen(t, d, options, roomy)
			require.NoError(t, s.Set("login", "", never))
			for range 5 {
				require.NoError(t, s.Set("k", strings.Repeat("v", 1<<20-100), expiry.After(time.Millisecond)))
				time.Sleep(5 * time.Second)
			}
			assert.ErrorIs(t, s.Set("k", "v", never), store.ErrBacklog)
			assert.Equal(t, 1, must(s.Del("login")))
			require.NoError(t, s.Close())
			assert.NoError(t, mustOpen(t, d, Options{Store: options.Store, NoListener: true}, roomy).Set("k", "v", never))
		})
	}
}

func TestAHandlerMayClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, e := simdisk.New(), &ears{}
		opened := make(chan *Store, 1)
		s := mustOpen(t, d, Options{OnExpired: func(*store.Store, store.Event) {
			time.Sleep(time.Second) // until the test is in Close too
			assert.NoError(t, (<-opened).Close())
		}}, uncompacted)
		opened <- s
		require.NoError(t, s.MSet(expiry.After(time.Second), store.Pair{Name: "a"}, store.Pair{Name: "b"}))
		time.Sleep(1500 * time.Millisecond)
		require.NoError(t, s.Close())
		mustOpen(t, d, e.on(Options{}), uncompacted).Sweep()
		assert.Len(t, e.take(), 2, "neither had a working store to the end")
	})
}
