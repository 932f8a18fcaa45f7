package shard

import (
	"iter"
	"math/bits"
)

// Set has a bit for each shard.
type Set uint64

// All is the set of all shards.
const All = ^Set(0)

// Bit returns the set that has only s.
func (s *Shard) Bit() Set { return 1 << (s.index & (MaxShards - 1)) }

// SetOf returns the shards of the keys.
func (g *Group) SetOf(keys []string) (set Set) {
	for _, key := range keys {
		set |= g.ShardOf(g.Hash(key)).Bit()
	}
	return set
}

// First returns the set's first shard, or nil.
func (g *Group) First(set Set) *Shard {
	if i := bits.TrailingZeros64(uint64(set)); i < len(g.Shards) {
		return &g.Shards[i]
	}
	return nil
}

// Each yields the set's shards in the one order in which they may be locked.
func (g *Group) Each(set Set) iter.Seq[*Shard] {
	return func(yield func(*Shard) bool) {
		for rest := set; rest != 0; rest &= rest - 1 {
			if i := bits.TrailingZeros64(uint64(rest)); i >= len(g.Shards) || !yield(&g.Shards[i]) {
				return
			}
		}
	}
}
