package store

import (
	"fmt"
	"weak"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/shard"
)

// NewWithLayout is New with a power of two of shards, up to 64, and a hash
// function that ignores the blind bits.
var NewWithLayout = newStore

// ShardIndex returns the index of a key's shard.
func (s *Store) ShardIndex(key string) int {
	return s.caller.Group.ShardOf(s.caller.Group.Hash(key)).Index()
}

// SquashEagerly has even the shortest transaction squash its steps.
func (s *Store) SquashEagerly() { s.caller.Group.SquashAfter = 0 }

// HeldBytes returns about how much memory a transaction holds for its rollback and its commit.
func (tx *Tx) HeldBytes() (bytes int64) {
	_ = tx.caller.Atomically(readAll, func(tx *engine.Transaction) error { bytes = tx.HeldBytes(); return nil })
	return bytes
}

// WhetherCollected returns a function that tells whether the store's memory has been freed.
func (s *Store) WhetherCollected() func() bool {
	db := weak.Make(s.caller.DB)
	return func() bool { return db.Value() == nil }
}

// ObserveUsed tells fn the cap's count whenever a write or an eviction is committed.
func (s *Store) ObserveUsed(fn func(used int64)) (stop func()) {
	return s.caller.Observe(change.All, func([]change.Record) { fn(s.caller.Group.Used.Load()) })
}

// PolicyBytes returns the heap that EvictCold takes.
func (s *Store) PolicyBytes() int { return s.caller.Group.Policy.(interface{ Bytes() int }).Bytes() }

// Check verifies the structure of every shard, and the byte total of the cap.
func (s *Store) Check() error {
	g := &s.caller.Group
	return s.caller.Atomically(readAll, func(*engine.Transaction) error {
		for sh := range g.Each(shard.All) {
			if err := sh.Check(); err != nil {
				return err
			}
		}
		if bytes := s.Stats().Bytes; g.Used != nil && g.Used.Load() != bytes {
			return fmt.Errorf("the cap counts %d bytes, the shards %d", g.Used.Load(), bytes)
		}
		return nil
	})
}
