package shard

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// openShards returns all the shards of a store, each with its seats open.
func openShards() *Env {
	env := new(Env)
	env.MakeShards(MaxShards)
	for s := range env.Each(All) {
		s.mu.take(Shared)
		s.mu.openSeats()
		s.mu.release(Shared)
	}
	return env
}

func TestAWriterWaitsForThoseSeatedInItsShardAlone(t *testing.T) {
	for _, index := range []int{0, MaxShards - 1} {
		synctest.Test(t, func(t *testing.T) {
			env := openShards()
			s := &env.Shards[index]
			seat := env.seats.sit(s)
			require.NotNil(t, seat)
			for other := range env.Each(All &^ s.Bit()) {
				assert.True(t, other.TryLock(), "shard %d", other.index)
			}
			assert.False(t, s.TryLock())

			var in atomic.Bool
			go func() { s.Lock(); in.Store(true) }()
			synctest.Wait()
			assert.False(t, in.Load())
			seat.leave(s, 1)
			synctest.Wait()
			assert.True(t, in.Load())
			assert.EqualValues(t, oneHit, seat.state.Load(), "the seat is free again")
			assert.EqualValues(t, 1, env.Hits())
		})
	}
}

func TestNobodySitsOnceAWriterIsIn(t *testing.T) {
	env := openShards()
	s := &env.Shards[0]
	require.True(t, s.TryLock())
	assert.Nil(t, env.seats.sit(s))
	s.mu.unlockExclusive()
	assert.Zero(t, s.mu.state.Load())
}

func TestATakenSeatIsNotShared(t *testing.T) {
	env := openShards()
	var got [2]*seat
	for i := range got {
		got[i] = env.seats.sit(&env.Shards[i])
	}
	assert.NotNil(t, got[0])
	assert.Nil(t, got[1])
}

func TestOpeningTheSeatsStrandsNoWaitingWriter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLock()
		l.take(Shared)
		var in atomic.Bool
		go func() { l.take(Exclusive); in.Store(true) }()
		synctest.Wait()
		l.openSeats()
		l.release(Shared)
		synctest.Wait()
		assert.True(t, in.Load())
	})
}

func TestAClaimantClosesSeatsThatItsSpinLeftOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLock()
		l.take(Shared)
		l.openSeats()
		l.release(Shared)
		l.state.Add(writerBit) // so that the spin gets nowhere
		var in atomic.Bool
		go func() { l.take(Exclusive); in.Store(true) }()
		synctest.Wait()
		l.unlockExclusive()
		synctest.Wait()
		assert.True(t, in.Load())
	})
}

func TestSeatsOpenedTwiceAreClosedOnce(t *testing.T) {
	l := newLock()
	l.take(Shared)
	l.openSeats()
	l.openSeats()
	l.release(Shared)
	assert.True(t, l.tryExclusive())
}

func TestAWriterIsAloneAmongAThousandWhoSit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := openShards()
		var written [2]int // by shard; odd while a writer is in
		var seated, faults atomic.Int64
		read := func(s *Shard, preempted bool) {
			before := written[s.index]
			if preempted {
				runtime.Gosched()
			}
			if before%2 != 0 || written[s.index] != before {
				faults.Add(1)
			}
		}
		var running sync.WaitGroup
		for g := range 1000 {
			running.Go(func() {
				for i := range 100 {
					s := &env.Shards[(g+i)%len(written)]
					if (g+i)%25 == 0 {
						s.Lock()
						written[s.index]++
						runtime.Gosched()
						written[s.index]++
						s.mu.unlockExclusive()
					} else if seat := env.seats.sit(s); seat != nil {
						read(s, i%7 == 0)
						seated.Add(1)
						seat.leave(s, 1)
					} else {
						s.mu.take(Shared)
						s.mu.openSeats()
						read(s, i%7 == 0)
						s.mu.release(Shared)
					}
				}
			})
		}
		running.Wait()
		assert.Zero(t, faults.Load())
		assert.Equal(t, [2]int{4000, 4000}, written)
		assert.Positive(t, seated.Load())
		assert.Equal(t, seated.Load(), env.Hits())
		for s := range env.Each(All) {
			require.True(t, s.TryLock())
			assert.EqualValues(t, writerBit, s.mu.state.Load())
		}
	})
}
