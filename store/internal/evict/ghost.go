package evict

import (
	"math/rand/v2"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/shard"
)

// ghost remembers about as many evicted entries as the store holds, at a byte each.
// A name picks a bucket of four fingerprints, newest lowest. It takes no lock: of two
// changes to one bucket at once, one may be lost, which costs a miss at most.
type ghost struct {
	buckets atomic.Pointer[[]atomic.Uint32]
}

func (g *ghost) find(name uint64) (bucket *atomic.Uint32, fingerprint uint32) {
	buckets := g.buckets.Load()
	if buckets == nil {
		return nil, 0
	}
	return &(*buckets)[name>>32*uint64(len(*buckets))>>32], 1 + uint32(name)>>8%255 // zero is an empty place
}

func (g *ghost) remember(name uint64, group *shard.Group) {
	const oneIn = 256 // counting the entries takes a look at every shard
	if g.buckets.Load() == nil || rand.N(oneIn) == 0 {
		g.fit(group)
	}
	bucket, fingerprint := g.find(name)
	bucket.Store(bucket.Load()<<8 | fingerprint)
}

// fit starts afresh if the number of entries has changed much.
func (g *ghost) fit(group *shard.Group) {
	keys, fields := group.Size()
	want := int(max(keys, fields)*9/10/4) + 1
	if old := g.buckets.Load(); old == nil || len(*old) < want*3/4 || len(*old) > want*4/3 {
		buckets := make([]atomic.Uint32, want)
		g.buckets.Store(&buckets)
	}
}

// forget reports whether the ghost remembered a name.
func (g *ghost) forget(name uint64) bool {
	bucket, fingerprint := g.find(name)
	if bucket == nil {
		return false
	}
	held := bucket.Load()
	for shift := 0; shift < 32; shift += 8 {
		if held>>shift&0xff == fingerprint {
			newer := held & (1<<shift - 1)
			bucket.Store(held>>shift>>8<<shift | newer)
			return true
		}
	}
	return false
}

func (g *ghost) heap() int {
	if buckets := g.buckets.Load(); buckets != nil {
		return 4 * len(*buckets)
	}
	return 0
}
