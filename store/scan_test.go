package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// collection is the keys of a store or the fields of a hash.
type collection struct {
	add    func(s *store.Store, name string, when expiry.When)
	remove func(s *store.Store, name string)
	page   func(s *store.Store, cursor uint64) ([]string, uint64)
}

var collections = map[string]collection{
	"keys": {
		func(s *store.Store, name string, when expiry.When) { must(s.SetNX(name, "v", when)) },
		func(s *store.Store, name string) { must(s.Del(name)) },
		func(s *store.Store, cursor uint64) ([]string, uint64) {
			keys, next, err := s.ScanPage(cursor, "*", 20, store.TypeNone)
			return must(keys, err), next
		},
	},
	"fields": {
		func(s *store.Store, name string, when expiry.When) { must(s.HSetNX("h", name, "v", when)) },
		func(s *store.Store, name string) { must(s.HDel("h", name)) },
		func(s *store.Store, cursor uint64) (names []string, _ uint64) {
			pairs, next, err := s.HScanPage("h", cursor, "*", 20)
			for _, pair := range must(pairs, err) {
				names = append(names, pair.Name)
			}
			return names, next
		},
	},
}

func TestAScanReturnsOnceAllThatLivedThroughout(t *testing.T) {
	for name, c := range collections {
		for seed := range uint64(scaled(24, 6)) {
			t.Run(fmt.Sprint(name, seed), func(t *testing.T) {
				random, clock := rand.New(rand.NewPCG(seed, 0)), newHandClock(epoch)
				blind := []uint64{0, 0x00ff_ffff << 32}[seed%2]
				s := must(store.NewWithLayout(store.Options{Clock: clock, ManualSweep: true}, []int{1, 4, 64}[seed%3], blind))
				defer s.Close()
				stayers := []int{8, 300}[seed/2%2]
				for i := range stayers {
					c.add(s, numbered("stays", i), never)
				}
				const guests = 2000
				grow := func() {
					for i := range guests {
						c.add(s, numbered("guest", i), inSecond)
					}
				}
				grow()

				seen := map[string]int{}
				for cursor, more := uint64(0), true; more; more = cursor != 0 {
					var names []string
					names, cursor = c.page(s, cursor)
					for _, name := range names {
						seen[name]++
					}
					switch random.IntN(6) {
					case 0:
						grow()
					case 1:
						for i := range guests {
							c.remove(s, numbered("guest", i))
						}
					case 2:
						clock.Add(time.Second)
					case 3:
						s.Sweep()
					}
				}
				for i := range stayers {
					require.Equal(t, 1, seen[numbered("stays", i)], "stays%d", i)
				}
				require.NoError(t, s.Check())
			})
		}
	}
}

func TestALoopBodyMayCallTheStore(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	fillHash(s, "h", 1000, never)
	for pair, err := range s.HScan("h", "*") {
		require.NoError(t, err)
		require.NoError(t, s.Set(pair.Name, pair.Value, never))
		require.Equal(t, 1, must(s.HDel("h", pair.Name)))
	}
	assert.Equal(t, 1000, must(s.DBSize()))
	for key, err := range s.Scan("f*") {
		require.NoError(t, err)
		require.Equal(t, 1, must(s.Del(key)))
	}
	assert.Zero(t, must(s.DBSize()))
}

func TestAScanEndsAtABreakAClosureOrAWildCursor(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	fillHash(s, "h", 1000, never)
	keys, next, err := s.ScanPage(math.MaxUint64, "*", math.MinInt, store.TypeNone)
	assert.Equal(t, replyOf([]string{}, 0, nil), replyOf(keys, next, err))
	pairs, next, err := s.HScanPage("h", math.MaxUint64, "*", math.MinInt)
	assert.Equal(t, replyOf([]string{}, 0, nil), replyOf(pairs, next, err))

	rounds := 0
	for _, err := range s.HScan("h", "*") {
		require.NoError(t, err)
		rounds++
		break
	}
	assert.Equal(t, 1, rounds)
	for _, err = range s.HScan("h", "*") {
		s.Close()
	}
	assert.ErrorIs(t, err, store.ErrClosed)
}

func TestRandomChoicesReachEverything(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	const count = 100
	fillHash(s, "h", count, never)
	for i := range count - 1 {
		require.NoError(t, s.Set(numbered("k", i), "v", never))
	}
	keys, fields := map[string]bool{}, map[string]bool{}
	for range 40 * count {
		keys[must(s.RandomKey())] = true
		fields[must(s.HRandFields("h", 1))[0].Name] = true
	}
	assert.Len(t, keys, count)
	assert.Len(t, fields, count)
}

func TestAScanForAnUnknownTypeIsRefused(t *testing.T) {
	s := open(t, store.Options{})
	require.NoError(t, s.Set("k", "v", never))
	keys, _, err := s.ScanPage(0, "*", 10, store.TypeHash+1)
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
	assert.Empty(t, keys)
}
