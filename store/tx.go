package store

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Tx is a transaction. It has the data methods of [Store], on the keys that it
// declared and at one frozen instant. It is for one goroutine at a time, and
// only until its function returns; after that every call fails with
// [ErrTxDone].
type Tx struct {
	ops
	now  deadline.Time
	done atomic.Bool
	// The rest is reused, and so is not to be touched once done is set. The Tx itself
	// cannot be: a caller may keep it.
	*txState
}

type txState struct {
	scope
	keys    []declared // sorted if there are more than fewKeys
	journal shard.Journal
	size    payload // of its writes so far
	refusal error   // of the log, asked once so that it cannot cut the writes in two
	unused  []Tx    // for the transactions to come
}

// declared is a key that a transaction may use.
type declared struct {
	name string
	hash page.Hash
}

func (d declared) compare(name string) int { return strings.Compare(d.name, name) }

var txStates = sync.Pool{New: func() any { return new(txState) }}

// txsAtOnce is how many Txs are allocated together. One at a time, they would take a
// fifteenth of a small transaction.
const txsAtOnce = 12

func (s *Store) newTx(sc scope) *Tx {
	t := txStates.Get().(*txState)
	if len(t.unused) == 0 {
		t.unused = make([]Tx, txsAtOnce)
	}
	tx := &t.unused[len(t.unused)-1]
	t.unused, t.scope, t.size = t.unused[:len(t.unused)-1], sc, 0
	tx.store, tx.tx, tx.txState = s, tx, t
	return tx
}

// recycle leaves the rest to be overwritten. Clearing it would take a tenth of a small
// transaction, in write barriers.
func (t *txState) recycle() {
	if len(t.keys) > fewKeys {
		t.keys = nil
	}
	for i := range t.keys {
		t.keys[i].name = ""
	}
	txStates.Put(t)
}

var _ Commands = (*Tx)(nil)

// fewKeys is the most keys that are quicker to search than to sort.
const fewKeys = 8

// scope is what a transaction may do.
type scope struct {
	held     shard.Set
	anyKey   bool
	readOnly bool
	// users says that the function is not the store's own: it may fail after it has
	// written, and may call the Store by mistake.
	users bool
}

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
	return s.transact(scope{users: true}, keys, fn)
}

// UpdateAll is [Store.Update] over every key, and stops the whole store while
// fn runs. Only here can a Tx use the calls that name no key, such as DBSize.
func (s *Store) UpdateAll(fn func(tx *Tx) error) error {
	return s.transact(scope{held: shard.All, anyKey: true, users: true}, nil, fn)
}

// View is [Store.Update] for reading. A write fails with [ErrReadOnly].
func (s *Store) View(keys []string, fn func(tx *Tx) error) error {
	return s.transact(scope{readOnly: true, users: true}, keys, fn)
}

func (s *Store) transact(sc scope, keys []string, fn func(*Tx) error) (err error) {
	if fn == nil {
		return fmt.Errorf("%w: nil function", ErrInvalidArgument)
	}
	tx := s.newTx(sc)
	tx.declare(keys)
	if err := tx.begin(); err != nil {
		return err
	}
	committed := false
	defer func() {
		tx.end(committed, &err)
		tx.recycle()
	}()
	if s.closed.Load() {
		return ErrClosed
	}
	tx.now, tx.refusal = s.env.Clock(), s.logRefusal()
	if sc.users {
		s.env.Transact(func() { err = fn(tx) })
	} else {
		err = fn(tx)
	}
	committed = err == nil
	return err
}

// declare adds the keys' shards to those that the transaction is to hold.
func (tx *Tx) declare(keys []string) {
	env := &tx.store.env
	tx.keys = tx.keys[:0]
	for _, key := range keys {
		hash := env.Hash(key)
		sh := env.ShardOf(hash)
		sh.FetchHome(hash.Position())
		tx.keys = append(tx.keys, declared{key, hash})
		tx.held |= sh.Bit()
	}
	if len(keys) > fewKeys {
		slices.SortFunc(tx.keys, func(a, b declared) int { return a.compare(b.name) })
	}
}

