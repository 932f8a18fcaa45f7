package store

import (
	"slices"
	"strings"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// transaction holds a set of shards at one instant, for a user's [Tx] or for a call on
// several keys. It is reused, so nothing may touch it after its end.
type transaction struct {
	scope
	store   *Store
	now     deadline.Time
	journal shard.Journal
	size    payload // of its writes so far
	refusal error   // of the log, asked once so that it cannot cut the writes in two
	unused  []Tx    // for the transactions to come
	// The declared keys are few[:fewCount] or, if they are more, many.
	many     []declared // sorted
	fewCount int
	few      [fewKeys]declared
}

// scope is what a transaction may do.
type scope struct {
	held     shard.Set
	anyKey   bool
	readOnly bool
	undoable bool
}

// declared is a key that a transaction may use.
type declared struct {
	name string
	hash page.Hash
}

func (d declared) compare(name string) int { return strings.Compare(d.name, name) }

// fewKeys is the most keys that are quicker to search than to sort.
const fewKeys = 8

// begin returns a transaction that holds the shards of the scope and of the keys. Unless
// begin fails, end must follow.
func (s *Store) begin(sc scope, keys []string) (*transaction, error) {
	tx, reused := s.transactions.Get().(*transaction)
	if !reused {
		tx = &transaction{store: s}
	}
	tx.scope, tx.size = sc, 0
	if len(keys) > fewKeys {
		tx.declareMany(keys)
	} else {
		tx.fewCount = len(keys)
		for i, key := range keys {
			tx.declare(&tx.few[i], key)
		}
	}
	if tx.held == 0 {
		return tx, nil
	}
	if !tx.readOnly {
		s.hub.BeforeWrite(events.UnknownSize)
	}
	for {
		if !s.env.AcquireAll(tx.held, shard.Exclusive) {
			return nil, errReentered
		}
		if tx.readOnly || s.cap == nil || !s.cap.Crowded() {
			s.env.Begin(tx.held, &tx.journal, tx.undoable)
			return tx, nil
		}
		s.env.ReleaseAll(tx.held, shard.Exclusive)
		if err := s.awaitRoom(0); err != nil {
			return nil, err
		}
	}
}

// declare adds a key's shard to those that the transaction is to hold.
func (tx *transaction) declare(d *declared, key string) {
	env := &tx.store.env
	d.name, d.hash = key, env.Hash(key)
	sh := env.ShardOf(d.hash)
	tx.held |= sh.Bit()
	sh.FetchHome(d.hash.Position())
}

func (tx *transaction) declareMany(keys []string) {
	tx.many = make([]declared, len(keys))
	for i, key := range keys {
		tx.declare(&tx.many[i], key)
	}
	slices.SortFunc(tx.many, func(a, b declared) int { return a.compare(b.name) })
}

// start fixes the transaction's instant. It is apart from begin so that end can be
// deferred before the clock, which may be a user's, is called.
func (tx *transaction) start() error {
	s := tx.store
	if s.closed.Load() {
		return ErrClosed
	}
	if first := tx.few[0].hash; tx.fewCount > 0 { // while the clock is read
		s.env.ShardOf(first).Scout(first)
	}
	tx.now, tx.refusal = s.env.Clock(), s.logRefusal()
	return nil
}

// end is commit for a transaction, which it first undoes unless it is committed.
func (tx *transaction) end(committed bool, err *error) {
	s := tx.store
	if !committed && tx.undoable {
		tx.journal.Rollback(&s.env, tx.now)
	}
	d := chores{size: tx.size, entered: committed && tx.refusal == nil}
	switch first := s.env.First(tx.held); {
	case tx.readOnly || first == nil:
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
	tx.recycle()
}

// recycle lets go of the keys, and leaves the rest to be overwritten. Clearing it would
// take a tenth of a small transaction, in write barriers.
func (tx *transaction) recycle() {
	for ; tx.fewCount > 0; tx.fewCount-- {
		tx.few[tx.fewCount-1].name = ""
	}
	tx.many = nil
	tx.store.transactions.Put(tx)
}

// permits refuses a write that the transaction may not make, whatever its key.
func (tx *transaction) permits(writing bool) error {
	switch {
	case !writing:
		return nil
	case tx.readOnly:
		return ErrReadOnly
	}
	return tx.refusal
}

// hashOf returns the hash of a key, if the transaction may use it.
func (tx *transaction) hashOf(key string) (_ page.Hash, ok bool) {
	for i := range tx.few[:tx.fewCount] {
		if tx.few[i].name == key {
			return tx.few[i].hash, true
		}
	}
	if tx.anyKey {
		return tx.store.env.Hash(key), true
	}
	if i, found := slices.BinarySearchFunc(tx.many, key, declared.compare); found {
		return tx.many[i].hash, true
	}
	return 0, false
}

// open returns a handle on a key that across has vouched for. Opening or
// changing another key ends the handle.
func (tx *transaction) open(key string) call {
	return call{Key: tx.store.env.Open(key, !tx.readOnly, tx.now)}
}
