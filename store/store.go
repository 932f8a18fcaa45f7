package store

import (
	"time"

	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/shard"
)

// Store holds strings and hashes in memory, under keys. Keys and single fields
// can expire. It is safe for concurrent use, and each call is atomic.
//
// Make one with [New], and end it with [Store.Close]. One that nothing can reach any more, and
// that has no subscriber, is also freed by the garbage collector.
type Store struct{ ops }

// ops has the data operations, written once for both Store and Tx. Package engine tells the
// shape that each has.
type ops struct {
	link
	caller *engine.Caller
}

type link = engine.Link

func opsOf(caller *engine.Caller) ops { return ops{engine.LinkTo(caller), caller} }

var _ Commands = (*Store)(nil)

// New returns an empty store. It fails with [ErrInvalidArgument] if the options
// make no sense.
func New(options Options) (*Store, error) { return newStore(options, shard.MaxShards, 0) }

// newStore also takes what only tests vary: a power of two of shards, and the
// hash bits to ignore.
func newStore(options Options, shards int, blind uint64) (*Store, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	return &Store{opsOf(engine.Open(engine.Options{
		Clock: options.Clock, ManualSweep: options.ManualSweep, MaxBytes: options.MaxBytes, Eviction: evict.Kind(options.Eviction),
		EventBuffer: options.EventBuffer, DropEvents: options.DropEvents, RefreshAhead: options.RefreshAhead,
		Shards: shards, Blind: blind,
	}))}, nil
}

// Close ends the store and frees its data. Later calls fail with [ErrClosed],
// and a later Close does nothing more. It fails only inside one of the store's
// own transactions.
//
// Close cancels the loads in flight, lets the subscribers handle the events
// that are already queued, and returns once every goroutine of the store has
// ended. Called from a handler or a loader, of this store or another, it does not
// wait for those.
func (s *Store) Close() error { return s.caller.Close() }

// Sweep removes all that has expired, and returns how many fields and keys it
// removed because their own deadline had passed. It returns once the
// subscribers have handled every event so far, unless a handler or a loader, of
// this store or another, calls it. A closed store gives 0. So does a call inside
// one of the store's own transactions, which is logged with slog.
//
// No reply depends on it. It is for [Options.ManualSweep], and for tests that
// move a mock clock and then look at events.
func (s *Store) Sweep() int { return s.caller.Sweep() }

// Now returns the time on the store's clock. In a transaction it is the
// transaction's one instant, in whole milliseconds.
//
// Redis: TIME.
func (o *ops) Now() time.Time { return o.caller.Now() }

// Time returns the time by which deadlines are judged, in whole milliseconds:
// that of [Options.Clock] here, and the server's in package remote. In a
// transaction it is the transaction's one instant.
//
// Redis: TIME.
func (o *ops) Time() (now time.Time, err error) {
	err = o.caller.Atomically(engine.Scope{ReadOnly: true}, func(tx *engine.Transaction) error {
		now = time.UnixMilli(tx.Now.UnixMilli())
		return nil
	})
	return now, err
}