// begin locks the transaction's shards, which it holds unless begin fails.
func (tx *Tx) begin() error {
	s := tx.store
	if tx.held == 0 {
		return nil
	}
	if !tx.readOnly {
		s.hub.BeforeWrite()
	}
	for {
		if !s.env.AcquireAll(tx.held, shard.Exclusive) {
			return errReentered
		}
		if tx.readOnly || s.cap == nil || !s.cap.Crowded() {
			s.env.Begin(tx.held, &tx.journal, tx.users && !tx.readOnly)
			return nil
		}
		s.env.ReleaseAll(tx.held, shard.Exclusive)
		if err := s.awaitRoom(0); err != nil {
			return err
		}
	}
}

// end is commit for a transaction, which it first undoes unless it is committed.
func (tx *Tx) end(committed bool, err *error) {
	s := tx.store
	tx.done.Store(true)
	if tx.held == 0 {
		return
	}
	if !committed && tx.users {
		tx.journal.Rollback(&s.env, tx.now)
	}
	d := chores{size: tx.size, entered: committed && tx.refusal == nil}
	switch first := s.env.First(tx.held); {
	case tx.readOnly:
		s.env.End(tx.held, tx.now)
	case first.HasStored() && s.cap.Exceeded(tx.held):
		spared := first.Spared()
		d.debt = s.cap.Owe(int64(tx.size))
		d.receipt = s.env.End(tx.held, tx.now)
		s.evictAndFinish(&d, tx.now, spared, err)
	default:
		d.receipt = s.env.End(tx.held, tx.now)
		s.finish(&d, err)
	}
}

func (tx *Tx) usable(writing bool) error {
	switch {
	case tx.done.Load():
		return ErrTxDone
	case !writing:
		return nil
	case tx.readOnly:
		return ErrReadOnly
	}
	return tx.refusal
}

// allow refuses a key that the transaction may not use so, or else returns its hash.
func (tx *Tx) allow(key string, writing bool) (page.Hash, error) {
	switch err := tx.usable(writing); {
	case err != nil:
		return 0, err
	case tx.anyKey:
		return tx.store.env.Hash(key), nil
	case len(tx.keys) > fewKeys:
		if i, found := slices.BinarySearchFunc(tx.keys, key, declared.compare); found {
			return tx.keys[i].hash, nil
		}
	default:
		for _, d := range tx.keys {
			if d.name == key {
				return d.hash, nil
			}
		}
	}
	return 0, fmt.Errorf("%w: %.100q", ErrUndeclaredKey, key)
}

// within runs the store's own function on a set of shards, in a transaction of its
// own. Nothing is undone, so fn must refuse before it writes.
func (s *Store) within(held shard.Set, writing bool, fn func(*Tx) error) error {
	return s.transact(scope{held: held, anyKey: true, readOnly: !writing}, nil, func(tx *Tx) error {
		if err := tx.usable(writing); err != nil {
			return err
		}
		return fn(tx)
	})
}

// across runs an operation on several keys atomically: in o's transaction, or as
// within does.
func (o *ops) across(keys []string, writing bool, fn func(*Tx) error) error {
	if o.tx == nil {
		return o.store.within(o.store.env.SetOf(keys), writing, fn)
	}
	if err := o.tx.usable(writing); err != nil {
		return err
	}
	for _, key := range keys {
		if _, err := o.tx.allow(key, writing); err != nil {
			return err
		}
	}
	return fn(o.tx)
}

// everywhere is across for every key.
func (o *ops) everywhere(writing bool, fn func(*Tx) error) error {
	return o.throughout(shard.All, writing, fn)
}

// throughout is across for every key of some shards.
func (o *ops) throughout(shards shard.Set, writing bool, fn func(*Tx) error) error {
	if o.tx == nil {
		return o.store.within(shards, writing, fn)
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
func (tx *Tx) open(key string) call { return call{Key: tx.store.env.Open(key, !tx.readOnly, tx.now)} }
