package store

import (
	"context"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/goroutine"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Store holds strings and hashes in memory, under keys. Keys and single fields
// can expire. It is safe for concurrent use, and each call is atomic.
//
// Make one with [New], and end it with [Store.Close].
type Store struct {
	ops
	options Options
	env     shard.Env
	hub     *events.Hub
	cap     *evict.Cap // nil without MaxBytes
	closed  atomic.Bool

	transactions sync.Pool // of *transaction

	sweeper   sweeper
	loads     loads
	callbacks goroutine.Group // event handlers and loaders
	lifetime  context.Context // ends at Close
	end       context.CancelFunc
}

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
	s := &Store{options: options}
	s.store = s
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.env.Config = page.Config{Seed: maphash.MakeSeed(), Blind: blind}
	s.env.Clock, s.env.DueEarlier = timeSource(options.Clock), s.sweeper.wakeFor
	s.env.MakeShards(shards)
	s.hub = events.NewHub(&s.env.Feed, options.EventBuffer, options.DropEvents, &s.callbacks)
	if options.MaxBytes > 0 {
		s.cap = evict.NewCap(&s.env, options.MaxBytes, evictions[options.Eviction].newPolicy)
	}
	if !options.ManualSweep {
		s.sweeper.start(s)
	}
	return s, nil
}

// Close ends the store and frees its data. Later calls fail with [ErrClosed],
// and a later Close does nothing more. It fails only inside one of the store's
// own transactions.
//
// Close cancels the loads in flight, lets the subscribers handle the events
// that are already queued, and returns once every goroutine of the store has
// ended. Called from a handler or a loader, of this store or another, it does not
// wait for those.
func (s *Store) Close() error {
	if s.env.InTransaction() {
		return errReentered
	}
	s.closed.Store(true)
	// Whoever takes a shard's lock after this sees that the store is closed.
	for sh := range s.env.Each(shard.All) {
		sh.Lock()
		sh.Drop()
		sh.Unlock()
	}
	s.end()
	s.hub.Close()
	s.sweeper.running.Wait()
	s.callbacks.Wait()
	return nil
}

func (s *Store) shardOf(key string) *shard.Shard { return s.env.ShardOf(s.env.Hash(key)) }
