package store_test

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const maxBytes = 256 << 10

var (
	hundredBytes = strings.Repeat("v", 100)
	policies     = []store.Eviction{store.EvictNone, store.EvictLRU, store.EvictSoonest, store.EvictCold}
)

// shape is a way to keep numbered entries.
type shape struct {
	set func(s store.Commands, i int, when expiry.When) error
	has func(s store.Commands, i int) bool
}

func hashesOf(size int) shape {
	return shape{
		func(s store.Commands, i int, when expiry.When) error {
			return errOf(s.HSet(numbered("h", i/size), numbered("f", i), hundredBytes, when))
		},
		func(s store.Commands, i int) bool { return must(s.HExists(numbered("h", i/size), numbered("f", i))) },
	}
}

var shapes = map[string]shape{
	"strings": {
		func(s store.Commands, i int, when expiry.When) error {
			return s.Set(numbered("k", i), hundredBytes, when)
		},
		func(s store.Commands, i int) bool { return must(s.StrLen(numbered("k", i))) > 0 },
	},
	"small hashes": hashesOf(8),
	"one hash":     hashesOf(1 << 30),
}

func forShapes(t *testing.T, test func(*testing.T, shape)) {
	for name, sh := range shapes {
		t.Run(name, func(t *testing.T) { test(t, sh) })
	}
}

// fillUp writes until the store refuses, and returns how many entries it took.
func (sh shape) fillUp(t *testing.T, s *store.Store, when expiry.When) int {
	for i := range maxBytes {
		if err := sh.set(s, i, when); err != nil {
			require.ErrorIs(t, err, store.ErrFull)
			return i
		}
	}
	require.Fail(t, "the store never filled")
	return 0
}

func (sh shape) count(s *store.Store, from, to int) (alive int) {
	for i := from; i < to; i++ {
		if sh.has(s, i) {
			alive++
		}
	}
	return alive
}

func TestAFullStoreRefusesDataAndNothingElse(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes})
		fillHash(s, "a", 2, never)
		count := sh.fillUp(t, s, inHour)
		assert.InEpsilon(t, maxBytes, s.Stats().Bytes, 0.02, "the overshoot")
		assert.Equal(t, count, sh.count(s, 0, count+1))

		before := must(contentsOf(s))
		a := validArgs
		a.key, a.value = "new", strings.Repeat("v", 1000)
		for _, name := range []string{"Set", "Append", "GetSet", "MSet", "HSet", "HMSet"} {
			assert.ErrorIs(t, operationNamed(name).run(s, a).err, store.ErrFull, name)
		}
		assert.ErrorIs(t, s.Copy("a", a.value), store.ErrFull)
		assert.Equal(t, before, must(contentsOf(s)))

		assert.Equal(t, expiry.Updated, must(s.HExpire("a", "f0", inHour, expiry.Always)))
		assert.NoError(t, s.Rename("a", "b"))
		assert.Equal(t, 1, must(s.HDel("b", "f0")))
		assert.NoError(t, s.FlushAll())
		assert.NoError(t, sh.set(s, 0, never))
		assert.Zero(t, s.Stats().Evicted)
	})
}

func TestPoliciesPrintTheirNames(t *testing.T) {
	for policy, name := range []string{"EvictNone", "EvictLRU", "EvictSoonest", "EvictCold", "Eviction(4)"} {
		assert.Equal(t, name, store.Eviction(policy).String())
	}
}

func TestExpiredDataGoesFirst(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy.String(), func(t *testing.T) {
			forShapes(t, func(t *testing.T, sh shape) {
				s, clock := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
				const old, brief, fresh = 300, 1000, 1000
				for i := range old + brief + fresh {
					when := inHour
					if i >= old && i < old+brief {
						when = inSecond
					} else if i == old+brief {
						clock.Add(time.Second)
					}
					require.NoError(t, sh.set(s, i, when))
				}
				assert.Positive(t, s.Stats().ExpiredLazily)
				assert.Zero(t, s.Stats().Evicted)
				assert.Equal(t, old+fresh, sh.count(s, 0, old+brief+fresh))
			})
		})
	}
}

func TestEvictLRUKeepsWhatIsUsed(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
		heard := record(s, allCauses)
		const count, hot = 10_000, 100
		for i := range count {
			require.NoError(t, sh.set(s, i, never))
			require.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
			sh.has(s, i%hot)
		}
		assert.Greater(t, s.Stats().Bytes, int64(maxBytes*9/10), "it evicts no more than it must")
		assert.GreaterOrEqual(t, sh.count(s, 0, hot), hot*9/10)
		assert.GreaterOrEqual(t, sh.count(s, count-hot, count), hot*9/10)
		assert.Less(t, sh.count(s, hot, count/2), 50)

		s.Sweep()
		events := heard.take()
		assert.Len(t, events, count-sh.count(s, 0, count))
		assert.EqualValues(t, len(events), s.Stats().Evicted)
		for _, e := range events {
			require.Equal(t, store.Evicted, e.Cause)
			require.Equal(t, hundredBytes, e.Value)
		}
	})
}

func TestEvictSoonestGoesByDeadline(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictSoonest})
		heard := record(s, store.Evicted)
		const mortal = 1000
		for i := range mortal {
			require.NoError(t, sh.set(s, maxBytes+i, expiry.AfterMilli(int64(1+i*7919%mortal))))
		}
		count := sh.fillUp(t, s, never)
		assert.Equal(t, count, sh.count(s, 0, count))
		assert.InEpsilon(t, maxBytes, s.Stats().Bytes, 0.02)
		s.Sweep()
		events := heard.take()
		require.Greater(t, len(events), mortal-10)
		for i, e := range events {
			require.Equal(t, epoch+int64(1+i), e.Deadline.UnixMilli())
		}
	})
}

