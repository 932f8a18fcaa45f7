package evict

import (
	"sync"

	"github.com/wilt/wilt/store/internal/page"
)

// candidate is an entry on probation, in 12 bytes. It may have left the store since.
type candidate struct {
	fingerprint page.Fingerprint
	shard       uint8
	size        [3]uint8 // in sizeUnits
}

const sizeUnit = 8

func (w *candidate) setBytes(bytes int) {
	units := min((bytes+sizeUnit/2)/sizeUnit, 1<<24-1)
	w.size = [3]uint8{uint8(units), uint8(units >> 8), uint8(units >> 16)}
}

func (w candidate) bytes() int64 {
	return (int64(w.size[0]) | int64(w.size[1])<<8 | int64(w.size[2])<<16) * sizeUnit
}

// name returns a hash of the entry's key and field.
func (w candidate) name() uint64 {
	const golden = 0x9e3779b97f4a7c15
	mixed := (w.fingerprint.Bits() + uint64(w.shard)*golden) * golden
	return (mixed ^ mixed>>32) * golden
}

// queue is the entries on probation, oldest first. It is measured in their bytes, so
// that large entries cannot crowd out the rest nor small ones starve behind them.
type queue struct {
	mu           sync.Mutex // taken under a shard's lock
	ring         []candidate
	first, count int
	bytes        int64
}

// push adds w, unless the queue already spans limit bytes with more than a few entries.
// A few large ones take no memory here, and the next must not escape its probation.
func (q *queue) push(w candidate, limit int64) (added bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	const few = 64
	if q.bytes > limit && q.count > few {
		return false
	}
	if q.count == len(q.ring) {
		q.resize()
	}
	q.ring[q.wrap(q.first+q.count)] = w
	q.count, q.bytes = q.count+1, q.bytes+w.bytes()
	return true
}

// pop appends the oldest to batch, until that is full or adds up to want bytes. It
// leaves the queue its span of bytes, and that many entries.
func (q *queue) pop(batch []candidate, want, span int64, entries int) []candidate {
	q.mu.Lock()
	defer q.mu.Unlock()
	for floor := max(span, q.bytes-want); q.bytes > floor && q.count > entries && len(batch) < cap(batch); {
		w := q.ring[q.first]
		batch = append(batch, w)
		q.first, q.count, q.bytes = q.wrap(q.first+1), q.count-1, q.bytes-w.bytes()
	}
	if q.count < len(q.ring)*2/3-smallRing {
		q.resize()
	}
	return batch
}

const smallRing = 8

func (q *queue) wrap(at int) int {
	if at >= len(q.ring) {
		return at - len(q.ring)
	}
	return at
}

func (q *queue) resize() {
	ring := make([]candidate, q.count+q.count/8+smallRing)
	copy(ring[copy(ring[:q.count], q.ring[q.first:]):q.count], q.ring)
	q.ring, q.first = ring, 0
}

func (q *queue) heap() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return 12 * len(q.ring)
}
