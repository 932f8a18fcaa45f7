package store_test

import (
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// forFullStores runs a test on a full store of each shape and each policy that evicts.
func forFullStores(t *testing.T, test func(*testing.T, *store.Store, shape)) {
	for _, policy := range policies[1:] {
		t.Run(policy.String(), func(t *testing.T) {
			forShapes(t, func(t *testing.T, sh shape) {
				s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
				for i := 0; s.Stats().Evicted == 0; i++ {
					require.NoError(t, sh.set(s, i, expiry.After(time.Hour+time.Duration(i)*time.Second)))
				}
				test(t, s, sh)
			})
		})
	}
}

func TestNoCallEvictsWhatItStored(t *testing.T) {
	forFullStores(t, func(t *testing.T, s *store.Store, sh shape) {
		minute := expiry.After(time.Minute)
		for i := range 200 {
			lock := numbered("lock", i)
			require.True(t, must(s.SetNX(lock, hundredBytes, minute)))
			require.False(t, must(s.SetNX(lock, hundredBytes, minute)))
			require.NoError(t, sh.set(s, 10_000+i, minute))
			require.True(t, sh.has(s, 10_000+i))
			require.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
		}
		const many = 700 // a third of the store, and all of it due sooner than the rest
		require.NoError(t, s.UpdateAll(func(tx *store.Tx) error {
			for i := range many {
				require.NoError(t, sh.set(tx, 20_000+i, inSecond))
			}
			return nil
		}))
		assert.Equal(t, many, sh.count(s, 20_000, 20_000+many))
		assert.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
	})
}

func TestACopyIsNotEvictedFieldByField(t *testing.T) {
	forFullStores(t, func(t *testing.T, s *store.Store, _ shape) {
		var pairs []store.Pair
		for i := range 300 {
			pairs = append(pairs, store.Pair{Name: numbered("f", i), Value: hundredBytes})
		}
		must(s.HMSet("source", inSecond, pairs...))
		require.NoError(t, s.Copy("source", "copy"))
		assert.Equal(t, 300, must(s.HLen("copy")))
	})
}

func TestACallThatStoresNothingEvictsNothing(t *testing.T) {
	forFullStores(t, func(t *testing.T, s *store.Store, sh shape) {
		require.NoError(t, s.Set("taken", "v", inHour))
		large := strings.Repeat("v", maxBytes/4)
		before := s.Stats().Evicted
		assert.False(t, must(s.SetNX("taken", large, inHour)))
		assert.False(t, must(s.HSetXX("absent", "f", large, inHour)))
		assert.False(t, must(s.MSetNX(inHour, store.Pair{Name: "taken", Value: large})))
		assert.NoError(t, s.Set("absent", large, expiry.At(time.UnixMilli(0))))
		assert.ErrorIs(t, errOf(s.HSet("taken", "f", large, inHour)), store.ErrWrongType)
		assert.ErrorIs(t, s.UpdateAll(func(tx *store.Tx) error {
			for i := range 600 {
				require.NoError(t, sh.set(tx, 1500+i, inHour))
			}
			return errAbort
		}), errAbort)
		must(s.Expire("taken", inSecond, expiry.Always))
		assert.Equal(t, before, s.Stats().Evicted)
	})
}

func TestTheOvershootDoesNotGrowWithTheWriters(t *testing.T) {
	const limit, size, writers = 1 << 20, 64 << 10, 1000
	value := strings.Repeat("v", size)
	for _, policy := range policies {
		t.Run(policy.String(), func(t *testing.T) {
			// The clock yields, so the writers are inside their calls all at once.
			s := open(t, store.Options{Clock: yieldingClock{newHandClock(epoch)}, MaxBytes: limit, Eviction: policy})
			var mu sync.Mutex
			var peak int64
			defer s.ObserveUsed(func(used int64) {
				mu.Lock()
				defer mu.Unlock()
				peak = max(peak, used)
			})()
			var running sync.WaitGroup
			for i := range writers {
				running.Go(func() {
					if err := s.Set(numbered("k", i), value, inHour); policy != store.EvictNone {
						assert.NoError(t, err)
					}
				})
			}
			running.Wait()
			assert.Greater(t, peak, int64(limit/2))
			assert.Less(t, peak, int64(limit+limit/8+2*size))
		})
	}
}

func TestEveryKindOfReadCountsAsAUseUnderLRU(t *testing.T) {
	for name, read := range map[string]func(*store.Store){
		"HGetAll": func(s *store.Store) { must(s.HGetAll("hot")) },
		"HMGet":   func(s *store.Store) { must(s.HMGet("hot", "f0", "f1", "f2", "f3", "f4")) },
	} {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
		fillHash(s, "hot", 5, never)
		for i := range 10_000 {
			require.NoError(t, shapes["strings"].set(s, i, never))
			read(s)
		}
		assert.Equal(t, 5, must(s.HLen("hot")), name)
	}
}

func TestABusyShardDoesNotCostTheOthersWhatIsHot(t *testing.T) {
	const hot = 300
	for _, policy := range []store.Eviction{store.EvictCold, store.EvictLRU} {
		for _, hold := range []time.Duration{time.Millisecond, time.Hour} {
			synctest.Test(t, func(t *testing.T) {
				s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
				words, hash := shapes["strings"], shapes["one hash"]
				for i := range 6000 {
					require.NoError(t, hash.set(s, i, never))
					words.request(s, i%hot)
				}
				size := maxBytes / 4 // a brief hold is waited for, and a slow one is owed to
				if hold == time.Hour {
					size = maxBytes / 32
				}
				before := words.count(s, 0, hot)
				time.AfterFunc(hold, holdShard(s, "h0"))
				start := time.Now()
				require.NoError(t, s.Set(keyIn(s, (s.ShardIndex("h0")+1)%64, "large"), strings.Repeat("v", size), never))
				assert.Less(t, time.Since(start), time.Second)
				time.Sleep(2 * hold)
				assert.Greater(t, words.count(s, 0, hot), before*9/10, "%v, held for %v", policy, hold)
			})
		}
	}
}

func TestEvictSoonestWaitsForDeadlinesThatASlowTransactionHolds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictSoonest})
		require.NoError(t, s.Set("only victim", strings.Repeat("v", maxBytes/11), inHour))
		time.AfterFunc(time.Hour, holdShard(s, "only victim"))
		start, other := time.Now(), (s.ShardIndex("only victim")+1)%64
		for i := 0; s.Stats().Evicted == 0; i++ {
			key := keyIn(s, other, numbered("k", i)+":")
			require.NoError(t, s.Set(key, strings.Repeat("v", maxBytes/128), never), "write %d", i)
		}
		assert.GreaterOrEqual(t, time.Since(start), time.Hour)
		assert.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
	})
}