func TestWhatCanNeverFitEvictsNothing(t *testing.T) {
	for _, policy := range policies {
		name := policy.String()
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
		fillHash(s, "h", 100, inHour)
		assert.ErrorIs(t, s.Set("k", strings.Repeat("v", maxBytes), inHour), store.ErrFull, name)
		assert.ErrorIs(t, s.UpdateAll(func(tx *store.Tx) (err error) {
			for i := 0; i < maxBytes && err == nil; i++ {
				err = shapes["strings"].set(tx, i, inHour)
			}
			return err
		}), store.ErrFull, name)
		assert.Equal(t, []string{"h"}, must(s.Keys("*")), name)
		assert.Equal(t, 100, must(s.HLen("h")), name)
	}
}

func TestTheCapHoldsUnderEveryOperationAtOnce(t *testing.T) {
	for _, policy := range policies {
		t.Run(policy.String(), func(t *testing.T) {
			const limit, clients = 32 << 10, 4
			clock := newHandClock(epoch)
			s := open(t, store.Options{Clock: clock, MaxBytes: limit, Eviction: policy, EventBuffer: 16})
			s.Subscribe(allCauses, func(e store.Event) { toldOf(e) })
			var keys []string
			for i := range 400 {
				keys = append(keys, numbered("k", i))
			}
			var running sync.WaitGroup
			for client := range uint64(clients) {
				d := dice{rand.New(rand.NewPCG(client, 0)), keys, someFields, epoch}
				running.Go(func() {
					for range scaled(5000, 1000) {
						d.now = clock.milli.Add(d.Int64N(40) / 39)
						if a := d.args(); d.IntN(4) > 0 {
							d.operation(keyedOperations).run(s, a)
						} else {
							err := s.Update([]string{a.key}, func(tx *store.Tx) error {
								return errors.Join(errOf(tx.HMSet(a.key, inHour, a.pairs(a.fields)...)), pick(d, nil, errAbort))
							})
							assert.NotErrorIs(t, err, store.ErrClosed)
						}
					}
				})
			}
			running.Wait()
			stats := s.Stats()
			assert.Less(t, stats.Bytes, int64(limit+clients*8<<10), "each write in flight adds at most 8 KiB")
			assert.Equal(t, policy != store.EvictNone, stats.Evicted > 0)
			if policy == store.EvictLRU {
				// The last call may have been undone and left a table grown, which a write makes up for.
				require.NoError(t, s.Set("last", "v", inHour))
				assert.LessOrEqual(t, s.Stats().Bytes, int64(limit))
			}
		})
	}
}

func TestAnUndoneTransactionLeavesTheStoreUnderItsCap(t *testing.T) {
	endings := map[string]func(*testing.T, *store.Store, func(*store.Tx)){
		"error": func(t *testing.T, s *store.Store, write func(*store.Tx)) {
			require.ErrorIs(t, s.UpdateAll(func(tx *store.Tx) error { write(tx); return errAbort }), errAbort)
		},
		"panic": func(t *testing.T, s *store.Store, write func(*store.Tx)) {
			require.PanicsWithValue(t, errAbort, func() {
				_ = s.UpdateAll(func(tx *store.Tx) error { write(tx); panic(errAbort) })
			})
		},
	}
	for _, policy := range policies[1:] {
		for name, undone := range endings {
			t.Run(policy.String()+"/"+name, func(t *testing.T) {
				s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
				sh, count := shapes["small hashes"], 0
				for ; s.Stats().Evicted == 0; count++ {
					require.NoError(t, sh.set(s, count, expiry.AfterMilli(int64(1+count))))
				}
				for i := range count { // a page that was rewritten keeps the room that it grew
					undone(t, s, func(tx *store.Tx) { require.NoError(t, sh.set(tx, i, inHour)) })
					require.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
				}
			})
		}
	}
}

func TestAnExpiredKeyIsNothingToEvict(t *testing.T) {
	large := strings.Repeat("v", maxBytes*2/5)
	for _, shards := range []int{1, 64} { // in the writer's own shard, and most likely in another
		clock := newHandClock(epoch)
		s := openSharded(t, store.Options{Clock: clock, ManualSweep: true, MaxBytes: maxBytes, Eviction: store.EvictSoonest}, shards)
		require.NoError(t, s.Set("one", large, never))
		require.NoError(t, s.Set("two", large, never))
		require.NoError(t, s.Set("brief", "v", inSecond))
		clock.Add(time.Second)
		assert.ErrorIs(t, s.Set("more", large, never), store.ErrFull, "as it would be after a sweep")
	}
}

func TestAWriteThatSucceedsIsNotEvictedForItself(t *testing.T) {
	for _, percent := range []int{49, 51, 90, 99} {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
		fillHash(s, "h", 4000, never)
		err := s.Set("large", strings.Repeat("v", maxBytes*percent/100), never)
		if percent < 50 {
			assert.NoError(t, err)
			assert.Equal(t, 1, must(s.Exists("large")))
		} else {
			assert.ErrorIs(t, err, store.ErrFull, percent)
			assert.Equal(t, 4000, must(s.HLen("h")), percent)
		}
	}
}

func TestAppendStopsAtHalfTheCap(t *testing.T) {
	s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
	var err error
	for i := 0; i < maxBytes && err == nil; i++ {
		_, err = s.Append("log", hundredBytes)
	}
	assert.ErrorIs(t, err, store.ErrFull)
	assert.InDelta(t, maxBytes/2, must(s.StrLen("log")), 200)
}
