package store_test

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"strconv"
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

// loading is a bubble with a store, in which the entry "k" or "k"."f" is loaded.
type loading struct {
	*store.Store
	isField          bool
	loads, cancelled atomic.Int64
}

func forKeyAndField(t *testing.T, options store.Options, test func(*testing.T, *loading)) {
	for name, isField := range map[string]bool{"key": false, "field": true} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { test(t, &loading{Store: open(t, options), isField: isField}) })
		})
	}
}

// slowly is a Loader that takes a second, and numbers its values.
func (l *loading) slowly(ctx context.Context) (string, expiry.When, error) {
	value := numbered("load", int(l.loads.Add(1)))
	select {
	case <-time.After(time.Second):
		return value, inHour, nil
	case <-ctx.Done():
		l.cancelled.Add(1)
		return "", never, ctx.Err()
	}
}

type answer struct {
	value string
	err   error
}

// ask starts a caller, and returns once it has its answer or waits for it.
func (l *loading) ask(ctx context.Context, load store.Loader) <-chan answer {
	answers := make(chan answer, 1)
	go func() {
		var a answer
		if l.isField {
			a.value, a.err = l.HGetOrLoad(ctx, "k", "f", load)
		} else {
			a.value, a.err = l.GetOrLoad(ctx, "k", load)
		}
		answers <- a
	}()
	synctest.Wait()
	return answers
}

func (l *loading) stored() store.Item {
	if l.isField {
		return must(l.HMGet("k", "f"))[0]
	}
	return must(l.MGet("k"))[0]
}

func (l *loading) write(value string, when expiry.When) {
	if l.isField {
		must(l.HSet("k", "f", value, when))
	} else {
		must(0, l.Set("k", value, when))
	}
}

func TestCallersShareALoad(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		first, second := l.ask(t.Context(), l.slowly), l.ask(t.Context(), l.slowly)
		assert.Equal(t, answer{value: "load1"}, <-first)
		assert.Equal(t, answer{value: "load1"}, <-second)
		assert.Equal(t, time.Hour, l.stored().TTL.Remaining())
		assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
		time.Sleep(time.Hour)
		assert.Equal(t, answer{value: "load2"}, <-l.ask(t.Context(), l.slowly))
	})
}

func TestOneCancellationFailsNoOtherCaller(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		ctx, cancel := context.WithCancel(t.Context())
		first, second := l.ask(ctx, l.slowly), l.ask(t.Context(), l.slowly)
		cancel()
		assert.Equal(t, answer{err: context.Canceled}, <-first)
		assert.Equal(t, answer{value: "load1"}, <-second)
	})
}

func TestALoadEndsWithItsLastCaller(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		ctx, cancel := context.WithCancel(t.Context())
		first := l.ask(ctx, func(ctx context.Context) (string, expiry.When, error) {
			defer time.Sleep(time.Millisecond) // still winding down when the next caller comes
			return l.slowly(ctx)
		})
		cancel()
		assert.Equal(t, answer{err: context.Canceled}, <-first)
		assert.Equal(t, answer{err: context.Canceled}, <-l.ask(ctx, l.slowly))
		assert.Equal(t, answer{value: "load2"}, <-l.ask(t.Context(), l.slowly))
		assert.EqualValues(t, 1, l.cancelled.Load())
	})
}

func TestACallerBehindASlowHandlerCanStillLeave(t *testing.T) {
	forKeyAndField(t, store.Options{EventBuffer: 1}, func(t *testing.T, l *loading) {
		handler := stall(l.Store, store.Deleted)
		defer handler.release()
		fillHash(l, "h", 3, never)
		go l.HDel("h", "f0", "f1", "f2") //nolint:errcheck // It only crowds the handler.
		synctest.Wait()
		for _, patience := range []time.Duration{time.Millisecond, time.Millisecond, time.Minute} {
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			answers := l.ask(ctx, l.slowly)
			time.Sleep(patience + time.Millisecond)
			assert.Len(t, answers, 1, "after %v", patience)
			cancel()
		}
	})
}

