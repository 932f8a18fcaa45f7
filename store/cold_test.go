package store_test

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Each store hashes with a seed of its own, so these tests leave room for chance.

var cold = store.Options{MaxBytes: maxBytes, Eviction: store.EvictCold}

// request reads an entry, and writes it on a miss.
func (sh shape) request(s *store.Store, i int) (hit bool) {
	if hit = sh.has(s, i); !hit {
		must(0, sh.set(s, i, never))
	}
	return hit
}

// heat requests the entries from one number to before another, amid entries that are
// used once, and returns the percent of hits in the last round.
func (sh shape) heat(s *store.Store, from, to, rounds int) int {
	hits, once := 0, 1_000_000*(1+from)
	for range rounds {
		hits = 0
		for i := from; i < to; i++ {
			if sh.request(s, i) {
				hits++
			}
			once++
			sh.request(s, once)
		}
	}
	return 100 * hits / (to - from)
}

func TestOnePassDoesNotFlushWhatIsHot(t *testing.T) {
	const hot = 600 // of about 2,000 that fit
	for name, pass := range map[string]func(*store.Store){
		"a flood of new entries": func(*store.Store) {},
		"a Save":                 func(s *store.Store) { snapshotOf(s) },
		"a read of everything": func(s *store.Store) {
			for _, key := range must(collect(s.Scan("*"))) {
				_, _ = s.Get(key)
				_, _ = collect(s.HScan(key, "*"))
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			forShapes(t, func(t *testing.T, sh shape) {
				s, _ := openManual(t, cold)
				require.Greater(t, sh.heat(s, 0, hot, 12), 88)
				pass(s)
				for i := range 10_000 {
					sh.request(s, 5_000_000+i)
					require.LessOrEqual(t, s.Stats().Bytes, int64(maxBytes))
				}
				assert.Greater(t, sh.count(s, 0, hot), hot*8/10)
			})
		})
	}
}

func TestWhatIsHotCanChange(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, cold)
		for from := 0; from < 4000; from += 800 {
			assert.Greater(t, sh.heat(s, from, from+800, 12), 80, from)
		}
	})
}

func TestALoopTooLargeToFitStillHits(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, cold)
		const entries, rounds = 4500, 10
		hits := 0
		for i := range entries * rounds {
			if sh.request(s, i%entries) {
				hits++
			}
		}
		assert.Greater(t, hits, entries*rounds/10, "LRU has none")
	})
}

func TestSmallHotEntriesDisplaceLargeColdOnes(t *testing.T) {
	forShapes(t, func(t *testing.T, sh shape) {
		s, _ := openManual(t, cold)
		for i := range 40 {
			require.NoError(t, s.Set(numbered("large", i%10), strings.Repeat("v", maxBytes/12), never))
		}
		assert.Greater(t, sh.heat(s, 0, 500, 30), 80)
		for i := range 100 { // and one that is not used again takes nothing but room on probation
			require.NoError(t, s.Set(numbered("once", i), strings.Repeat("v", maxBytes/8), never))
		}
		assert.Greater(t, sh.count(s, 0, 500), 330)
	})
}

func TestRenamedEntriesDoNotStayOnProbationForEver(t *testing.T) {
	s, _ := openManual(t, cold)
	sh := shapes["strings"]
	sh.heat(s, 0, 1500, 8)
	for i := range 3000 {
		must(s.HSet("new", "f", hundredBytes, never))
		require.NoError(t, s.Rename("new", numbered("renamed", i)))
	}
	assert.Greater(t, sh.heat(s, 2000, 2700, 15), 75)
}

func TestThePolicyStaysSmallWhateverRemovesTheEntries(t *testing.T) {
	const limit = 2 << 20
	for name, remove := range map[string]func(*store.Store, *handClock, string){
		"eviction": func(*store.Store, *handClock, string) {},
		"deletion": func(s *store.Store, _ *handClock, key string) { must(s.Del(key)) },
		"expiry":   func(_ *store.Store, clock *handClock, _ string) { clock.Add(time.Second) },
	} {
		s, clock := openManual(t, store.Options{MaxBytes: limit, Eviction: store.EvictCold})
		random := rand.New(rand.NewPCG(1, 1))
		for range scaled(200_000, 120_000) {
			key := numbered("k", random.IntN(40_000))
			if _, err := s.Get(key); err != nil {
				require.NoError(t, s.Set(key, "sixteen bytes ..", never))
			}
		}
		for i := range 30_000 {
			require.NoError(t, s.Set(numbered("n", i), "sixteen bytes ..", inSecond))
			remove(s, clock, numbered("n", i))
		}
		assert.InDelta(t, 2, float64(s.PolicyBytes())/float64(s.Stats().Keys), 1, name)
	}
}

func TestARestartKeepsTheEntriesAndRelearnsTheirUsage(t *testing.T) {
	sh := shapes["small hashes"]
	before, _ := openManual(t, cold)
	sh.heat(before, 0, 600, 12)
	s, _ := openManual(t, cold)
	require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(before))))
	assert.Greater(t, sh.count(s, 0, 600), 500)
	for i := range 10_000 {
		sh.request(s, 5_000_000+i)
	}
	assert.Greater(t, sh.count(s, 0, 600), 500)
}

func TestReadsOfOneKeyRunInParallelUnderEvictCold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clock, options := &pausingClock{handClock: newHandClock(epoch)}, cold
		options.Clock, options.ManualSweep = clock, true
		s := open(t, options)
		must(s.HSet("h", "f", "v", expiry.After(time.Hour)))
		gate := make(chan struct{})
		clock.pause.Store(&gate)
		go func() { must(s.HGet("h", "f")) }()
		synctest.Wait()
		assert.Equal(t, "v", must(s.HGet("h", "f")))
		close(gate)
	})
}
