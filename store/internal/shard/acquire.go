package shard

// Transact runs a user's function, which holds shards of e, so that
// [Env.InTransaction] can tell.
func (e *Env) Transact(fn func()) {
	if !e.hasTransacted.Load() {
		e.hasTransacted.Store(true)
	}
	e.transactions.Run(fn)
}

// InTransaction reports whether the caller is inside [Env.Transact], and so might
// wait for itself. It is slow: ask only before waiting.
func (e *Env) InTransaction() bool { return e.hasTransacted.Load() && e.transactions.Inside() }

// Acquire takes the lock for a user's call. It fails if the call would have to
// wait and comes from inside a transaction. Under the race detector it fails there
// even if the lock is free, so that tests find the mistake with any key.
func (s *Shard) Acquire(mode Mode) (ok bool) {
	if raceDetector && s.env.InTransaction() {
		return false
	}
	if mode == Shared {
		return s.mu.tryShared() || s.await(mode)
	}
	return s.mu.tryExclusive() || s.await(mode)
}

func (s *Shard) await(mode Mode) bool { return !s.env.InTransaction() && s.mu.await(mode, nil) }

// Lock takes the lock exclusively, for a caller who cannot be in a transaction.
func (s *Shard) Lock() {
	if !s.mu.tryExclusive() {
		s.mu.await(Exclusive, nil)
	}
}

// TryLock is Lock if that needs no more than a moment's spin.
func (s *Shard) TryLock() bool { return s.mu.tryExclusive() }

// LockUnlessSlow is Lock, but gives up on a holder who takes milliseconds.
func (s *Shard) LockUnlessSlow() bool { return s.mu.tryExclusive() || s.mu.awaitUnlessSlow(Exclusive) }

// retreats is how often AcquireAll lets go for a slow holder's sake. After that it
// keeps what it has, or a run of slow holders could keep it out for ever.
const retreats = 8

// AcquireAll is Acquire for the shards of a set that is not empty. It waits for a
// slow holder with empty hands, so that those who need only its other shards go on.
func (e *Env) AcquireAll(set Set, mode Mode) (ok bool) {
	if set&(set-1) == 0 {
		return e.First(set).Acquire(mode)
	}
	for tries := 0; ; tries++ {
		first := e.First(set)
		if !first.Acquire(mode) {
			return false
		}
		rest := set &^ first.Bit()
		obstacle := e.First(rest)
		for obstacle != nil && obstacle.acquireNext(mode, tries >= retreats) {
			rest &= rest - 1
			obstacle = e.First(rest)
		}
		if obstacle == nil {
			return true
		}
		e.ReleaseAll(set&^rest, mode)
		if !obstacle.Acquire(mode) {
			return false
		}
		e.ReleaseAll(obstacle.Bit(), mode)
	}
}

func (s *Shard) acquireNext(mode Mode, evenIfSlow bool) bool {
	if evenIfSlow {
		return s.Acquire(mode)
	}
	return s.mu.try(mode) || s.mu.awaitUnlessSlow(mode)
}

// ReleaseAll unlocks shards in which nothing was changed.
func (e *Env) ReleaseAll(set Set, mode Mode) {
	for s := range e.Each(set) {
		if mode == Shared {
			s.UnlockShared()
		} else {
			s.Unlock()
		}
	}
}
