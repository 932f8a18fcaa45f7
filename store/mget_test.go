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

func TestHMGetOfALargeHashGivesEachFieldItsOwn(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	const fields = 20_000
	for i := range fields {
		must(s.HSet("h", numbered("f", i), numbered("value", i), expiry.Never()))
	}
	for _, count := range manyNames {
		names, want := make([]string, count), make([]store.Item, count)
		for i := range names {
			n := i * 7919 % (2 * fields)
			names[i], want[i] = numbered("f", n), store.Item{TTL: expiry.TTLWithout(expiry.NoField)}
			if n < fields {
				want[i] = store.Item{Value: numbered("value", n), TTL: expiry.TTLWithout(expiry.NoDeadline)}
			}
		}
		assert.Equal(t, want, must(s.HMGet("h", names...)))
	}
}