func TestAWriteDuringALoadWins(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		answers := l.ask(t.Context(), l.slowly)
		l.write("written", never)
		assert.Equal(t, answer{value: "written"}, <-answers)
		assert.Equal(t, store.Item{Value: "written", TTL: expiry.TTLWithout(expiry.NoDeadline)}, l.stored())
	})
}

// removals is the ways to delete the entry, whether or not it is there.
var removals = map[string]func(l *loading){
	"Del":                  func(l *loading) { must(l.Del("k")) },
	"Del of several":       func(l *loading) { must(l.Del("k", "other")) },
	"FlushAll":             func(l *loading) { _ = l.FlushAll() },
	"Restore":              func(l *loading) { _ = l.Restore(bytes.NewReader(snapshotOf(l.Store))) },
	"a write that is due":  func(l *loading) { l.write("v", expiry.At(time.UnixMilli(0))) },
	"a write that expires": func(l *loading) { l.write("v", expiry.AfterMilli(1)) },
	"HDel or GetDel": func(l *loading) {
		if l.isField {
			must(l.HDel("k", "f"))
		} else {
			_, _ = l.GetDel("k")
		}
	},
	"HGetDel or GetEx": func(l *loading) {
		if l.isField {
			_, _ = l.HGetDel("k", "f")
		} else {
			_, _ = l.GetEx("k", expiry.After(0))
		}
	},
	"Expire, due at once":   func(l *loading) { must(l.Expire("k", expiry.After(0), expiry.Always)) },
	"HExpire, due at once":  func(l *loading) { must(l.HExpire("k", "f", expiry.After(0), expiry.Always)) },
	"HMExpire, due at once": func(l *loading) { must(l.HMExpire("k", expiry.After(0), expiry.Always, "f")) },
}

func TestADeletionDuringALoadWins(t *testing.T) {
	for name, remove := range removals {
		t.Run(name, func(t *testing.T) {
			forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
				stale := l.ask(t.Context(), l.slowly)
				remove(l)
				time.Sleep(time.Second / 2)
				fresh := l.ask(t.Context(), l.slowly)
				assert.Equal(t, answer{value: "load1"}, <-stale)
				assert.False(t, l.stored().Found())
				assert.Equal(t, answer{value: "load2"}, <-fresh)
				assert.Equal(t, "load2", l.stored().Value)
			})
		})
	}
}

func TestAFieldsLoadOutlastsWhatLeavesItAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &loading{Store: open(t, store.Options{}), isField: true}
		answers := l.ask(t.Context(), l.slowly)
		fillHash(l, "k", 2, expiry.AfterMilli(1))
		must(l.HDel("k", "f0"))
		must(l.Expire("k", inHour, expiry.Always))
		assert.Equal(t, answer{value: "load1"}, <-answers)
		assert.Equal(t, "load1", l.stored().Value)
	})
}

func TestAFailedLoadIsSharedAndNotKept(t *testing.T) {
	for name, c := range map[string]struct {
		end  func() (expiry.When, error)
		want error
	}{
		"error":      {func() (expiry.When, error) { return never, errAbort }, errAbort},
		"panic":      {func() (expiry.When, error) { panic("out of tea") }, store.ErrLoadPanicked},
		"Goexit":     {func() (expiry.When, error) { runtime.Goexit(); return never, nil }, store.ErrLoadPanicked},
		"bad expiry": {func() (expiry.When, error) { return expiry.After(-1), nil }, store.ErrInvalidExpiry},
	} {
		t.Run(name, func(t *testing.T) {
			forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
				first := l.ask(t.Context(), func(context.Context) (string, expiry.When, error) {
					time.Sleep(time.Second)
					when, err := c.end()
					return "partial", when, err
				})
				second := l.ask(t.Context(), l.slowly)
				for _, a := range []answer{<-first, <-second} {
					assert.ErrorIs(t, a.err, c.want)
					assert.Empty(t, a.value)
				}
				assert.Equal(t, answer{value: "load1"}, <-l.ask(t.Context(), l.slowly))
			})
		})
	}
}

func TestCloseCancelsALoad(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		answers := l.ask(t.Context(), l.slowly)
		require.NoError(t, l.Close())
		assert.EqualValues(t, 1, l.cancelled.Load())
		assert.Equal(t, answer{err: store.ErrClosed}, <-answers)
	})
}

