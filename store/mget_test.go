package store_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// manyNames are on both sides of the waves in which names are looked up.
var manyNames = []int{1, 15, 16, 17, 32, 100, 129, 1000}

func TestMGetOfManyKeysGivesEachItsOwn(t *testing.T) {
	for _, policy := range policies {
		for _, count := range manyNames {
			s, clock := openManual(t, store.Options{MaxBytes: 1 << 30, Eviction: policy})
			keys, want := make([]string, count), make([]store.Item, count)
			var hits int64
			for i := range keys {
				keys[i] = numbered("key", i)
				switch i % 5 {
				case 0, 1:
					require.NoError(t, s.Set(keys[i], numbered("value", i), expiry.AfterMilli(int64(2000+i))))
					want[i] = store.Item{Value: numbered("value", i), TTL: expiry.TTLUntilMilli(epoch+int64(2000+i), int64(1000+i))}
					hits++
				case 2:
					require.NoError(t, s.Set(keys[i], "expires", expiry.After(time.Second)))
				case 3:
					fillHash(s, keys[i], 2, expiry.Never())
				}
			}
			clock.Add(time.Second)

			assert.Equal(t, want, must(s.MGet(keys...)))
			require.NoError(t, s.View(keys, func(tx *store.Tx) error {
				assert.Equal(t, want, must(tx.MGet(keys...)))
				return nil
			}))
			stats := s.Stats()
			assert.Equal(t, [2]int64{2 * hits, 2 * (int64(count) - hits)}, [2]int64{stats.Hits, stats.Misses})
		}
	}
}

func TestMGetOfNoKeysGivesNothing(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	assert.Empty(t, must(s.MGet()))
}

// largeHash is enough fields for HMGet to look them up in waves.
const largeHash = 20_000

func TestHMGetOfALargeHashGivesEachFieldItsOwn(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	for i := range largeHash {
		must(s.HSet("h", numbered("f", i), numbered("value", i), expiry.AfterMilli(int64(1+i))))
	}
	var hits, misses int64
	for _, count := range manyNames {
		names, want := make([]string, count), make([]store.Item, count)
		for i := range names {
			n := i * 7919 % (2 * largeHash)
			if names[i] = numbered("f", n); n < largeHash {
				want[i] = store.Item{Value: numbered("value", n), TTL: expiry.TTLUntilMilli(epoch+int64(1+n), int64(1+n))}
				hits++
			} else {
				want[i] = store.Item{TTL: expiry.TTLWithout(expiry.NoField)}
				misses++
			}
		}
		assert.Equal(t, want, must(s.HMGet("h", names...)))
		assert.Equal(t, [2]int64{hits, misses}, [2]int64{s.Stats().Hits, s.Stats().Misses})
	}
}

func TestWhatIsReadManyAtOnceIsNotEvicted(t *testing.T) {
	keys, fields := make([]string, 100), make([]string, 100)
	for i := range keys {
		keys[i], fields[i] = numbered("k", i), numbered("f", i)
	}
	for name, read := range map[string]func(*store.Store) ([]store.Item, error){
		"strings":  func(s *store.Store) ([]store.Item, error) { return s.MGet(keys...) },
		"one hash": func(s *store.Store) ([]store.Item, error) { return s.HMGet(numbered("h", 0), fields...) },
	} {
		for _, policy := range []store.Eviction{store.EvictLRU, store.EvictCold} {
			s, _ := openManual(t, store.Options{MaxBytes: largeHash * 200, Eviction: policy})
			for i := range 5 * largeHash {
				require.NoError(t, shapes[name].set(s, i, never))
				if i%1000 == 999 {
					must(read(s))
				}
			}
			stats := s.Stats()
			require.Greater(t, max(stats.Keys, stats.Fields), int64(largeHash))
			require.Greater(t, stats.Evicted, int64(2*largeHash))
			assert.Greater(t, shapes[name].count(s, 0, len(keys)), 90, "%s under %v", name, policy)
		}
	}
}
