package store

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/engine"
)

// Tx is a transaction. It has the data methods of [Store], on the keys that it
// declared and at one frozen instant. It is for one goroutine at a time, and
// only until its function returns; after that every call fails with
// [ErrTxDone], also through a copy.
type Tx struct{ ops }

var _ Commands = (*Tx)(nil)

// Update runs fn as a serializable transaction over the given keys: no other
// call sees or changes them until it ends. If fn returns an error or panics,
// all its changes are undone and no subscriber hears of them; the error is
// returned, and the panic goes on. Any other key gives [ErrUndeclaredKey].
//
// Transactions never deadlock with each other, whatever the order of their
// keys. But fn runs under locks that cover other keys too: keep it short, and
// call only tx from it. A call to the Store itself fails with
// [ErrInvalidArgument] whenever it would have to wait, and in a test binary or under
// the race detector always. One made by another goroutine, for which fn waits, may hang.
//
// A transaction's memory follows what it leaves changed, however many steps it takes. Only
// a subscriber to writes needs every step; when those reach the bound of its queue, further
// writes fail with [ErrBacklog].
//
// Redis: MULTI, EXEC, DISCARD.
func (s *Store) Update(keys []string, fn func(tx *Tx) error) error {
	return s.transact(engine.Scope{Keys: keys}, fn)
}

// UpdateAll is [Store.Update] over every key, and stops the whole store while
// fn runs. Only here can a Tx use the calls that name no key, such as DBSize.
func (s *Store) UpdateAll(fn func(tx *Tx) error) error {
	return s.transact(engine.Scope{AllKeys: true}, fn)
}

// View is [Store.Update] for reading. A write fails with [ErrReadOnly].
func (s *Store) View(keys []string, fn func(tx *Tx) error) error {
	return s.transact(engine.Scope{Keys: keys, ReadOnly: true}, fn)
}

func (s *Store) transact(scope engine.Scope, fn func(*Tx) error) error {
	if fn == nil {
		return fmt.Errorf("%w: nil function", ErrInvalidArgument)
	}
	own := new(struct { // in one allocation
		tx     Tx
		caller engine.Caller
	})
	own.tx.ops = opsOf(&own.caller)
	return s.caller.Transact(&own.caller, scope, func() error { return fn(&own.tx) })
}
