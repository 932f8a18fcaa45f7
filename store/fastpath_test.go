package store_test

import (
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestTheFastPathCountsEachReadOnce(t *testing.T) {
	s := openSharded(t, store.Options{}, 1)
	require.NoError(t, s.Set("k", "v", inHour))
	fillHash(s, "h", 1, inHour)
	must(s.Get("k"))
	must(s.HGet("h", "f0"))
	must(s.HTTL("h", "f0"))
	assert.ErrorIs(t, errOf(s.Get("missing")), store.ErrNotFound)
	stats := s.Stats()
	assert.Equal(t, [2]int64{2, 1}, [2]int64{stats.Hits, stats.Misses})
}

func TestTheFastPathWaitsForATransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		require.NoError(t, s.Set("k", "before", inHour))
		read := make(chan string, 1)
		require.NoError(t, s.Update([]string{"k"}, func(tx *store.Tx) error {
			assert.ErrorIs(t, errOf(s.Get("k")), store.ErrInvalidArgument)
			go func() { read <- must(s.Get("k")) }()
			synctest.Wait()
			return tx.Set("k", "after", inHour)
		}))
		assert.Equal(t, "after", <-read)
	})
}

func TestReadersOfAHashSeeNoWriteThatIsUndone(t *testing.T) {
	for _, policy := range policies {
		s := openSharded(t, store.Options{MaxBytes: 1 << 30, Eviction: policy}, 1)
		must(s.HSet("h", "n", "0", inHour))
		const readers, reads = 100, 2000
		var wrong atomic.Int64
		var running sync.WaitGroup
		for g := range readers {
			running.Go(func() {
				last := 0
				for i := range reads {
					n, err := strconv.Atoi(must(s.HGet("h", "n")))
					if err != nil || n < last {
						wrong.Add(1)
					}
					if last = n; i != g*reads/readers {
						continue
					}
					must(s.HIncrBy("h", "n", 1, expiry.Keep()))
					_ = s.Update([]string{"h"}, func(tx *store.Tx) error {
						must(tx.HSet("h", "n", "undone", inHour))
						return assert.AnError
					})
				}
			})
		}
		running.Wait()
		assert.Zero(t, wrong.Load())
		assert.EqualValues(t, readers*reads, s.Stats().Hits)
		assert.Equal(t, strconv.Itoa(readers), must(s.HGet("h", "n")))
	}
}
