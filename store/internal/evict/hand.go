package evict

import (
	"math/bits"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// hand goes round all the entries of a store, like that of the CLOCK policy. Evictors share it.
type hand struct {
	at     atomic.Uint64 // a segment
	shards [shard.MaxShards]struct {
		page.Hand
		in segment // that this Hand is in; each needs its shard's exclusive lock
	}
}

// turn moves the hand until it has evicted an entry that choose has chosen, or has gone round
// that often. The first lap is partial.
func (h *hand) turn(r *round, maxLaps int, choose func(s *shard.Shard, ref page.Ref, laps int) bool) (more bool) {
	if h.at.Load() == 0 {
		h.at.CompareAndSwap(0, uint64(lapFor(r.group, 1)))
	}
	at := segment(h.at.Load())
	for laps := 0; laps < maxLaps; {
		if s := &r.group.Shards[at.shard()]; s.Stats.Keys.Load() > 0 && r.lock(s) {
			evicted := h.turnWithin(r, s, at, func(ref page.Ref) bool { return choose(s, ref, laps) })
			if r.unlock(s); evicted {
				return true
			}
		}
		if r.done() {
			return true
		}
		h.at.CompareAndSwap(uint64(at), uint64(at.next(r.group))) // unless another evictor has
		before := at
		if at = segment(h.at.Load()); at.lap() != before.lap() {
			laps++
		}
	}
	return false
}

func (h *hand) turnWithin(r *round, s *shard.Shard, at segment, choose func(page.Ref) bool) (evicted bool) {
	own := &h.shards[s.Index()]
	first, last := at.positions()
	if own.in != at {
		own.Hand, own.in = page.HandAt(first), at
	}
	for ref := range own.Turn(s.Table(), last) {
		if choose(ref) && r.evictUnlessSpared(s, ref) {
			own.Removed()
			return true
		}
	}
	return false
}

// segment is a range of positions in one shard, on the way of a hand. A lap takes the first
// range of each shard, then the second of each, and so on, so that all shards age at one pace.
// The ranges come in bit-reversed order, which thins a table evenly. It is one word, so that
// evictors can share it without a lock:
//
//	| lap (26) | depth (6) | range (26) | shard (6) |
//
// A lap has 1<<depth ranges.
type segment uint64

const (
	keysPerRange = 16

	rangeShift, depthShift, lapShift = 6, 32, 38
)

func (s segment) shard() int         { return int(s % (1 << rangeShift)) }
func (s segment) rangeIndex() uint32 { return uint32(s) >> rangeShift }
func (s segment) depth() int         { return int(s % (1 << lapShift) >> depthShift) }
func (s segment) lap() uint32        { return uint32(s >> lapShift) }

func (s segment) positions() (first, last uint32) {
	first = bits.Reverse32(s.rangeIndex())
	return first, first | ^uint32(0)>>s.depth()
}

// next begins each lap with ranges that suit the number of keys.
func (s segment) next(group *shard.Group) segment {
	switch {
	case s.shard()+1 < len(group.Shards):
		return s + 1
	case s.rangeIndex()+1 < 1<<s.depth():
		return s - segment(s.shard()) + 1<<rangeShift
	}
	return lapFor(group, s.lap()+1)
}

func lapFor(group *shard.Group, lap uint32) segment {
	keys, _ := group.Size()
	depth := min(bits.Len64(uint64(keys)/uint64(len(group.Shards))/keysPerRange), depthShift-rangeShift)
	return segment(lap)<<lapShift | segment(depth)<<depthShift
}
