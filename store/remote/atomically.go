package remote

import (
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/wilt/wilt/store"
)

// A transaction holds no connection and no lock on the server. One attempt goes:
//
//  1. One script reads the time and the keys: a string or a small hash whole, and
//     of a large hash only that it is there.
//  2. The function runs in a scratch store, an embedded one whose clock stands at
//     that time. So its calls have the embedded store's results, and see each
//     other's writes. Before a call on a hash, the fields that it needs are lent
//     to the scratch store, from the server if the hash is large (tx_hash.go).
//  3. One script checks that all that was lent is still so, and only then writes
//     what differs in the scratch store (tx_commit.go).
//
// The function would have read the same at the moment of that script, which is
// the transaction's place in the serial order. A field that has expired meanwhile
// fails the check like any other change. If there is nothing to write, or the
// function has failed, the check is still due, unless step 1 was the only read.
//
// WATCH and MULTI would pin a connection while the function runs, miss a field
// that has expired unswept, and apply the rest of a batch after one refusal.

const (
	maxAttempts    = 64
	longestBackoff = 50 * time.Millisecond
)

// errStale ends an attempt whose reads no longer hold.
var errStale = fmt.Errorf("%w: what it read has changed", store.ErrConflict)

// Atomically is [store.Backend.Atomically]. It takes one round trip to read the
// keys, and one to write if there is anything to. A hash of over 64 fields or
// 64 KiB is read as fn asks for it, in a round trip for each call.
//
// Such a later read may be at odds with an earlier one. That run of fn then does
// not count, even if it fails or panics. There are at most 64 runs.
func (s *Store) Atomically(keys []string, fn func(tx store.Commands) error) error {
	if fn == nil {
		return fmt.Errorf("%w: nil function", store.ErrInvalidArgument)
	}
	keys = distinct(keys)
	stale, err := s.attempt(keys, fn)
	for n := 1; stale && n < maxAttempts; n++ {
		if err := s.backOff(n-1, longestBackoff); err != nil {
			return s.translate(err)
		}
		stale, err = s.attemptInTurn(keys, fn)
	}
	if stale {
		return fmt.Errorf("%w: %d attempts", store.ErrConflict, maxAttempts)
	}
	return err
}

// turns lines up, by their first key, the transactions of one store that have
// met a conflict. A thousand of them would otherwise keep each other failing.
// Nothing depends on it but the number of attempts.
type turns struct {
	seed  maphash.Seed
	taken [64]chan struct{}
}

func newTurns() *turns {
	t := &turns{seed: maphash.MakeSeed()}
	for i := range t.taken {
		t.taken[i] = make(chan struct{}, 1)
	}
	return t
}

func (s *Store) attemptInTurn(keys []string, fn func(store.Commands) error) (stale bool, _ error) {
	turn := s.turns.taken[maphash.String(s.turns.seed, keys[0])%uint64(len(s.turns.taken))]
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
	case <-time.After(patience): // the holder's function may be waiting for this one
	case <-s.ctx.Done():
		return false, s.translate(s.ctx.Err())
	}
	return s.attempt(keys, fn)
}

// instant is a clock that stands still.
type instant int64

func (i instant) Now() time.Time { return time.UnixMilli(int64(i)) }

func (s *Store) attempt(keys []string, fn func(store.Commands) error) (stale bool, _ error) {
	now, remotes, err := s.readRemotes(keys, smallFields, smallBytes)
	if err != nil {
		return false, err
	}
	scratch, err := store.New(store.Options{Clock: instant(now), ManualSweep: true})
	if err != nil {
		return false, err
	}
	defer scratch.Close()
	t := &transaction{server: s, now: now, keys: keys, remotes: remotes}
	err = scratch.Atomically(keys, func(tx store.Commands) error {
		t.Commands = tx
		return t.run(fn)
	})
	return errors.Is(t.failure, errStale), err
}

// run takes steps 2 and 3.
func (t *transaction) run(fn func(store.Commands) error) error {
	if t.lendKeys(); t.failure != nil {
		return t.failure
	}
	returned := false
	defer func() {
		if !returned && errors.Is(t.check(), errStale) {
			_ = recover() // the panic may be the fault of what fn read
		}
	}()
	err := fn(t)
	returned = true
	if err == nil {
		return t.commit()
	}
	if failure := t.check(); failure != nil && !errors.Is(err, failure) {
		return errors.Join(err, failure)
	}
	return err
}
