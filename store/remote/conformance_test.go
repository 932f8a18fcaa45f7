package remote_test

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
)

// Deadlines in the 2100s, in order, and the last of a field and of a key.
const (
	early     int64 = 4102444800123
	middle    int64 = 4102444800124
	late      int64 = 4202444800999
	lastField int64 = 1<<46 - 1
	lastKey   int64 = math.MaxInt64
)

// The keys share a hash tag, so that one call can name them all in a cluster.
const (
	a, b, c = "{t}a", "{t}b", "{t}c"
	h       = "{t}h"
)

var (
	never, keep = expiry.Never(), expiry.Keep()
	hour        = expiry.After(time.Hour)
	due, past   = expiry.After(0), expiry.At(time.UnixMilli(-5))
)

func at(unixMilli int64) expiry.When { return expiry.At(time.UnixMilli(unixMilli)) }

func pairs(words ...string) []store.Pair {
	var all []store.Pair
	for i := 0; i < len(words); i += 2 {
		all = append(all, store.Pair{Name: words[i], Value: words[i+1]})
	}
	return all
}

// scene is one case's store, with checks that take a call's results directly,
// as in s.is(1)(s.Del(a)).
type scene struct {
	store.Commands
	t *testing.T
}

// atomically runs fn in a transaction that fn does not fail. A check in fn must
// hold on each run.
func (s scene) atomically(fn func(tx scene), keys ...string) error {
	return s.Commands.(store.Backend).Atomically(keys, func(tx store.Commands) error {
		fn(scene{tx, s.t})
		return nil
	})
}

// is checks for success with these results, as [show] prints them.
func (s scene) is(want ...any) func(...any) {
	return func(got ...any) {
		s.t.Helper()
		if assert.Nil(s.t, got[len(got)-1]) {
			assert.Equal(s.t, show(want...), show(got[:len(got)-1]...))
		}
	}
}

func (s scene) ok(got ...any) {
	s.t.Helper()
	require.Nil(s.t, got[len(got)-1])
}

func (s scene) fails(want error) func(...any) {
	return func(got ...any) {
		s.t.Helper()
		err, _ := got[len(got)-1].(error)
		assert.ErrorIs(s.t, err, want)
	}
}

// show prints results, with a TTL as its deadline and an Item as value@TTL.
func show(results ...any) string {
	shown := make([]any, len(results))
	for i, result := range results {
		switch r := result.(type) {
		case expiry.TTL:
			if shown[i] = r; r.HasDeadline() {
				shown[i], _ = r.When().AbsoluteMilli()
			}
		case store.Item:
			shown[i] = r.Value + "@" + show(r.TTL)
		case []expiry.TTL:
			shown[i] = showEach(r)
		case []store.Item:
			shown[i] = showEach(r)
		case store.Field:
			shown[i] = r.Name + "=" + r.Value + "@" + show(r.TTL)
		case []store.Field:
			shown[i] = showEach(r)
		case map[string]store.Item:
			items := map[string]string{}
			for name, item := range r {
				items[name] = show(item)
			}
			shown[i] = items
		default:
			shown[i] = r
		}
	}
	text := fmt.Sprintln(shown...)
	return text[:len(text)-1]
}

func showEach[T any](results []T) []string {
	shown := make([]string, len(results))
	for i, result := range results {
		shown[i] = show(result)
	}
	return shown
}

// lapse gives fields a deadline and waits, touching nothing, until it is past.
func (s scene) lapse(key string, fields ...string) {
	s.t.Helper()
	s.ok(s.HMExpire(key, expiry.After(5*time.Millisecond), expiry.Always, fields...))
	s.wait(5 * time.Millisecond)
}

// wait returns once the store's own clock is more than d further on.
func (s scene) wait(d time.Duration) {
	s.t.Helper()
	s.ok(s.Set("{t}timer", "", expiry.After(d+time.Millisecond)))
	require.Eventually(s.t, func() bool {
		n, err := s.Exists("{t}timer")
		return err == nil && n == 0
	}, patience, poll)
}

// The example names a server that is not the test's, so it runs here instead.
func TestExample(t *testing.T) {
	var out strings.Builder
	limitCalls(&out, redistest.Start(t, redistest.Redis).Addr)
	assert.Equal(t, "true <nil>\ntrue <nil>\nfalse <nil>\n", out.String())
}

// TestConformance holds every store to the same literal answers.
func TestConformance(t *testing.T) {
	t.Parallel()
	eachStore(t, conform)
}

// conform runs the whole suite on a backend, which it empties.
func conform(t *testing.T, s store.Commands) {
	for _, family := range []map[string]func(scene){stringCases, counterCases, keyCases, hashCases, lapseCases, deadlineCases, transactionCases} {
		for name, run := range family {
			t.Run(name, func(t *testing.T) {
				require.NoError(t, s.FlushAll())
				run(scene{s, t})
			})
		}
	}
}
