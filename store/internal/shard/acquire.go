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
func (s *Shard) LockUnlessSlow() bool { return s.mu.tryExclusive() || s.mu.awaitUnlessSlow() }

// retreats is how often AcquireAll lets go for a slow holder's sake. After that it
// keeps what it has, or a run of slow holders could keep it out for ever.
const retreats = 8

// AcquireAll is Acquire for the shards of a set, exclusively. It waits for a slow
// holder with empty hands, so that those who need only its other shards go on.
func (e *Env) AcquireAll(set Set) (ok bool) {
	for tries := 0; ; tries++ {
		var held Set
		for s := range e.Each(set) {
			if held == 0 || tries == retreats {
				ok = s.Acquire(Exclusive)
			} else {
				ok = s.LockUnlessSlow()
			}
			if !ok {
				break
			}
			held |= s.Bit()
		}
		obstacle := e.First(set &^ held)
		if obstacle == nil {
			return true
		}
		for s := range e.Each(held) {
			s.Unlock()
		}
		if !obstacle.Acquire(Exclusive) {
			return false
		}
		obstacle.Unlock()
	}
}
