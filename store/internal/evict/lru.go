package evict

import (
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// lru evicts the strings and fields that were used least recently, as a CLOCK with eight ages.
// A use makes an entry fresh. The hand takes one from each entry that it passes, and evicts
// those that have nothing left.
type lru struct {
	cap *Cap
	// fresh is the usage that a use leaves. It rises while the store first fills, when the hand
	// has yet to move and so cannot tell the early entries from the late.
	fresh atomic.Uint32

	_    [64]byte // the fields above are seldom written
	hand hand
}

const (
	freshest = 7
	// Where nearly everything is fresh, a search accepts one more age each time that it
	// has passed this many entries, so that no write has to age the whole store.
	visitsPerAge = 256
)

// Read implements [shard.Policy].
func (l *lru) Read(ref page.Ref) {
	if fresh := page.Usage(l.fresh.Load()); ref.Usage() != fresh {
		ref.SetUsage(fresh)
	}
}

// Wrote implements [shard.Policy].
func (l *lru) Wrote(_ *shard.Shard, ref page.Ref, _ shard.Write) {
	if fresh := l.fresh.Load(); fresh < freshest && l.cap.used.Load() > l.cap.max/(freshest+1)*int64(fresh+1) {
		l.fresh.CompareAndSwap(fresh, fresh+1)
	}
	l.Read(ref)
}

func (*lru) evictsAnything() bool { return true }

func (l *lru) evict(r *round) (more bool) {
	visits := 0
	// Past a lap for each age, readers have kept every entry fresh, and any will do.
	return l.hand.turn(r, freshest+3, func(_ *shard.Shard, ref page.Ref, laps int) (stale bool) {
		usage := ref.Usage()
		if visits++; int(usage) <= visits/visitsPerAge || laps > freshest {
			return true
		}
		ref.SetUsage(usage - 1)
		return false
	})
}
