package wal

import (
	"context"
	"runtime"
	"sync/atomic"
	"time"
)

// stage is how far the log is written, or synced.
type stage struct {
	atomic.Uint64
	wanted  Signal // wakes the stage's goroutine
	changed Broadcast
}

func (s *stage) advance(position uint64) {
	if position > s.Load() {
		s.Store(position)
		s.changed.Notify()
	}
}

// Signal wakes one goroutine, and never waits for it. It needs room for one.
type Signal chan struct{}

// Send wakes the goroutine, or has it run once more.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}

// Broadcast wakes any number of goroutines. Unlike a sync.Cond, it can be selected on.
type Broadcast struct{ next atomic.Pointer[chan struct{}] }

// Next returns a channel that the next Notify closes.
func (b *Broadcast) Next() <-chan struct{} {
	for {
		if next := b.next.Load(); next != nil {
			return *next
		}
		next := make(chan struct{})
		b.next.CompareAndSwap(nil, &next)
	}
}

// Notify wakes all who have called Next.
func (b *Broadcast) Notify() {
	if b.next.Load() == nil {
		return
	}
	if next := b.next.Swap(nil); next != nil {
		close(*next)
	}
}

// semaphore is a lock that is held for as long as a sync takes. Unlike a mutex, it lets
// the clock of testing/synctest move meanwhile.
type semaphore chan struct{}

func (s semaphore) lock()   { s <- struct{}{} }
func (s semaphore) unlock() { <-s }

func (s semaphore) tryLock() bool {
	select {
	case s <- struct{}{}:
		return true
	default:
		return false
	}
}

// Flush has all frames so far written soon.
func (l *Log) Flush() { l.written.wanted.Send() }

// Written returns the position before which all survives the process.
func (l *Log) Written() uint64 { return l.written.Load() }

// Write returns once all before position survives the process, or ctx has ended. Since
// nothing interrupts a system call, the caller makes none if ctx can end.
func (l *Log) Write(ctx context.Context, position uint64) error {
	if ctx.Done() == nil {
		l.writeUpTo(position)
	}
	return l.await(ctx, &l.written, position)
}

// Sync is Write for a power cut. A lone caller syncs by itself. Those who come meanwhile
// share the next sync.
func (l *Log) Sync(ctx context.Context, position uint64) error {
	if ctx.Done() == nil && l.synced.Load() < position && l.syncing.tryLock() {
		_ = l.attempt(l.sync)
		l.syncing.unlock()
	}
	return l.await(ctx, &l.synced, position)
}

func (l *Log) await(ctx context.Context, s *stage, position uint64) error {
	for s.Load() < position {
		changed := s.changed.Next()
		failure := l.broken.get()
		if failure == nil && l.written.Load() < position {
			failure = l.stuck.get()
		}
		switch {
		case s.Load() >= position:
			return nil
		case failure != nil:
			return failure
		case l.held.Load() && l.options.BlocksCompaction():
			if l.limit.Store(Unlimited); l.hasGap() {
				return errHeld
			}
		}
		s.wanted.Send()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// start runs the goroutines that write and sync for others. An error of theirs becomes
// the log's state, and reaches callers in that way.
func (l *Log) start() {
	var lifetime context.Context
	lifetime, l.stop = context.WithCancel(context.Background())
	l.background.Go(func() {
		for {
			select {
			case <-l.written.wanted:
				l.writeUpTo(l.end.Load())
			case <-lifetime.Done():
				return
			}
		}
	})
	ticks := time.Tick(time.Second)
	l.background.Go(func() {
		for {
			select {
			case <-l.synced.wanted:
				l.syncForOthers()
			case <-ticks:
				_ = l.Settle()
			case <-lifetime.Done():
				return
			}
		}
	})
}

// gatherYields bounds how long a sync waits for more frames.
const gatherYields = 8

func (l *Log) syncForOthers() {
	l.syncing.lock()
	defer l.syncing.unlock()
	// Those whom the last sync woke are about to write again. Without them, every
	// other sync would be nearly empty.
	for range gatherYields {
		end := l.end.Load()
		if runtime.Gosched(); l.end.Load() == end {
			break
		}
	}
	_ = l.attempt(l.sync)
}

// Settle checks the files, tries a full disk again, and syncs all that can be written and
// the head too. Only then is damage to the log told from a torn tail even after a power
// cut. The error says why some of the log is not synced.
func (l *Log) Settle() error {
	l.syncing.lock()
	defer l.syncing.unlock()
	if err := l.attempt(l.verify); err != nil {
		return err
	}
	unwritten := l.resumeWriting()
	if err := l.attempt(l.sync); err != nil {
		return err
	}
	if err := l.attempt(l.syncHead); err != nil {
		return err
	}
	return unwritten
}
