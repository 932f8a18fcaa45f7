package shard

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func newLock() *lock {
	l := new(lock)
	l.init()
	return l
}

func (l *lock) take(mode Mode) {
	if !l.try(mode) {
		l.await(mode, nil)
	}
}

func TestAWriterIsAloneAmongAThousand(t *testing.T) {
	// In a bubble, a lost wake-up fails at once as a deadlock.
	synctest.Test(t, func(t *testing.T) {
		l := newLock()
		var readers, writers, faults atomic.Int32
		var running sync.WaitGroup
		written := 0
		for g := range 1000 {
			running.Go(func() {
				for i := range 50 {
					mode, own := Shared, &readers
					if (g+i)%5 == 0 {
						mode, own = Exclusive, &writers
					}
					l.take(mode)
					if own.Add(1); i%7 == 0 {
						runtime.Gosched() // as a preemption would
					}
					if w := writers.Load(); w > 1 || w == 1 && readers.Load() > 0 {
						faults.Add(1)
					}
					if own.Add(-1); mode == Exclusive {
						written++
					}
					l.unlock(mode)
				}
			})
		}
		running.Wait()
		assert.Zero(t, faults.Load())
		assert.Equal(t, 10_000, written)
		assert.Zero(t, l.state.Load())
	})
}

// synctest.Wait returns only once the waiter sleeps.
func TestAWaiterSleepsUntilItsTurn(t *testing.T) {
	for _, c := range [][2]Mode{{Shared, Exclusive}, {Exclusive, Shared}, {Exclusive, Exclusive}} {
		synctest.Test(t, func(t *testing.T) {
			l := newLock()
			var in atomic.Bool
			l.take(c[0])
			go func() { l.take(c[1]); in.Store(true) }()
			synctest.Wait()
			assert.False(t, in.Load())
			assert.False(t, l.tryShared(), "a newcomer may not pass the claimant")
			l.unlock(c[0])
			synctest.Wait()
			assert.True(t, in.Load())
		})
	}
}

func TestReadersShare(t *testing.T) {
	l := newLock()
	assert.True(t, l.tryShared())
	assert.True(t, l.tryShared())
	assert.False(t, l.try(Exclusive))
	assert.True(t, l.tryShared(), "a writer who gave up keeps nobody out")
}

func TestHoldersWhoComeStraightBackStarveNobody(t *testing.T) {
	for _, hog := range []Mode{Shared, Exclusive} {
		synctest.Test(t, func(t *testing.T) {
			l := newLock()
			var served atomic.Int32
			var running sync.WaitGroup
			const hogs, waiters = 3, 20
			for range hogs {
				running.Go(func() {
					for turns := 0; served.Load() < waiters; turns++ {
						if !assert.Less(t, turns, 10*waiters) {
							return
						}
						l.take(hog)
						time.Sleep(time.Second)
						l.unlock(hog)
					}
				})
			}
			synctest.Wait()
			for range waiters {
				running.Go(func() { l.take(Exclusive); served.Add(1); l.unlock(Exclusive) })
			}
			running.Wait()
		})
	}
}

func TestOnlyTheFirstWaitsOutASlowHolder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLock()
		l.take(Exclusive)
		start := time.Now()
		assert.False(t, l.awaitUnlessSlow(Exclusive))
		assert.False(t, l.awaitUnlessSlow(Exclusive))
		assert.Equal(t, patience, time.Since(start))
		l.unlock(Exclusive)

		require.True(t, l.try(Exclusive), "the next holder is not slow")
		time.AfterFunc(patience/2, l.unlockExclusive)
		assert.True(t, l.awaitUnlessSlow(Exclusive))
	})
}

func TestSpinningFollowsGOMAXPROCS(t *testing.T) {
	defer tuneSpins()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, procs := range []int{1, 2, 1} {
		runtime.GOMAXPROCS(procs)
		synctest.Test(t, func(t *testing.T) {
			l := newLock()
			l.take(Exclusive)
			l.awaitUnlessSlow(Exclusive)
			assert.Equal(t, procs > 1, spins.Load() > 0)
		})
	}
}
