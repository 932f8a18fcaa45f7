package store_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var (
	refreshing = store.Options{RefreshAhead: time.Minute}
	inMinute   = expiry.After(time.Minute)
	old        = answer{value: "old"}
)

func pause(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestALateHitStartsOneRefresh(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		l.write("old", expiry.After(time.Minute+time.Millisecond))
		assert.Equal(t, old, <-l.ask(t.Context(), l.slowly))
		assert.Zero(t, l.loads.Load())

		pause(time.Millisecond)
		assert.Equal(t, old, <-l.ask(t.Context(), nil))
		start := time.Now()
		ctx, cancel := context.WithCancel(t.Context())
		for range 10 {
			assert.Equal(t, old, <-l.ask(ctx, l.slowly))
		}
		cancel()
		assert.Zero(t, time.Since(start))
		pause(time.Second)
		assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
		stats := l.Stats()
		assert.Equal(t, []int64{1, 1, 0, 13, 0}, []int64{stats.Loads, stats.Refreshes, stats.LoadFailures, stats.Hits, stats.Misses})
		assert.Equal(t, time.Hour, l.stored().TTL.Remaining())
	})
}

func TestARefreshNeedsTheOptionAndADeadline(t *testing.T) {
	for when, options := range map[expiry.When]store.Options{expiry.AfterMilli(1): {}, never: refreshing} {
		forKeyAndField(t, options, func(t *testing.T, l *loading) {
			l.write("old", when)
			assert.Equal(t, old, <-l.ask(t.Context(), l.slowly))
			assert.Zero(t, l.loads.Load())
		})
	}
	_, err := store.New(store.Options{RefreshAhead: -1})
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
}

func TestAFailedRefreshKeepsTheOldValueUntilItsDeadline(t *testing.T) {
	for name, load := range map[string]store.Loader{
		"error":      fails(errAbort),
		"panic":      func(context.Context) (string, expiry.When, error) { panic("out of tea") },
		"bad expiry": func(context.Context) (string, expiry.When, error) { return "new", expiry.After(-1), nil },
		"no room":    func(context.Context) (string, expiry.When, error) { return strings.Repeat("v", 1<<17), inHour, nil },
	} {
		t.Run(name, func(t *testing.T) {
			forKeyAndField(t, store.Options{RefreshAhead: time.Minute, MaxBytes: 1 << 16}, func(t *testing.T, l *loading) {
				l.write("old", inMinute)
				for range 600 {
					require.Equal(t, old, <-l.ask(t.Context(), load))
					pause(100 * time.Millisecond)
				}
				assert.False(t, l.stored().Found())
				stats := l.Stats()
				assert.EqualValues(t, 4, stats.Refreshes)
				assert.Equal(t, name != "no room", stats.LoadFailures == 4)
				assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
			})
		})
	}
}

func TestAWriteEndsTheWaitAfterAFailedRefresh(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		for range 2 {
			l.write("old", inMinute)
			l.ask(t.Context(), fails(errAbort))
		}
		assert.EqualValues(t, 2, l.Stats().Refreshes)
	})
}

func TestAChangeDuringARefreshWins(t *testing.T) {
	reschedule := func(when expiry.When) func(*loading) {
		return func(l *loading) {
			if l.isField {
				must(l.HGetEx("k", "f", when))
			} else {
				must(l.GetEx("k", when))
			}
		}
	}
	changes := map[string]func(*loading){
		"a write":            func(l *loading) { l.write("written", inHour) },
		"the same value":     func(l *loading) { l.write("old", expiry.Keep()) },
		"no deadline":        reschedule(never),
		"a sooner deadline":  reschedule(expiry.AfterMilli(1)),
		"the key's deadline": func(l *loading) { must(l.Expire("k", expiry.AfterMilli(1), expiry.Always)) },
	}
	for _, changes := range []map[string]func(*loading){changes, removals} {
		for name, change := range changes {
			t.Run(name, func(t *testing.T) {
				forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
					if !l.isField && strings.HasSuffix(name, "Expire, due at once") && name[0] == 'H' {
						return // a call for hashes alone
					}
					l.write("old", inMinute)
					l.ask(t.Context(), l.slowly)
					change(l)
					pause(time.Second / 2)
					want := l.stored()
					pause(time.Second)
					assert.Equal(t, want.Value, l.stored().Value)
					assert.Equal(t, want.TTL.Deadline(), l.stored().TTL.Deadline())
				})
			})
		}
	}
}

func TestARefreshMayLandAfterTheOldValueHasExpired(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		l.write("old", expiry.AfterMilli(1))
		l.ask(t.Context(), l.slowly)
		pause(time.Second)
		assert.Equal(t, "load1", l.stored().Value)
	})
}

func TestARefreshThatFindsNothingDeletes(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		l.write("old", inMinute)
		assert.Equal(t, old, <-l.ask(t.Context(), absent))
		assert.False(t, l.stored().Found())
		assert.Equal(t, notFound, <-l.ask(t.Context(), l.slowly))
	})
}

func TestAStalledRefreshHoldsUpNoMiss(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		h := hang(t)
		l.write("old", expiry.After(time.Second))
		l.ask(t.Context(), h.load)
		pause(time.Second)
		assert.Equal(t, answer{value: "new"}, <-l.ask(within(t, time.Millisecond), takes(0, "new")))
		h.release()
		assert.Equal(t, "new", l.stored().Value)
	})
}

func TestAShortLifeIsNotRefreshedByEveryHit(t *testing.T) {
	for name, when := range map[string]func() expiry.When{
		"after": func() expiry.When { return expiry.After(10 * time.Second) },
		"at":    func() expiry.When { return expiry.At(time.Now().Add(10 * time.Second)) },
	} {
		forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
			assert.Zero(t, l.traffic(t, 60, time.Second, func(context.Context) (string, expiry.When, error) { return "v", when(), nil }))
			assert.Equal(t, []int64{1, 11}, []int64{l.Stats().Misses, l.Stats().Refreshes}, name)
		})
	}
}

func TestRefreshesAreBoundedAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, running := open(t, refreshing), make(chan struct{}, 1000)
		hitAll := func() {
			for i := range 200 {
				require.NoError(t, s.Set(numbered("k", i), "old", inMinute))
				must(s.GetOrLoad(t.Context(), numbered("k", i), func(ctx context.Context) (string, expiry.When, error) {
					running <- struct{}{}
					defer func() { <-running }()
					return stalls(ctx)
				}))
			}
			synctest.Wait()
			assert.Len(t, running, 64)
		}
		hitAll()
		pause(time.Minute)
		assert.Empty(t, running, "a refresh has the time ahead, and no more")
		hitAll()
		require.NoError(t, s.Close())
		assert.Empty(t, running)
	})
}
