package store_test

import (
	"bytes"
	"math"
	"math/rand/v2"
	"runtime"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestTransfersInAnyKeyOrderKeepTheirTotal(t *testing.T) {
	s := open(t, store.Options{})
	var accounts []string
	for i := range 12 {
		accounts = append(accounts, numbered("account", i))
	}
	total := func(items []store.Item) (sum int) {
		for _, item := range items {
			balance, _ := strconv.Atoi(item.Value)
			sum += balance
		}
		return sum
	}
	var running sync.WaitGroup
	for client := range uint64(6) {
		d := dice{Rand: rand.New(rand.NewPCG(client, 0))}
		running.Go(func() {
			for range scaled(2000, 400) {
				keys := []string{pick(d, accounts...), pick(d, accounts...), pick(d, accounts...)}
				outcome := pick(d, nil, nil, errAbort)
				assert.Equal(t, outcome, s.Update(keys, func(tx *store.Tx) error {
					must(tx.IncrBy(keys[0], -3, never))
					if outcome == nil {
						must(tx.IncrBy(keys[1], 1, never))
						must(tx.IncrBy(keys[2], 2, never))
					}
					return outcome
				}))
				assert.Zero(t, total(must(s.MGet(accounts...))))
			}
		})
	}
	running.Wait()
}

// validArgs are refused by no operation.
var validArgs = args{
	key: "a", other: "b", keys: []string{"a", "b"}, field: "f", fields: []string{"f"}, value: "1", pattern: "*", count: 1,
}

func TestAnUndeclaredKeyIsRefused(t *testing.T) {
	s := openSharded(t, store.Options{}, 1) // where the lock covers it all the same
	require.NoError(t, s.Update([]string{"b"}, func(tx *store.Tx) error {
		for _, op := range operations {
			assert.ErrorIs(t, op.run(tx, validArgs).err, store.ErrUndeclaredKey, op.name)
		}
		assert.ErrorIs(t, tx.MSet(never, validArgs.pairs([]string{"b", "a"})...), store.ErrUndeclaredKey)
		return nil
	}))
	assert.Zero(t, must(s.DBSize()))
}

func TestAViewRefusesEveryWrite(t *testing.T) {
	s := open(t, store.Options{})
	require.NoError(t, s.View(validArgs.keys, func(tx *store.Tx) error {
		for _, op := range operations {
			if err := op.run(tx, validArgs).err; op.traits&writes != 0 {
				assert.ErrorIs(t, err, store.ErrReadOnly, op.name)
			} else {
				assert.NotErrorIs(t, err, store.ErrReadOnly, op.name)
			}
		}
		return nil
	}))
	assert.Zero(t, must(s.DBSize()))
}

func TestATxIsDeadAfterItsFunction(t *testing.T) {
	s := open(t, store.Options{})
	var kept *store.Tx
	require.NoError(t, s.UpdateAll(func(tx *store.Tx) error { kept = tx; return nil }))
	for _, op := range operations {
		assert.ErrorIs(t, op.run(kept, validArgs).err, store.ErrTxDone, op.name)
	}
	assert.ErrorIs(t, errOf(kept.Changed(must(s.Watch("a")))), store.ErrTxDone)
	assert.ErrorIs(t, errOf(kept.Changed(must(s.Watch()))), store.ErrTxDone)
	assert.Zero(t, must(s.DBSize()))
}

func TestATxStaysDeadWhileLaterOnesRun(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	var kept []*store.Tx
	for range 50 {
		require.NoError(t, s.Update([]string{"k"}, func(tx *store.Tx) error {
			for i, old := range kept {
				require.ErrorIs(t, old.Set("k", "stale", never), store.ErrTxDone)
				require.Equal(t, time.UnixMilli(epoch+int64(i)), old.Now())
			}
			kept = append(kept, tx)
			return tx.Set("k", "fresh", never)
		}))
		clock.Add(time.Millisecond)
	}
}

func TestACopyOfATxEndsWithIt(t *testing.T) {
	s := open(t, store.Options{})
	var copied store.Tx
	require.NoError(t, s.UpdateAll(func(tx *store.Tx) error {
		copied = *tx
		return copied.Set("k", "in time", never)
	}))
	assert.ErrorIs(t, copied.Set("k", "stale", never), store.ErrTxDone)
	require.NoError(t, s.Update([]string{"k"}, func(*store.Tx) error {
		assert.ErrorIs(t, copied.Set("k", "stale", never), store.ErrTxDone)
		return nil
	}))
	assert.Equal(t, "in time", must(s.Get("k")))
}

func TestATransactionHasOnlyItsOwnKeys(t *testing.T) {
	s := openSharded(t, store.Options{}, 1)
	var keys []string
	for i := range 12 {
		keys = append(keys, numbered("k", i))
	}
	keys = append(keys, "")
	for _, count := range []int{12, 0, 1, 0, 8, 9, 2, 13, 3, 0} {
		require.NoError(t, s.Update(keys[:count], func(tx *store.Tx) error {
			for i, key := range keys {
				if err := tx.Set(key, "v", never); i < count {
					assert.NoError(t, err, "%q of %d", key, count)
				} else {
					assert.ErrorIs(t, err, store.ErrUndeclaredKey, "%q of %d", key, count)
				}
			}
			return nil
		}))
	}
}

func TestAWriteFindsWhatHasMovedSinceItsRead(t *testing.T) {
	s := must(store.NewWithLayout(store.Options{}, 1, math.MaxUint64)) // where all names collide
	defer s.Close()
	keys := []string{"a", "b", "c"}
	for _, key := range keys {
		must(s.HMSet(key, never, validArgs.pairs([]string{"f", "g", "h"})...))
	}
	require.NoError(t, s.Update(keys, func(tx *store.Tx) error {
		must(tx.HGet("b", "g"))
		must(tx.Del("a"))
		must(tx.HDel("b", "f"))
		return errOf(tx.HSet("b", "g", "new", never))
	}))
	assert.Equal(t, map[string]string{"g": "new", "h": "111"}, must(s.HGetAll("b")))
	assert.Equal(t, map[string]string{"f": "1", "g": "11", "h": "111"}, must(s.HGetAll("c")))
}

func TestATransactionHasOneInstant(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	must(s.HSet("h", "f", "v", inSecond))
	require.NoError(t, s.Update([]string{"h", "k"}, func(tx *store.Tx) error {
		clock.Add(time.Hour)
		assert.Equal(t, time.UnixMilli(epoch), tx.Now())
		assert.Equal(t, time.Second, must(tx.HTTL("h", "f")).Remaining())
		return tx.Set("k", "v", inSecond)
	}))
	assert.Zero(t, must(s.Exists("h", "k")))
}

func TestARollbackKeepsOnlyTheExpiries(t *testing.T) {
	for name, abort := range map[string]func() error{
		"error":  func() error { return errAbort },
		"panic":  func() error { panic(errAbort) },
		"Goexit": func() error { runtime.Goexit(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			s, clock := openManual(t, store.Options{})
			fillHash(s, "h", 3, inHour)
			must(s.HSet("h", "brief", "b", inSecond))
			clock.Add(time.Second)
			heard := record(s, allCauses)

			var running sync.WaitGroup
			running.Go(func() {
				panicsWithAbort(func() {
					_ = s.Update([]string{"h"}, func(tx *store.Tx) error {
						must(tx.HDel("h", "f0"))
						must(tx.HPersist("h", "f1"))
						must(tx.Del("h"))
						return abort()
					})
				})
			})
			running.Wait()

			assert.Zero(t, s.Sweep())
			assert.Equal(t, []string{"Expired h.brief=b"}, heard.brief())
			assert.Equal(t, []string{"f0", "f1", "f2"}, must(s.HKeys("h")))
			assert.Equal(t, time.Hour-time.Second, must(s.HTTL("h", "f1")).Remaining())
		})
	}
}

func changed(s *store.Store, w *store.Watch) (changed bool, err error) {
	err = s.UpdateAll(func(tx *store.Tx) (err error) { changed, err = tx.Changed(w); return err })
	return changed, err
}

func TestWatch(t *testing.T) {
	type act func(s *store.Store, clock *handClock)
	for want, acts := range map[bool]map[string]act{
		true: {
			"a write":            func(s *store.Store, _ *handClock) { must(s.HSet("h", "f0", "v0", never)) },
			"a deletion":         func(s *store.Store, _ *handClock) { must(s.HDel("h", "f0")) },
			"a field's deadline": func(s *store.Store, _ *handClock) { must(s.HExpire("h", "f0", inHour, expiry.Always)) },
			"a key's deadline":   func(s *store.Store, _ *handClock) { must(s.Persist("k")) },
			"a field's expiry":   func(_ *store.Store, clock *handClock) { clock.Add(time.Second) },
			"a swept expiry":     func(s *store.Store, clock *handClock) { clock.Add(time.Second); s.Sweep() },
			"a rename onto it":   func(s *store.Store, _ *handClock) { _ = s.Rename("other", "absent") },
			"coming and going":   func(s *store.Store, _ *handClock) { must(s.Append("absent", "v")); must(s.Del("absent")) },
			"FlushAll":           func(s *store.Store, _ *handClock) { _ = s.FlushAll() },
			"Restore":            func(s *store.Store, _ *handClock) { _ = s.Restore(bytes.NewReader(snapshotOf(s))) },
		},
		false: {
			"a read":              func(s *store.Store, _ *handClock) { must(s.HGetAll("h")) },
			"another key":         func(s *store.Store, _ *handClock) { must(s.Del("other")) },
			"a refused write":     func(s *store.Store, _ *handClock) { _, _ = s.HSet("k", "f", "v", never) },
			"an unmet condition":  func(s *store.Store, _ *handClock) { must(s.HSetNX("h", "f0", "v", never)) },
			"deleting nothing":    func(s *store.Store, _ *handClock) { must(s.Del("absent")); must(s.HDel("h", "x")) },
			"an earlier expiry":   func(s *store.Store, _ *handClock) { s.Sweep() },
			"time, with none due": func(_ *store.Store, clock *handClock) { clock.Add(999 * time.Millisecond) },
		},
	} {
		for name, act := range acts {
			t.Run(name, func(t *testing.T) {
				s, clock := openManual(t, store.Options{})
				require.NoError(t, s.Set("absent", "v", inSecond))
				clock.Add(time.Second)
				fillHash(s, "h", 100, never)
				must(s.HSet("h", "brief", "v", inSecond))
				require.NoError(t, s.MSet(inHour, validArgs.pairs([]string{"k", "other"})...))
				w := must(s.Watch("h", "k", "absent", "h"))
				defer w.Stop()
				act(s, clock)
				assert.Equal(t, want, must(changed(s, w)))
			})
		}
	}
}

func TestMisusedTransactionsAndWatches(t *testing.T) {
	s := open(t, store.Options{})
	assert.ErrorIs(t, s.Update(nil, nil), store.ErrInvalidArgument)
	assert.ErrorIs(t, errOf(changed(s, nil)), store.ErrInvalidArgument)
	w := must(s.Watch("a"))
	assert.ErrorIs(t, errOf(changed(open(t, store.Options{}), w)), store.ErrInvalidArgument)
	assert.ErrorIs(t, s.View([]string{"b"}, func(tx *store.Tx) error { return errOf(tx.Changed(w)) }), store.ErrUndeclaredKey)
	w.Stop()
	w.Stop()
	assert.True(t, must(changed(s, w)))
}

func TestRestoreTripsTheWatchOfAKeyThatItCreates(t *testing.T) {
	source, s := open(t, store.Options{}), open(t, store.Options{})
	require.NoError(t, source.Set("k", "v", never))
	created, other := must(s.Watch("k")), must(s.Watch("other"))
	require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(source))))
	assert.True(t, must(changed(s, created)))
	assert.False(t, must(changed(s, other)))
}

func TestWatchesOfOneKeyBeginAndEndApart(t *testing.T) {
	s := open(t, store.Options{})
	first, second := must(s.Watch("k")), must(s.Watch("k"))
	first.Stop()
	assert.False(t, must(changed(s, second)))
	require.NoError(t, s.Set("k", "v", never))
	third := must(s.Watch("k"))
	assert.True(t, must(changed(s, second)))
	second.Stop()
	assert.False(t, must(changed(s, third)))
	must(s.Del("k"))
	assert.True(t, must(changed(s, third)))
}
