package workload

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTapesAskForWhatWasLoaded(t *testing.T) {
	for _, w := range []Workload{Fields(1000), Strings(1000), OneHash(1000), LargeFields(100)} {
		t.Run(w.Name, func(t *testing.T) {
			names, values := map[[2]string]bool{}, map[string]bool{}
			for pass := range uint64(2) {
				require.NoError(t, w.Load(pass, func(key, field, value string, ttl time.Duration) error {
					require.Len(t, key, 12)
					require.Len(t, field, 8*min(w.PerKey, 1))
					require.Len(t, value, w.ValueSize)
					require.True(t, ttl >= time.Hour && ttl < MaxTTL)
					require.Equal(t, ttl, TTLOf(value))
					require.True(t, Fits(StampOf(value), key, field))
					names[[2]string{key, field}], values[value] = true, true
					return nil
				}))
			}
			assert.Len(t, names, w.Entries)
			assert.Len(t, values, 2*w.Entries)

			for _, tape := range []Tape{w.Uniform(), w.Zipf()} {
				for range tape.Len() + 1 {
					key, field := tape.Next()
					require.True(t, names[[2]string{key, field}])
				}
			}
		})
	}
}

func TestUniformIsEvenAndZipfIsNot(t *testing.T) {
	topShare := func(tape Tape) float64 {
		counts, top := map[string]int{}, 0
		for range tape.Len() {
			key, field := tape.Next()
			counts[key+field]++
			top = max(top, counts[key+field])
		}
		return float64(top) / float64(tape.Len())
	}
	small := Fields(1000)
	assert.Less(t, topShare(small.Uniform()), 0.005)
	assert.InDelta(t, 0.137, topShare(small.Zipf()), 0.03) // 1 / Σ k^-1.01
}

func TestEachTapeHasItsOwnSequence(t *testing.T) {
	w := Strings(1000)
	assert.NotEqual(t, w.Uniform(), w.Uniform())
	assert.NotEqual(t, w.Zipf(), w.Zipf())
}
