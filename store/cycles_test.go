package store_test

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// In a bubble, a deadlock fails at once, and the store's patience takes no time.

func setMany(t *testing.T, s *store.Store, count int) {
	for i := range count {
		require.NoError(t, s.Set(numbered("k", i), "v", never))
	}
}

func TestTwoStoresWhoseHandlersCallEachOther(t *testing.T) {
	for name, call := range map[string]func(other *store.Store, key string){
		"Del":   func(other *store.Store, key string) { must(other.Del(key)) },
		"Set":   func(other *store.Store, key string) { _ = other.Set("gone:"+key, "v", never) },
		"Sweep": func(other *store.Store, _ string) { other.Sweep() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				const count = 5000
				stores := []*store.Store{open(t, store.Options{EventBuffer: 1}), open(t, store.Options{EventBuffer: 1})}
				var handled atomic.Int64
				gate := make(chan struct{})
				for i, s := range stores {
					setMany(t, s, count)
					s.Subscribe(store.Deleted|store.Written, func(e store.Event) {
						if <-gate; e.Cause == store.Deleted {
							call(stores[1-i], e.Key)
							handled.Add(1)
						}
					})
					go func() { assert.NoError(t, s.FlushAll()) }()
				}
				synctest.Wait()
				close(gate)
				synctest.Wait() // no time passes: a ring of busy stores cannot wait for a raised bound
				assert.EqualValues(t, 2*count, handled.Load())
			})
		})
	}
}

func TestAHandlerThatFeedsWorkersWhoWrite(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// Each job makes two more, so the queue has to grow far past its limit.
		const depth = 14
		s := open(t, store.Options{EventBuffer: 10})
		jobs := make(chan string)
		var done atomic.Int64
		for range 4 {
			go func() {
				for key := range jobs {
					if done.Add(1); len(key) < depth {
						assert.NoError(t, s.Set(key+"0", "", never))
						assert.NoError(t, s.Set(key+"1", "", never))
					}
				}
			}()
		}
		s.Subscribe(store.Written, func(e store.Event) { jobs <- e.Key })
		require.NoError(t, s.Set("", "", never))
		time.Sleep(3 * time.Second)
		assert.EqualValues(t, 1<<(depth+1)-1, done.Load())
		close(jobs)
	})
}

func TestAWriteWaitsOnlyForTheHandlersThatItFeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 10})
		setMany(t, s, 20)
		ofDeletions, ofWrites := stall(s, store.Deleted), stall(s, store.Rescheduled)
		go func() { _ = s.FlushAll() }()
		synctest.Wait()
		require.NoError(t, s.Set("k", "v", never))
		var returned atomic.Bool
		go func() {
			for range 20 {
				must(s.Expire("k", inHour, expiry.Always))
			}
			returned.Store(true)
		}()
		synctest.Wait()
		ofWrites.release()
		assert.True(t, returned.Load())
		ofDeletions.release()
	})
}

func TestAWriterWhoHoldsTheHandlersMutex(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 1})
		mutex := make(chan struct{}, 1)
		var handled atomic.Int64
		s.Subscribe(store.Written, func(store.Event) { mutex <- struct{}{}; handled.Add(1); <-mutex })
		mutex <- struct{}{}
		setMany(t, s, 3000)
		<-mutex
		s.Sweep()
		assert.EqualValues(t, 3000, handled.Load())
	})
}

// pour writes from many goroutines until stop is called.
func pour(s *store.Store, writers int, value string) (written *atomic.Int64, stop func()) {
	written = new(atomic.Int64)
	var running sync.WaitGroup
	for range writers {
		running.Go(func() {
			for s.Set("k", value, never) == nil {
				written.Add(1)
			}
		})
	}
	return written, func() { _ = s.Close(); running.Wait() }
}

// One write of the crowd uses up a raised bound, mostly before the worker is scheduled.
func TestAHandlersWorkerGetsItsTurnInACrowd(t *testing.T) {
	// The worker writes new keys, so it causes Written but not Replaced. The repeats give
	// the scheduler its chances.
	for _, causes := range slices.Repeat([]store.Cause{store.Written, store.Replaced}, 8) {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, store.Options{EventBuffer: 1})
			const count = 6
			jobs := make(chan int)
			var done atomic.Int64
			go func() {
				for job := range jobs {
					_ = s.Set(numbered("job", job), "v", never)
					done.Add(1)
				}
			}()
			next, resume := 0, make(chan struct{})
			s.Subscribe(causes, func(store.Event) {
				if next++; next > count {
					<-resume
					return
				}
				jobs <- next
			})
			_, stop := pour(s, 8, strings.Repeat("v", 512<<10))
			time.Sleep(1200 * time.Millisecond)
			assert.EqualValues(t, count, done.Load(), causes)
			close(resume)
			stop()
			close(jobs)
		})
	}
}

func TestAStuckHandlerCostsLittleUntilNobodyWaitsForIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{EventBuffer: 1024}) // or half a MiB
		handler := stall(s, store.Written)
		const valuesInBuffer = 8
		value := strings.Repeat("v", 64<<10)
		written, stop := pour(s, 1, value)
		time.Sleep(9 * time.Second)
		assert.InDelta(t, 7*valuesInBuffer, written.Load(), valuesInBuffer, "a step for each doubling")
		time.Sleep(2 * time.Second)
		assert.InDelta(t, 128<<20/len(value), written.Load(), 2, "and then up to the bound")
		assert.ErrorIs(t, s.Set("k", "v", never), store.ErrBacklog)
		assert.EqualValues(t, written.Load(), handler.release())
		stop()
	})
}

func TestASlowHandlerKeepsItsBackPressure(t *testing.T) {
	for _, pause := range []time.Duration{time.Millisecond, 105 * time.Millisecond, 3 * time.Second} {
		synctest.Test(t, func(t *testing.T) {
			s := open(t, store.Options{EventBuffer: 1000})
			var handled atomic.Int64
			var stopping atomic.Bool
			s.Subscribe(store.Written, func(store.Event) {
				if handled.Add(1)%500 == 0 && !stopping.Load() { // it works in bursts
					time.Sleep(pause)
				}
			})
			written, stop := pour(s, 1, "v")
			time.Sleep(200 * pause)
			assert.Less(t, written.Load()-handled.Load(), int64(8000), pause)
			stopping.Store(true)
			stop()
		})
	}
}
