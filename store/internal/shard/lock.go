package shard

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// lock is a readers-writer lock for very short holds. A waiter spins for a
// moment, since waking a sleeper takes a hundred times as long as the call that
// it waited for. If that fails, the holder is slow or has been preempted, and the
// waiter joins a queue.
//
// The lock is never handed to a sleeper: with more goroutines than processors,
// every call would then wait for the scheduler. Newcomers pass the queue instead,
// until its head has run and spun in vain. The head then claims the lock, which
// keeps everyone else out until it has had its turn. So nobody starves.
type lock struct {
	state atomic.Int32 // the number of readers, and the bits below
	// wanted says that someone has had to spin. The sweeper clears it.
	wanted atomic.Bool
	queue  chan struct{} // the head has its one place; the others wait in order
	turn   chan struct{} // wakes the claimant
}

const (
	writerBit = 1 << (28 + iota) // a writer is in, or is waiting for readers to leave
	claimBit                     // the head of the queue comes next
	slowBit                      // the present writer has outlasted someone's patience

	readerMask = writerBit - 1
)

// Mode is how a lock is held.
type Mode uint8

// The modes.
const (
	Unlocked Mode = iota
	Shared
	Exclusive
)

// spins is how often a waiter looks at a lock before it sleeps: for some
// microseconds, which outlasts a call or a slice of a sweep.
var spins atomic.Int32

// tuneSpins follows GOMAXPROCS, which is too slow to ask at each spin. On one
// processor the holder cannot run meanwhile.
func tuneSpins() { spins.Store(int32(8000 * min(runtime.GOMAXPROCS(0)-1, 1))) }

func (l *lock) init() {
	// Made with the store, the channels belong to its synctest bubble or to none.
	l.queue, l.turn = make(chan struct{}, 1), make(chan struct{}, 1)
}

// takeAtOnce is try without the spin.
func (l *lock) takeAtOnce(mode Mode) bool {
	if mode == Exclusive {
		return l.state.CompareAndSwap(0, writerBit)
	}
	state := l.state.Load()
	return state < writerBit && l.state.CompareAndSwap(state, state+1)
}

// try takes the lock if that needs no more than a spin.
func (l *lock) try(mode Mode) bool {
	if mode == Shared {
		return l.tryShared()
	}
	return l.state.CompareAndSwap(0, writerBit) || l.spin(Exclusive)
}

func (l *lock) tryShared() bool { return l.state.Add(1) < writerBit || l.retryShared() }

func (l *lock) retryShared() bool {
	l.unlockShared()
	return l.spin(Shared)
}

func (l *lock) spin(mode Mode) bool {
	if !l.wanted.Load() {
		l.wanted.Store(true)
	}
	for left := spins.Load(); left >= 0; left-- {
		switch state := l.state.Load(); {
		case state&claimBit != 0: // the claimant is asleep, and so will be slow
			return false
		case state&writerBit != 0:
		case mode == Shared:
			if l.state.CompareAndSwap(state, state+1) {
				return true
			}
		case l.state.CompareAndSwap(state, state|writerBit):
			return l.outlastReaders()
		}
	}
	return false
}

// outlastReaders follows the setting of writerBit, which keeps new readers out.
// It takes the bit back if the old ones stay.
func (l *lock) outlastReaders() bool {
	for left := spins.Load(); left >= 0; left-- {
		if l.state.Load()&readerMask == 0 {
			return true
		}
	}
	l.unlockExclusive()
	return false
}

// await queues for the lock, and reports whether it came before done, which may be
// nil, was closed.
func (l *lock) await(mode Mode, done <-chan struct{}) bool {
	select {
	case l.queue <- struct{}{}:
	case <-done:
		return false
	}
	defer func() { <-l.queue }()
	if l.spin(mode) {
		return true
	}
	tuneSpins()
	l.state.Add(claimBit)
	defer l.state.Add(-claimBit)
	obstacles, hold := int32(writerBit), int32(1)
	if mode == Exclusive {
		obstacles, hold = writerBit|readerMask, writerBit
	}
	for {
		if state := l.state.Load(); state&obstacles == 0 {
			if l.state.CompareAndSwap(state, state+hold) {
				return true
			}
			continue
		}
		select {
		case <-l.turn:
		case <-done:
			return false
		}
	}
}

// patience is how long a hold may take before it counts as slow.
const patience = 5 * time.Millisecond

// awaitUnlessSlow is await for one who can do without the lock. Only the
// first to come upon a slow holder spends its patience.
func (l *lock) awaitUnlessSlow(mode Mode) bool {
	if l.state.Load()&slowBit != 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	if l.await(mode, ctx.Done()) {
		return true
	}
	for state := l.state.Load(); state&writerBit != 0; state = l.state.Load() {
		if l.state.CompareAndSwap(state, state|slowBit) {
			break
		}
	}
	return false
}

func (l *lock) lockUnlessSlow(mode Mode) bool { return l.try(mode) || l.awaitUnlessSlow(mode) }

func (l *lock) unlock(mode Mode) {
	if mode == Shared {
		l.unlockShared()
	} else {
		l.unlockExclusive()
	}
}

func (l *lock) unlockShared() {
	if l.state.Add(-1) == claimBit {
		l.wakeClaimant()
	}
}

func (l *lock) unlockExclusive() {
	if l.state.Add(-writerBit) >= claimBit {
		l.afterLongHold()
	}
}

func (l *lock) afterLongHold() {
	l.state.And(^slowBit)
	l.wakeClaimant()
}

// wakeClaimant may wake one for nothing, who then looks and sleeps again.
func (l *lock) wakeClaimant() {
	select {
	case l.turn <- struct{}{}:
	default:
	}
}

// pause waits for about as long as a slice of a sweep takes, so that a shard in
// demand divides its time between the sweep and the calls.
func pause() {
	var idle atomic.Bool
	for range spins.Load() {
		idle.Load()
	}
}
