package flight

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
)

// The behaviour of loads is tested through the stores. This is about the books.

// emptySite has claims, and keeps no value.
type emptySite struct {
	sync.Mutex
	t      *testing.T
	claims map[Entry]*emptyClaim
}

type emptyClaim struct {
	site  *emptySite
	entry Entry
}

func (s *emptySite) Go(fn func()) error { go fn(); return nil }

func (s *emptySite) Claim(entry Entry) Claim {
	assert.NotContains(s.t, s.claims, entry)
	s.claims[entry] = &emptyClaim{s, entry}
	return s.claims[entry]
}

func (c *emptyClaim) Lost() bool { return c.site.claims[c.entry] != c }

func (c *emptyClaim) Release() {
	if !c.Lost() {
		delete(c.site.claims, c.entry)
	}
}

func (*emptyClaim) Peek(context.Context) (string, bool, error) { return "", false, nil }

func (*emptyClaim) Store(_ context.Context, r Result) (Outcome, string, error) {
	time.Sleep(time.Millisecond)
	return Outcome(len(r.Value)+2) % 3, "", nil
}

var errTest = errors.New("test")

// anyLoader returns a loader that is quick or slow, heeds its context or not, and ends in any way.
func anyLoader(random *rand.Rand) Loader {
	takes, heeds, end := time.Millisecond<<random.IntN(12), random.IntN(2) == 0, random.IntN(6)
	return func(ctx context.Context) (string, expiry.When, error) {
		if !heeds {
			ctx = context.Background()
		}
		select {
		case <-ctx.Done():
			return "", expiry.Never(), ctx.Err()
		case <-time.After(takes):
		}
		switch end {
		case 3:
			panic("out of tea")
		case 4:
			return "", expiry.Never(), errTest
		case 5:
			return "", expiry.Never(), &Absence{takes, errTest}
		}
		return "vv"[:end], expiry.After(takes), nil
	}
}

func TestNothingIsLeftAfterAnyTraffic(t *testing.T) {
	const ahead = 100 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		site := &emptySite{t: t, claims: map[Entry]*emptyClaim{}}
		g := &Group{Lifetime: t.Context(), Now: time.Now, Budget: 4 * memoOverhead, Tables: 1}
		table := &Table{Group: g, Site: site}
		var callers sync.WaitGroup
		for seed := range uint64(30) {
			callers.Go(func() {
				random := rand.New(rand.NewPCG(seed, 0))
				for range 300 {
					entry := Entry{Key: strconv.Itoa(random.IntN(8))}
					ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond<<random.IntN(12))
					switch random.IntN(8) {
					case 0:
						site.Lock()
						delete(site.claims, entry)
						site.Unlock()
					case 1, 2, 3:
						table.Refresh(ctx, entry, Item{}, ahead, anyLoader(random))
					default:
						_, _ = table.Miss(ctx, entry, ahead, anyLoader(random))
					}
					cancel()
					time.Sleep(time.Millisecond << random.IntN(8))
				}
			})
		}
		callers.Wait()
		time.Sleep(time.Minute)

		site.Lock()
		defer site.Unlock()
		table.trimMemos()
		assert.Empty(t, table.slots)
		assert.Empty(t, site.claims)
		assert.Equal(t, []int64{0, 0, 0, 0}, []int64{table.memoBytes, g.memoBytes.Load(), g.refreshing.Load(), g.stuck.Load()})
		assert.Greater(t, min(g.Failures.Load(), g.Refreshes.Load()), int64(100))
	})
}
