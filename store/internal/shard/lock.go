package shard

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// spins is how often a waiter looks at a lock before it sleeps: for some
// microseconds, which outlasts a call or a slice of a sweep.
var spins = 20_000 * min(runtime.GOMAXPROCS(0)-1, 1)

// lock is a readers-writer lock for very short holds. sync.RWMutex puts every
// waiter to sleep at once, and waking one takes a hundred times as long as the
// call it waited for.
type lock struct {
	writers sync.Mutex
	state   atomic.Int32 // the number of readers, plus writerBit
	waiting atomic.Int32 // goroutines that are spinning
}

// writerBit keeps new readers out. Only the holder of writers sets it.
const writerBit = 1 << 30

func (l *lock) rLock() {
	if l.state.Add(1) >= writerBit {
		l.rLockSlow()
	}
}

func (l *lock) rLockSlow() {
	l.state.Add(-1)
	if l.spin(l.tryRLock) {
		return
	}
	l.writers.Lock()
	l.state.Add(1)
	l.writers.Unlock()
}

func (l *lock) tryRLock() bool {
	state := l.state.Load()
	return state < writerBit && l.state.CompareAndSwap(state, state+1)
}

func (l *lock) rUnlock() { l.state.Add(-1) }

func (l *lock) lock() {
	if !l.writers.TryLock() && !l.spin(l.writers.TryLock) {
		l.writers.Lock()
	}
	l.excludeReaders()
}

// tryLock waits for readers, who never wait for another lock, but not for a writer.
func (l *lock) tryLock() bool {
	if !l.writers.TryLock() {
		return false
	}
	l.excludeReaders()
	return true
}

func (l *lock) excludeReaders() {
	if l.state.Add(writerBit) == writerBit {
		return
	}
	for !l.spin(func() bool { return l.state.Load() == writerBit }) {
		runtime.Gosched()
	}
}

func (l *lock) unlock() {
	l.state.Add(-writerBit)
	l.writers.Unlock()
}

// spin calls done until it is true, or for too long.
func (l *lock) spin(done func() bool) bool {
	l.waiting.Add(1)
	defer l.waiting.Add(-1)
	for range spins {
		if done() {
			return true
		}
	}
	return done()
}

// wanted reports whether someone is spinning for the lock.
func (l *lock) wanted() bool { return l.waiting.Load() > 0 }

// sitOut waits for a few times as long as a slice of a sweep takes, so that a
// shard in demand spends most of its time on calls.
func sitOut() {
	var idle atomic.Bool
	for range spins {
		idle.Load()
	}
}
