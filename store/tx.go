package store

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Tx is a transaction. It has the data methods of [Store], on the keys that it
// declared and at one frozen instant. It is for one goroutine at a time, and
// only until its function returns; after that every call fails with
// [ErrTxDone].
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
// [ErrInvalidArgument] whenever it would have to wait, and under the race
// detector always. One made by another goroutine, for which fn waits, may hang.
//
// Redis: MULTI, EXEC, DISCARD.
func (s *Store) Update(keys []string, fn func(tx *Tx) error) error {
	return s.transactForUser(scope{}, keys, fn)
}

// UpdateAll is [Store.Update] over every key, and stops the whole store while
// fn runs. Only here can a Tx use the calls that name no key, such as DBSize.
func (s *Store) UpdateAll(fn func(tx *Tx) error) error {
	return s.transactForUser(scope{held: shard.All, anyKey: true}, nil, fn)
}

// View is [Store.Update] for reading. A write fails with [ErrReadOnly].
func (s *Store) View(keys []string, fn func(tx *Tx) error) error {
	return s.transactForUser(scope{readOnly: true}, keys, fn)
}

// transactForUser runs a function that may fail after it has written, may keep its Tx,
// and may call the Store by mistake.
func (s *Store) transactForUser(sc scope, keys []string, fn func(*Tx) error) (err error) {
	if fn == nil {
		return fmt.Errorf("%w: nil function", ErrInvalidArgument)
	}
	sc.undoable = !sc.readOnly
	tx, err := s.begin(sc, keys)
	if err != nil {
		return err
	}
	handle, committed := tx.newHandle(), false
	defer func() {
		handle.endedAt.Store(uint64(tx.now))
		tx.end(committed, &err)
	}()
	if err := tx.start(); err != nil {
		return err
	}
	s.env.Transact(func() { err = fn(handle) })
	committed = err == nil
	return err
}

// handlesAtOnce is how many Txs are allocated together. One at a time, they would take a
// fifteenth of a small transaction.
const handlesAtOnce = 21

// newHandle returns a Tx that has never been used, since a caller may keep it.
func (tx *transaction) newHandle() *Tx {
	if len(tx.unused) == 0 {
		tx.unused = make([]Tx, handlesAtOnce)
	}
	handle := &tx.unused[len(tx.unused)-1]
	tx.unused = tx.unused[:len(tx.unused)-1]
	handle.store, handle.tx = tx.store, tx
	return handle
}

// usable refuses a call of a Tx, whatever its keys.
func (o *ops) usable(writing bool) error {
	if o.endedAt.Load() != 0 {
		return ErrTxDone
	}
	return o.tx.permits(writing)
}

// join readies a call of a Tx, if that may use the key so, and returns the key's hash.
func (o *ops) join(c *call, key string, writing bool) (page.Hash, error) {
	tx := o.tx
	if err := o.usable(writing); err != nil {
		return 0, err
	}
	hash := tx.few[0].hash
	if tx.fewCount == 0 || tx.few[0].name != key { // most transactions have one key
		var declared bool
		if hash, declared = tx.hashOf(key); !declared {
			return 0, undeclared(key)
		}
	}
	c.Join(o.store.env.ShardOf(hash), writing, tx.now)
	return hash, nil
}

func undeclared(key string) error { return fmt.Errorf("%w: %.100q", ErrUndeclaredKey, key) }

// within runs the store's own function on a set of shards, in a transaction of its
// own. Nothing is undone, so fn must refuse before it writes.
func (s *Store) within(held shard.Set, writing bool, fn func(*transaction) error) (err error) {
	tx, err := s.begin(scope{held: held, anyKey: true, readOnly: !writing}, nil)
	if err != nil {
		return err
	}
	committed := false
	defer func() { tx.end(committed, &err) }()
	if err := tx.start(); err != nil {
		return err
	}
	if err := tx.permits(writing); err != nil {
		return err
	}
	err = fn(tx)
	committed = err == nil
	return err
}

// across runs an operation on several keys atomically: in o's transaction, or as
// within does.
func (o *ops) across(keys []string, writing bool, fn func(*transaction) error) error {
	if o.tx == nil {
		return o.store.within(o.store.env.SetOf(keys), writing, fn)
	}
	if err := o.usable(writing); err != nil {
		return err
	}
	for _, key := range keys {
		if _, declared := o.tx.hashOf(key); !declared {
			return undeclared(key)
		}
	}
	return fn(o.tx)
}

// everywhere is across for every key.
func (o *ops) everywhere(writing bool, fn func(*transaction) error) error {
	return o.throughout(shard.All, writing, fn)
}

// throughout is across for every key of some shards.
func (o *ops) throughout(shards shard.Set, writing bool, fn func(*transaction) error) error {
	if o.tx == nil {
		return o.store.within(shards, writing, fn)
	}
	if err := o.usable(writing); err != nil {
		return err
	}
	if !o.tx.anyKey {
		return fmt.Errorf("%w: a call on all keys needs UpdateAll", ErrUndeclaredKey)
	}
	return fn(o.tx)
}
