package store

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/shard"
)

// NewWithLayout is New with a power of two of shards, up to 64, and a hash
// function that ignores the blind bits.
var NewWithLayout = newStore

// ShardIndex returns the index of a key's shard.
func (s *Store) ShardIndex(key string) int { return s.shardOf(key).Index() }

// ObserveUsed tells fn the cap's count whenever a write or an eviction is committed.
func (s *Store) ObserveUsed(fn func(used int64)) (stop func()) {
	return s.env.Feed.Observe(change.All, func([]change.Record) { fn(s.env.Used.Load()) })
}

// PolicyBytes returns the heap that EvictCold takes.
func (s *Store) PolicyBytes() int { return s.env.Policy.(*evict.Cold).Bytes() }

// Check verifies the structure of every shard, and the byte total of the cap.
func (s *Store) Check() error {
	return s.everywhere(false, func(*transaction) error {
		for sh := range s.env.Each(shard.All) {
			if err := sh.Check(); err != nil {
				return err
			}
		}
		if bytes := s.Stats().Bytes; s.env.Used != nil && s.env.Used.Load() != bytes {
			return fmt.Errorf("the cap counts %d bytes, the shards %d", s.env.Used.Load(), bytes)
		}
		return nil
	})
}
