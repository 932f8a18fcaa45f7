package engine

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Transaction holds a set of shards at one instant, for a user's function or for a call on
// several keys. It is reused, so nothing may touch it after its end.
type Transaction struct {
	Now deadline.Time

	caller   *Caller // who began it
	held     shard.Set
	keys     []declaredKey // sorted, if there are more than fewKeys
	anyKey   bool
	readOnly bool
	undoable bool
	journal  shard.Journal
	size     Size // of its writes so far, in a store with a cap

	// The log is asked once, so that it cannot cut the writes in two.
	refusal     error // of any write
	dataRefusal error // of one that adds data
}

var transactions = sync.Pool{New: func() any { return new(Transaction) }}

type declaredKey struct {
	name string
	hash page.Hash
}

func (d declaredKey) compare(name string) int { return strings.Compare(d.name, name) }

// fewKeys is the most keys that are quicker to search than to sort.
const fewKeys = 8

// Scope is what a transaction may do.
type Scope struct {
	Keys     []string
	AllKeys  bool
	ReadOnly bool
}

// Transact runs a user's function as a transaction, and undoes it unless it returns nil. The
// function makes its calls through inner, which must be new. That is never reused, so the user
// may keep it.
func (c *Caller) Transact(inner *Caller, scope Scope, fn func() error) error {
	return c.run(scope, true, func(tx *Transaction) (err error) {
		inner.DB, inner.ctx, inner.reserve, inner.tx = c.DB, c.ctx, c.reserve, tx
		defer inner.endedAt.Store(uint64(tx.Now))
		c.Group.Transact(func() { err = fn() })
		return err
	})
}

// Atomically runs the store's own function on several keys: in c's transaction, or else in one
// of its own. That is not undone, so fn must refuse before it writes.
func (c *Caller) Atomically(scope Scope, fn func(*Transaction) error) error {
	if c.tx == nil {
		return c.run(scope, false, fn)
	}
	if err := c.usable(!scope.ReadOnly); err != nil {
		return err
	}
	if scope.AllKeys && !c.tx.anyKey {
		return fmt.Errorf("%w: a call on all keys needs UpdateAll", errs.ErrUndeclaredKey)
	}
	for _, key := range scope.Keys {
		if _, err := c.tx.hashOf(key); err != nil {
			return err
		}
	}
	return fn(c.tx)
}

// run takes a transaction from its locks to its commit.
func (c *Caller) run(scope Scope, forUser bool, fn func(*Transaction) error) (err error) {
	tx := transactions.Get().(*Transaction)
	defer tx.recycle()
	tx.caller, tx.anyKey, tx.readOnly, tx.undoable = c, scope.AllKeys, scope.ReadOnly, forUser && !scope.ReadOnly
	switch {
	case scope.AllKeys:
		tx.held = shard.All
	case forUser:
		tx.declare(scope.Keys)
	default:
		tx.held = c.Group.SetOf(scope.Keys)
	}
	if err := tx.lock(); err != nil {
		return err
	}
	committed := false
	defer func() { tx.end(committed, &err) }()
	if tx.Now = c.Group.Clock(); c.Group.Log != nil && !scope.ReadOnly {
		tx.refusal, tx.dataRefusal = c.Group.Log.Refusal(true), c.Group.Log.Refusal(c.reserve)
	}
	if tx.refusal != nil && !forUser { // a user's function may only read
		return tx.refusal
	}
	err = fn(tx)
	committed = err == nil
	return err
}

func (tx *Transaction) declare(keys []string) {
	g := &tx.caller.Group
	for _, key := range keys {
		hash := g.Hash(key)
		tx.keys, tx.held = append(tx.keys, declaredKey{key, hash}), tx.held|g.ShardOf(hash).Bit()
	}
	if len(keys) > fewKeys {
		slices.SortFunc(tx.keys, func(a, b declaredKey) int { return a.compare(b.name) })
	}
}

