package store

import (
	"fmt"
	"slices"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

// Tx is a transaction. It has the data methods of [Store], on the keys that it
// declared and at one frozen instant. It is for one goroutine at a time, and
// only until its function returns; after that every call fails with
// [ErrTxDone].
type Tx struct {
	ops
	scope
	now     deadline.Time
	journal shard.Journal
	written payload
	done    atomic.Bool
}

var _ Commands = (*Tx)(nil)

// scope is what a transaction may do.
type scope struct {
	keys     []string // sorted
	anyKey   bool
	held     shardSet
	readOnly bool
	undoable bool
}

// Update runs fn as a serializable transaction over the given keys: no other
// call sees or changes them until it ends. If fn returns an error or panics,
// all its changes are undone and no subscriber hears of them; the error is
// returned, and the panic goes on. Any other key gives [ErrUndeclaredKey].
//
// Transactions never deadlock with each other, whatever the order of their
// keys. But fn runs under locks that cover other keys too: keep it short, and
// call only tx from it. A call to the Store itself may wait for ever.
//
// Redis: MULTI, EXEC, DISCARD.
func (s *Store) Update(keys []string, fn func(tx *Tx) error) error {
	return s.transact(scope{keys: sorted(keys), held: s.shardsOf(keys), undoable: true}, fn)
}

// UpdateAll is [Store.Update] over every key, and stops the whole store while
// fn runs. Only here can a Tx use the calls that name no key, such as DBSize.
func (s *Store) UpdateAll(fn func(tx *Tx) error) error {
	return s.transact(scope{anyKey: true, held: allShards, undoable: true}, fn)
}

// View is [Store.Update] for reading. A write fails with [ErrReadOnly].
func (s *Store) View(keys []string, fn func(tx *Tx) error) error {
	return s.transact(scope{keys: sorted(keys), held: s.shardsOf(keys), readOnly: true}, fn)
}

func sorted(keys []string) []string {
	keys = slices.Clone(keys)
	slices.Sort(keys)
	return keys
}

func (s *Store) transact(sc scope, fn func(*Tx) error) error {
	if fn == nil {
		return fmt.Errorf("%w: nil function", ErrInvalidArgument)
	}
	tx := &Tx{scope: sc}
	tx.store, tx.tx = s, tx
	tx.journal = shard.Journal{Undoable: sc.undoable, Tentative: sc.undoable}
	for sh := range s.each(sc.held) {
		sh.LockFor(&tx.journal)
	}
	committed := false
	defer func() { tx.end(committed) }()
	if s.closed.Load() {
		return ErrClosed
	}
	tx.now = s.env.Clock()
	err := fn(tx)
	committed = err == nil
	return err
}

func (tx *Tx) end(committed bool) {
	s := tx.store
	tx.done.Store(true)
	if !committed {
		tx.journal.Rollback(tx.now)
	}
	crowded := tx.journal.Publish(s.env.Hub)
	for sh := range s.each(tx.held) {
		sh.Saw(tx.now)
		sh.Unlock()
	}
	if !tx.readOnly { // even undone writes leave pages and indexes grown
		s.afterWrite(crowded, tx.now)
	}
}

func (tx *Tx) usable(writing bool) error {
	switch {
	case tx.done.Load():
		return ErrTxDone
	case writing && tx.readOnly:
		return ErrReadOnly
	}
	return nil
}

func (tx *Tx) allow(key string, writing bool) error {
	if err := tx.usable(writing); err != nil || tx.anyKey {
		return err
	}
	if _, declared := slices.BinarySearch(tx.keys, key); !declared {
		return fmt.Errorf("%w: %.100q", ErrUndeclaredKey, key)
	}
	return nil
}

// across runs an operation on several keys atomically: in o's transaction, or
// in one of its own. Nothing is undone, so fn must refuse before it writes.
func (o *ops) across(keys []string, writing bool, fn func(*Tx) error) error {
	if o.tx == nil {
		return o.store.transact(scope{anyKey: true, held: o.store.shardsOf(keys), readOnly: !writing}, fn)
	}
	if err := o.tx.usable(writing); err != nil {
		return err
	}
	for _, key := range keys {
		if err := o.tx.allow(key, writing); err != nil {
			return err
		}
	}
	return fn(o.tx)
}

// everywhere is across for every key.
func (o *ops) everywhere(writing bool, fn func(*Tx) error) error {
	if o.tx == nil {
		return o.store.transact(scope{anyKey: true, held: allShards, readOnly: !writing}, fn)
	}
	if err := o.tx.usable(writing); err != nil {
		return err
	}
	if !o.tx.anyKey {
		return fmt.Errorf("%w: a call on all keys needs UpdateAll", ErrUndeclaredKey)
	}
	return fn(o.tx)
}

// open returns a handle on a key that across has vouched for. Opening or
// changing another key ends the handle.
func (tx *Tx) open(key string) call {
	var c call
	hash := tx.store.env.Hash(key)
	c.Join(&tx.store.shards[tx.store.shardIndex(hash)], !tx.readOnly, tx.now)
	c.Open(key, hash)
	return c
}