func TestSparedDeadlinesDoNotLetEvictSoonestGrowForEver(t *testing.T) {
	for name, write := range map[string]func(s *store.Store, i int) error{
		"a hash with a deadline": func(s *store.Store, i int) error {
			must(s.Expire("h0", inHour, expiry.Always))
			return shapes["one hash"].set(s, i, never)
		},
		"a lease": func(s *store.Store, i int) error {
			return s.UpdateAll(func(tx *store.Tx) error {
				return errors.Join(shapes["strings"].set(tx, i, never), tx.Set("lease", "v", inHour))
			})
		},
		"a new lease each time": func(s *store.Store, i int) error {
			return s.UpdateAll(func(tx *store.Tx) error {
				return errors.Join(shapes["strings"].set(tx, i, never), tx.Set(numbered("lease", i), "v", inHour))
			})
		},
	} {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictSoonest})
		var err error
		for i := range 5000 {
			err = write(s, i)
		}
		assert.ErrorIs(t, err, store.ErrFull, name)
		assert.InEpsilon(t, maxBytes, s.Stats().Bytes, 0.02, name)

		for _, key := range must(s.Keys("*")) {
			must(s.Expire(key, inHour, expiry.Always))
		}
		assert.NoError(t, s.Set("again", hundredBytes, never), name)
	}
}

func TestARunningTransactionsBytesAreItsOwn(t *testing.T) {
	large := strings.Repeat("v", maxBytes*2/5)
	beside := func(write func()) error {
		var other sync.WaitGroup
		other.Go(write)
		other.Wait()
		return errAbort
	}

	s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
	held, free := keyIn(s, 0, "k"), keyIn(s, 1, "k")
	for i := range 1200 {
		require.NoError(t, shapes["strings"].set(s, i, never))
	}
	_ = s.Update([]string{held}, func(tx *store.Tx) error {
		require.NoError(t, errors.Join(tx.Set(held, large, never), errOf(tx.Append(held, "v"))))
		return beside(func() { assert.NoError(t, s.Set(free, "v", never)) })
	})
	assert.Zero(t, s.Stats().Evicted, "nobody evicts for what may be undone")

	s, _ = openManual(t, store.Options{MaxBytes: maxBytes})
	held, free = keyIn(s, 0, "k"), keyIn(s, 1, "k")
	require.NoError(t, s.Set(held, large+large, never))
	_ = s.Update([]string{held}, func(tx *store.Tx) error {
		must(tx.Del(held))
		require.NoError(t, tx.Set(held, large, never), "it can use the room that it freed")
		return beside(func() { assert.ErrorIs(t, s.Set(free, large, never), store.ErrFull) })
	})
}

func TestManyTinyKeysAreWeighedWithTheirOverhead(t *testing.T) {
	for count := 1000; count < 8000; count += 500 {
		s, _ := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
		pairs := make([]store.Pair, count)
		for i := range pairs {
			pairs[i].Name = numbered("", i)
		}
		_ = s.MSet(never, pairs...)
		_ = s.UpdateAll(func(tx *store.Tx) (err error) {
			for i := 0; i < count && err == nil; i++ {
				_, err = tx.HSet(numbered("h", i), "", "", never)
			}
			return err
		})
		assert.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes), count)
	}
}

// A write to an overfull store searches for victims. That corrects a hash's index, and
// so during a Save replaces the object that Rename or Copy is about to carry.
func TestRenamingInAnOverfullStoreThatIsBeingSaved(t *testing.T) {
	s, now := openManual(t, store.Options{MaxBytes: 1 << 20, Eviction: store.EvictSoonest})
	for i, err := 0, error(nil); err == nil; i++ {
		must(s.Expire("h", inHour, expiry.Always))
		_, err = s.HSet("h", numbered("f", i), hundredBytes, never)
	}
	fields := must(s.HKeys("h"))
	for _, ttl := range []time.Duration{time.Minute, 2 * time.Minute} { // leaves the index early
		for _, field := range fields {
			must(s.HExpire("h", field, expiry.After(ttl), expiry.Always))
		}
	}
	rename := sync.OnceValue(func() error { return s.Rename("h", "longer") })
	require.NoError(t, s.Save(writerFunc(func(p []byte) (int, error) { return len(p), rename() })))
	require.NoError(t, s.Check())
	now.Add(2 * time.Minute)
	s.Sweep()
	assert.Zero(t, s.Stats().Fields)
}
