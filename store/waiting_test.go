package store_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// holdShard starts a transaction on key that lasts until release is called.
func holdShard(s *store.Store, key string) (release func()) {
	gate := make(chan struct{})
	go func() { _ = s.Update([]string{key}, func(*store.Tx) error { <-gate; return nil }) }()
	synctest.Wait()
	return func() { close(gate); synctest.Wait() }
}

// keyIn returns a key of the shard at an index.
func keyIn(s *store.Store, index int, prefix string) string {
	for i := 0; ; i++ {
		if key := numbered(prefix, i); s.ShardIndex(key) == index {
			return key
		}
	}
}

func TestASlowTransactionHoldsUpOnlyItsOwnShard(t *testing.T) {
	bystanders := map[string]func(*store.Store){
		"nobody else": func(*store.Store) {},
		"a Scan":      func(s *store.Store) { _, _ = collect(s.Scan("*")) },
		"a DBSize":    func(s *store.Store) { must(s.DBSize()) },
		"a Save":      func(s *store.Store) { snapshotOf(s) },
		"an MGet":     func(s *store.Store) { must(s.MGet(keyIn(s, 0, "a"), keyIn(s, 40, "a"))) },
	}
	for _, policy := range policies {
		for name, bystander := range bystanders {
			t.Run(policy.String()+"/"+name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					s, clock := openManual(t, store.Options{MaxBytes: maxBytes, Eviction: policy})
					for i := range 3000 {
						_ = shapes["strings"].set(s, i, expiry.AfterMilli(int64(1+i)))
					}
					release := holdShard(s, keyIn(s, 40, "held"))
					clock.Add(100 * time.Millisecond) // so that the held shard has expired data, too
					go bystander(s)
					time.Sleep(time.Second)

					var want, returned atomic.Int64
					for i := range 1000 {
						if key := numbered("new", i); s.ShardIndex(key) != 40 {
							want.Add(1)
							go func() { _ = s.Set(key, hundredBytes, inHour); returned.Add(1) }()
						}
					}
					time.Sleep(time.Second)
					assert.Equal(t, want.Load(), returned.Load())
					assert.Less(t, s.Stats().Bytes, int64(maxBytes+maxBytes/8))
					release()
				})
			})
		}
	}
}

func TestASlowTransactionDelaysNoOtherExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		heard := record(s, store.Expired)
		held, free := keyIn(s, 3, "k"), keyIn(s, 4, "k")
		require.NoError(t, s.Set(held, "v", inSecond))
		require.NoError(t, s.Set(free, "v", expiry.After(2*time.Second)))
		release := holdShard(s, held)
		time.Sleep(2*time.Second + time.Millisecond)
		assert.Equal(t, []string{"Expired " + free + "=v"}, heard.brief())
		release()
		time.Sleep(20 * time.Millisecond)
		assert.Equal(t, []string{"Expired " + held + "=v"}, heard.brief())
	})
}

func TestAFullStoreWaitsOutABriefHoldBeforeItRefuses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, clock := openManual(t, store.Options{MaxBytes: maxBytes})
		large, expired := string(make([]byte, maxBytes*2/3)), keyIn(s, 1, "k")
		require.NoError(t, s.Set(expired, large, inSecond))
		clock.Add(time.Second)
		time.AfterFunc(time.Millisecond, holdShard(s, expired))
		assert.NoError(t, s.Set(keyIn(s, 2, "k"), large, never))
		time.Sleep(time.Second)
	})
}

func TestTheStoreInsideItsOwnTransactionFails(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openSharded(t, store.Options{}, 1)
		watch := must(s.Watch("a"))
		stop := s.Subscribe(store.Written, func(store.Event) { time.Sleep(time.Second); _, _ = s.Get("a") })
		require.NoError(t, s.Set("b", "v", never))
		require.NoError(t, s.Update([]string{"a"}, func(tx *store.Tx) error {
			failures := []error{
				s.Close(), s.Save(writerFunc(nil)), errOf(s.Watch("a")),
				s.View([]string{"a"}, func(*store.Tx) error { return nil }),
				errOf(s.GetOrLoad(context.Background(), "a", nil)),
			}
			for _, op := range operations {
				failures = append(failures, op.run(s, validArgs).err)
			}
			for i, err := range failures {
				assert.ErrorIs(t, err, store.ErrInvalidArgument, i)
			}
			assert.ErrorContains(t, errOf(s.Get("a")), "inside its own transaction")
			stop()
			watch.Stop()
			assert.True(t, must(tx.Changed(watch)))
			return tx.Set("a", "v", never)
		}))
		assert.Equal(t, "v", must(s.Get("a")))
	})
}

func TestATestBinaryFindsThatMistakeWithAnyKey(t *testing.T) {
	s := open(t, store.Options{})
	require.NoError(t, s.Update([]string{keyIn(s, 0, "k")}, func(*store.Tx) error {
		a := validArgs
		a.key, a.other = keyIn(s, 1, "a"), keyIn(s, 2, "b")
		a.keys = []string{a.key, a.other}
		for _, op := range operations {
			assert.ErrorIs(t, op.run(s, a).err, store.ErrInvalidArgument, op.name)
		}
		assert.ErrorIs(t, errOf(s.GetOrLoad(t.Context(), a.key, takes(0, "v"))), store.ErrInvalidArgument)
		return nil
	}))
}

func TestAnotherStoreMayBeWaitedForInsideATransaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, other := open(t, store.Options{}), open(t, store.Options{})
		time.AfterFunc(time.Hour, holdShard(other, "k"))
		assert.NoError(t, s.Update([]string{"k"}, func(*store.Tx) error { return other.Set("k", "v", never) }))
		time.Sleep(time.Second)
	})
}

// pausingClock stops the next reading after it has been taken.
type pausingClock struct {
	*handClock
	pause atomic.Pointer[chan struct{}]
}

func (c *pausingClock) Now() time.Time {
	now := c.handClock.Now()
	if gate := c.pause.Swap(nil); gate != nil {
		<-*gate
	}
	return now
}

// A read that finds something due lets go of its shared lock, and a writer who has
// been waiting comes in. The read must not see that write at its own, earlier time.
func TestAReadThatIsOvertakenCatchesUpWithTheWriter(t *testing.T) {
	for name, write := range map[string]func(*store.Store) error{
		"a call": func(s *store.Store) error { return s.Set(keyIn(s, 1, "k"), "new", inSecond) },
		"a transaction on all shards": func(s *store.Store) error {
			return s.UpdateAll(func(tx *store.Tx) error { return tx.Set(keyIn(s, 1, "k"), "new", inSecond) })
		},
		"a transaction": func(s *store.Store) error {
			return s.Update([]string{keyIn(s, 1, "k")}, func(tx *store.Tx) error { return tx.Set(keyIn(s, 1, "k"), "new", inSecond) })
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				clock := &pausingClock{handClock: newHandClock(epoch)}
				s := open(t, store.Options{Clock: clock, ManualSweep: true})
				require.NoError(t, s.Set(keyIn(s, 1, "k"), "old", inSecond))
				clock.Add(time.Second)
				gate, read := make(chan struct{}), make(chan expiry.TTL)
				clock.pause.Store(&gate)
				go func() { read <- must(s.TTL(keyIn(s, 1, "k"))) }()
				synctest.Wait()
				clock.Add(time.Hour)
				go func() { assert.NoError(t, write(s)) }()
				synctest.Wait()
				close(gate)
				assert.Equal(t, time.Second, (<-read).Remaining())
			})
		})
	}
}