func TestAFullStoreStillAnswersWithTheLoad(t *testing.T) {
	forKeyAndField(t, store.Options{MaxBytes: 100}, func(t *testing.T, l *loading) {
		long := strings.Repeat("v", 200)
		assert.Equal(t, answer{value: long}, <-l.ask(t.Context(), func(context.Context) (string, expiry.When, error) {
			return long, never, nil
		}))
		assert.False(t, l.stored().Found())
	})
}

func TestMisusedLoads(t *testing.T) {
	forKeyAndField(t, store.Options{}, func(t *testing.T, l *loading) {
		assert.ErrorIs(t, (<-l.ask(t.Context(), nil)).err, store.ErrInvalidArgument)
		l.write("v", never)
		l.isField = !l.isField
		assert.ErrorIs(t, (<-l.ask(t.Context(), l.slowly)).err, store.ErrWrongType)
		assert.Zero(t, l.loads.Load())
	})
}

func TestNoCallerGetsWhatWasInvalidatedBeforeItCame(t *testing.T) {
	options := store.Options{RefreshAhead: 4 * time.Millisecond, MaxBytes: 4 << 10, Eviction: store.EvictLRU}
	synctest.Test(t, func(t *testing.T) {
		s := open(t, options)
		// A row's versions are numbers, and it does not exist in every third.
		var rows [4]struct{ version, invalidated atomic.Int64 }
		var callers sync.WaitGroup
		for seed := range uint64(scaled(300, 50)) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 100 {
					i, takes := random.IntN(len(rows)), time.Duration(random.IntN(3))*time.Millisecond
					row, field := &rows[i], numbered("f", i)
					time.Sleep(time.Duration(random.IntN(10)) * time.Millisecond)
					if seed == uint64(i) {
						version := row.version.Add(1)
						must(s.HDel("h", field))
						row.invalidated.Store(version)
					}
					oldest := row.invalidated.Load()
					value, err := s.HGetOrLoad(within(t, time.Duration(1+random.IntN(50))*time.Millisecond), "h", field,
						func(context.Context) (string, expiry.When, error) {
							version := row.version.Load()
							time.Sleep(takes)
							if version%3 == 0 {
								return "", never, store.Absent(time.Hour)
							}
							return strconv.FormatInt(version, 10), expiry.AfterMilli(8), nil
						})
					switch {
					case err == nil:
						assert.GreaterOrEqual(t, must(strconv.ParseInt(value, 10, 64)), oldest)
					case errors.Is(err, store.ErrNotFound):
						assert.GreaterOrEqual(t, row.version.Load()/3*3, oldest)
					default:
						assert.ErrorIs(t, err, context.DeadlineExceeded)
					}
				}
			})
		}
		callers.Wait()
		assert.Positive(t, s.Stats().Refreshes)
	})
}

func TestALoadInsideATransactionIsRefused(t *testing.T) {
	forKeyAndField(t, refreshing, func(t *testing.T, l *loading) {
		require.NoError(t, l.UpdateAll(func(*store.Tx) error {
			_, err := l.GetOrLoad(t.Context(), "k", l.slowly)
			assert.ErrorIs(t, err, store.ErrInvalidArgument)
			return nil
		}))
		assert.Zero(t, l.loads.Load())
	})
}

func BenchmarkGetOrLoad(b *testing.B) {
	load := func(context.Context) (string, expiry.When, error) { return "v", inHour, nil }
	for _, c := range []struct {
		name    string
		options store.Options
		load    store.Loader
	}{
		{"hit", store.Options{}, load},
		{"hit with RefreshAhead", refreshing, load},
		{"absent", store.Options{}, fails(store.Absent(time.Hour))},
		{"load", store.Options{}, func(context.Context) (string, expiry.When, error) { return "v", expiry.After(0), nil }},
	} {
		b.Run(c.name, func(b *testing.B) {
			s, ctx := must(store.New(c.options)), b.Context()
			defer s.Close()
			for b.Loop() {
				_, _ = s.HGetOrLoad(ctx, "k", "f", c.load)
			}
		})
	}
}
