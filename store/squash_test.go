package store_test

import (
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// churns are steps that can be repeated without leaving more changed.
var churns = map[string]func(tx store.Commands, i int){
	"Set":         func(tx store.Commands, i int) { _ = tx.Set("k", fmt.Sprint(i, kibibyte), inHour) },
	"Set and Del": func(tx store.Commands, i int) { must(tx.Del("k")); _ = tx.Set("k", fmt.Sprint(i), never) },
	"IncrBy":      func(tx store.Commands, _ int) { must(tx.IncrBy("n", 1, never)) },
	"Append":      func(tx store.Commands, _ int) { must(tx.Append("k", "v")) },
	"Expire": func(tx store.Commands, i int) {
		must(tx.Expire("big", expiry.AfterMilli(int64(1+i)), expiry.Always))
	},
	"HSet of a small hash": func(tx store.Commands, i int) { must(tx.HSet("small", numbered("f", i%3), fmt.Sprint(i), inHour)) },
	"HSet of a big hash":   func(tx store.Commands, i int) { must(tx.HSet("big", numbered("f", i%3), fmt.Sprint(i), inHour)) },
	"fields that come and go": func(tx store.Commands, i int) {
		for _, key := range []string{"small", "big"} {
			must(tx.HSet(key, numbered("new", i), "v", never))
			must(tx.HDel(key, numbered("new", i-1), "f1"))
		}
	},
	"keys that come and go": func(tx store.Commands, i int) {
		_ = tx.Set(numbered("new", i), "v", never)
		must(tx.Del(numbered("new", i-1)))
	},
	"Rename":   func(tx store.Commands, _ int) { _ = tx.Rename("big", "moved"); _ = tx.Rename("moved", "big") },
	"Copy":     func(tx store.Commands, _ int) { _ = tx.Copy("big", "k") },
	"FlushAll": func(tx store.Commands, i int) { _ = tx.FlushAll(); _ = tx.Set("k", fmt.Sprint(i), never) },
}

func openForChurn(t *testing.T) *store.Store {
	s, _ := openManual(t, store.Options{})
	require.NoError(t, s.Set("k", "first", never))
	fillHash(s, "small", 5, never)
	fillHash(s, "big", 100, never)
	return s
}

func TestALongTransactionHoldsOnlyWhatItLeavesChanged(t *testing.T) {
	steps := scaled(20_000, 4000)
	for name, step := range churns {
		t.Run(name, func(t *testing.T) {
			s, plain := openForChurn(t), openForChurn(t)
			if name != "FlushAll" { // which every prefix hears of
				s.SubscribePrefix("elsewhere:", everyCause, func(store.Event) {})
			}
			for _, outcome := range []error{errAbort, nil} {
				assert.Equal(t, outcome, s.UpdateAll(func(tx *store.Tx) error {
					for i := range steps {
						step(tx, i)
					}
					assert.Less(t, tx.HeldBytes(), int64(300<<10))
					return outcome
				}))
				for i := 0; i < steps && outcome == nil; i++ {
					step(plain, i)
				}
				require.Equal(t, must(contentsOf(plain)), must(contentsOf(s)), outcome)
				assert.Equal(t, must(plain.HKeys("small")), must(s.HKeys("small")), "order of creation")
			}
		})
	}
}

func TestASubscriberHearsEveryStepOfALongTransaction(t *testing.T) {
	for name, step := range churns {
		t.Run(name, func(t *testing.T) {
			s, plain := openForChurn(t), openForChurn(t)
			s.SquashEagerly()
			heard, want := record(s, everyCause), record(plain, everyCause)
			require.NoError(t, s.UpdateAll(func(tx *store.Tx) error {
				for i := range 50 {
					step(tx, i)
					step(plain, i)
				}
				return nil
			}))
			s.Sweep()
			plain.Sweep()
			assert.ElementsMatch(t, want.brief(), heard.brief())
		})
	}
}

func TestStepsThatMustBeToldCountAgainstTheBound(t *testing.T) {
	for _, cause := range []store.Cause{store.Written, store.Replaced, store.Deleted} {
		s, _ := openManual(t, store.Options{MaxBytes: smallBound})
		heard := record(s, cause)
		assert.ErrorIs(t, s.Update([]string{"k"}, func(tx *store.Tx) error {
			steps := untilRefused(t, func(i int) error {
				if i%2 == 0 {
					must(tx.Del("k"))
				}
				return tx.Set("k", kibibyte, never)
			})
			assert.InDelta(t, 3*smallBound/len(kibibyte)/2, steps, float64(smallBound/len(kibibyte)), cause)
			return tx.Set("k", "v", never)
		}), store.ErrBacklog, cause)
		s.Sweep()
		assert.Empty(t, heard.take())
		assert.Zero(t, must(s.DBSize()))
	}
}

func TestRewritesInATransactionAreNotTakenForItsSize(t *testing.T) {
	s, _ := openManual(t, store.Options{MaxBytes: smallBound, Eviction: store.EvictLRU})
	for i := range 2 * smallBound / len(kibibyte) {
		require.NoError(t, s.Set(numbered("k", i), kibibyte, never))
	}
	assert.NoError(t, s.Update([]string{"k"}, func(tx *store.Tx) (err error) {
		for i := 0; i < 2*smallBound/len(kibibyte) && err == nil; i++ {
			err = tx.Set("k", kibibyte, never)
		}
		return err
	}))
}

// A squash puts back the hash that a step deleted or renamed, and undoes the earlier steps on it.
func TestUndoingAStepLeavesItsEventAndItsResultTheirHash(t *testing.T) {
	for _, fields := range []int{10, 100} {
		s := open(t, store.Options{})
		fillHash(s, "h", fields, never)
		heard := record(s, store.Deleted)
		var want map[string]string
		require.NoError(t, s.UpdateAll(func(tx *store.Tx) error {
			must(tx.HSet("h", "f0", "changed", never))
			want = must(tx.HGetAll("h"))
			require.NoError(t, tx.Rename("h", "moved"))
			for range 1000 {
				require.NoError(t, tx.Set("k", kibibyte, never))
			}
			return nil
		}))
		s.Sweep()
		assert.Equal(t, want, maps.Collect(heard.take()[0].Fields()))
		assert.Equal(t, want, must(s.HGetAll("moved")))
	}
}
