package store

import (
	"context"
	"hash/maphash"
	"iter"
	"math/bits"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/events"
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
	options   Options
	env       shard.Env
	shardMask page.Hash
	closed    atomic.Bool
	shards    []shard.Shard

	sweeper  sweeper
	evicting sync.Mutex // one evictor at a time, or several would free the same room

	callbacks goroutine.Group // event handlers and loaders
	lifetime  context.Context // ends at Close
	end       context.CancelFunc
}

var _ Commands = (*Store)(nil)

// New returns an empty store. It fails with [ErrInvalidArgument] if the options
// make no sense.
func New(options Options) (*Store, error) { return newStore(options, maxShards, 0) }

// newStore also takes what only tests vary: a power of two of shards, and the
// hash bits to ignore.
func newStore(options Options, shards int, blind uint64) (*Store, error) {
	options, err := options.checked()
	if err != nil {
		return nil, err
	}
	s := &Store{options: options, shardMask: page.Hash(shards - 1)}
	s.store = s
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.env = shard.Env{
		Config:     page.Config{Seed: maphash.MakeSeed(), Blind: blind},
		Clock:      timeSource(options.Clock),
		Hub:        events.NewHub(options.EventBuffer, options.DropEvents, &s.callbacks),
		DueEarlier: s.sweeper.wakeFor,
	}
	if options.MaxBytes > 0 {
		s.env.Used, s.env.Tight = new(atomic.Int64), true
	}
	if options.Eviction == EvictLRU {
		s.env.Uses, s.env.Stamped = new(atomic.Uint32), true
	}
	s.shards = shard.Make(shards, &s.env)
	if !options.ManualSweep {
		s.sweeper.start(s)
	}
	return s, nil
}

// Close ends the store and frees its data. Later calls fail with [ErrClosed],
// and a later Close does nothing more. The error is always nil.
//
// Close cancels the loads in flight, lets the subscribers handle the events
// that are already queued, and returns once every goroutine of the store has
// ended. Called from a handler or a loader, it does not wait for those.
func (s *Store) Close() error {
	s.closed.Store(true)
	// Whoever takes a shard's lock after this sees that the store is closed.
	for sh := range s.each(allShards) {
		sh.Lock()
		sh.Drop()
		sh.Unlock()
	}
	s.end()
	s.env.Hub.Close()
	s.sweeper.running.Wait()
	if !s.callbacks.Inside() {
		s.callbacks.Wait()
	}
	return nil
}

// shardSet has a bit for each shard.
type shardSet uint64

const (
	maxShards = 64
	allShards = ^shardSet(0)
)

// shardIndex uses bits that neither a position nor a tag does.
func (s *Store) shardIndex(hash page.Hash) int { return int(hash >> 8 & s.shardMask) }

func (s *Store) shardOf(key string) *shard.Shard { return &s.shards[s.shardIndex(s.env.Hash(key))] }

func (s *Store) shardsOf(keys []string) shardSet {
	var set shardSet
	for _, key := range keys {
		set |= 1 << s.shardIndex(s.env.Hash(key))
	}
	return set
}

// each yields the set's shards in the one order in which they may be locked.
func (s *Store) each(set shardSet) iter.Seq[*shard.Shard] {
	return func(yield func(*shard.Shard) bool) {
		for rest := set; rest != 0; rest &= rest - 1 {
			i := bits.TrailingZeros64(uint64(rest))
			if i >= len(s.shards) || !yield(&s.shards[i]) {
				return
			}
		}
	}
}