// lock takes the transaction's shards, once the evictions under way have left room to write.
func (tx *Transaction) lock() error {
	for c := tx.caller; ; {
		if err := c.Group.LockAll(c.ctx, tx.held, shard.Exclusive); err != nil {
			return err
		}
		if tx.readOnly || tx.held == 0 || c.cap == nil || !c.cap.Blocked() {
			c.Group.Begin(tx.held, &tx.journal, tx.undoable)
			return nil
		}
		c.Group.UnlockAll(tx.held, shard.Exclusive)
		if err := c.awaitRoom(0); err != nil {
			return err
		}
	}
}

// end is [Key.Commit] for a transaction, which it first undoes unless it is committed.
func (tx *Transaction) end(committed bool, err *error) {
	c := tx.caller
	if !committed && tx.undoable {
		tx.journal.Rollback(&c.Group, tx.Now)
	}
	after := afterUnlock{admitted: committed && tx.refusal == nil}
	switch first := c.Group.First(tx.held); {
	case tx.readOnly || first == nil:
		c.Group.End(tx.held, nil)
	case first.HasStored() && c.cap.Exceeded(tx.held):
		spared := first.Spared()
		after.reserved = c.cap.ReserveWritten(int64(tx.size))
		c.Group.End(tx.held, &after.Pending)
		c.evictAndFinish(&after, tx.Now, spared, err)
	default:
		c.Group.End(tx.held, &after.Pending)
		c.finish(&after, err)
	}
}

func (tx *Transaction) recycle() {
	if clear(tx.keys); cap(tx.keys) > fewKeys {
		tx.keys = nil
	}
	tx.keys, tx.caller, tx.held, tx.size, tx.refusal, tx.dataRefusal = tx.keys[:0], nil, 0, 0, nil, nil
	transactions.Put(tx)
}

// usable refuses a call of a transaction, whatever its keys. Before a write, it also sees to it
// that the earlier steps do not pile up.
func (c *Caller) usable(writing bool) error {
	if c.endedAt.Load() != 0 {
		return errs.ErrTxDone
	}
	switch tx := c.tx; {
	case !writing:
		return nil
	case tx.readOnly:
		return errs.ErrReadOnly
	case tx.journal.Squash(&c.Group, tx.Now):
		tx.size = min(tx.size, Size(tx.journal.Bytes()))
	}
	return c.tx.refusal
}

// declared returns the hash of a key, if the transaction may use it so.
func (c *Caller) declared(key string, writing bool) (page.Hash, error) {
	if err := c.usable(writing); err != nil {
		return 0, err
	}
	return c.tx.hashOf(key)
}

func (tx *Transaction) hashOf(key string) (page.Hash, error) {
	var at int
	var found bool
	switch {
	case tx.anyKey:
		return tx.caller.Group.Hash(key), nil
	case len(tx.keys) > fewKeys:
		at, found = slices.BinarySearchFunc(tx.keys, key, declaredKey.compare)
	default:
		at = slices.IndexFunc(tx.keys, func(d declaredKey) bool { return d.name == key })
		found = at >= 0
	}
	if !found {
		return 0, fmt.Errorf("%w: %.100q", errs.ErrUndeclaredKey, key)
	}
	return tx.keys[at].hash, nil
}

func (c *Caller) readInTransaction(k *Key, name string) error {
	hash, err := c.declared(name, false)
	if err == nil {
		c.Group.OpenHashed(&k.Key, name, hash, c.tx.Now)
	}
	return err
}

// Open returns a handle on a key of the scope that [Caller.Atomically] was given. Opening or
// changing another key ends the handle.
func (tx *Transaction) Open(key string) Key { return Key{Key: tx.caller.Group.Open(key, tx.Now)} }

// HeldBytes returns about how much memory the transaction holds for its rollback and its commit,
// for tests.
func (tx *Transaction) HeldBytes() int64 { return tx.journal.Bytes() + tx.journal.HeardBytes() }

// Label sets the origin of a transaction's further records.
func (c *Caller) Label(origin *change.Origin) {
	if c.tx != nil && c.usable(false) == nil {
		c.tx.journal.Label(origin)
	}
}
