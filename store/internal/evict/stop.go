package evict

import (
	"math/bits"

	"github.com/wilt/wilt/store/internal/shard"
)

// stop is a stretch of positions in one shard, on the way of [Cold]'s hand. A lap
// takes the first stretch of each shard, then the second of each, and so on, so that
// all shards age at one pace. The stretches come in bit-reversed order, which thins
// a table evenly. It is one word, so that evictors can share it without a lock:
//
//	| lap (26) | depth (6) | stretch (26) | shard (6) |
//
// A lap has 1<<depth stretches.
type stop uint64

const (
	keysPerStretch = 16

	stretchShift, depthShift, lapShift = 6, 32, 38
)

func (s stop) shard() int      { return int(s % (1 << stretchShift)) }
func (s stop) stretch() uint32 { return uint32(s) >> stretchShift }
func (s stop) depth() int      { return int(s % (1 << lapShift) >> depthShift) }
func (s stop) lap() uint32     { return uint32(s >> lapShift) }

func (s stop) positions() (first, last uint32) {
	first = bits.Reverse32(s.stretch())
	return first, first | ^uint32(0)>>s.depth()
}

// next begins each lap with stretches that suit the number of keys.
func (s stop) next(env *shard.Env) stop {
	switch {
	case s.shard()+1 < len(env.Shards):
		return s + 1
	case s.stretch()+1 < 1<<s.depth():
		return s - stop(s.shard()) + 1<<stretchShift
	}
	return lapFor(env, s.lap()+1)
}

func lapFor(env *shard.Env, lap uint32) stop {
	keys, _ := env.Size()
	depth := min(bits.Len64(uint64(keys)/uint64(len(env.Shards))/keysPerStretch), depthShift-stretchShift)
	return stop(lap)<<lapShift | stop(depth)<<depthShift
}
