package events

import (
	"encoding/binary"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// queue keeps events packed in bytes, so that one that waits costs about what its entry did:
//
//	| cause | flags | deadline + 1 | serial | key, unless it is the last event's | field | value, unless it is large |
//
// Numbers are varints, and a text is its length and then its bytes. The zero queue is empty.
type queue struct {
	sealed  []chunk
	open    chunk  // its packed bytes are reused once it is sealed
	lastKey []byte // of the open chunk, in its packed bytes
}

// chunk is a run of events, whose memory is freed together.
type chunk struct {
	packed []byte
	large  []large
	size
}

// size is what some events add up to.
type size struct {
	events, bytes int64
	expiredBytes  int64 // of those bytes
}

func (s *size) add(other size, sign int64) {
	s.events += sign * other.events
	s.bytes += sign * other.bytes
	s.expiredBytes += sign * other.expiredBytes
}

// large is a value that the queue points at, and does not copy.
type large struct {
	value string
	hash  *page.Object
}

const (
	chunkEvents = 256
	chunkBytes  = 64 << 10 // besides the last key
	largeValue  = 255
	largeBytes  = 32 // that a large takes in its chunk
)

const (
	isField = 1 << iota
	keyGone
	isHash
	sameKey
	isLarge
)

func flag(bit byte, set bool) byte {
	if set {
		return bit
	}
	return 0
}

// push adds a copy of e, and returns its size.
func (q *queue) push(e *Event) size {
	c := &q.open
	if c.events == chunkEvents || c.bytes-int64(len(q.lastKey)) >= chunkBytes {
		q.sealed = append(q.sealed, q.seal())
	}
	flags := flag(isField, e.IsField) | flag(keyGone, e.KeyGone) | flag(isHash, e.IsHash) |
		flag(sameKey, string(q.lastKey) == e.Key) | flag(isLarge, e.Hash != nil || len(e.Value) >= largeValue)
	b := c.packed
	b = append(b, byte(e.Cause), flags)
	b = binary.AppendUvarint(b, uint64(e.Deadline+1)) // which makes Never short
	b = binary.AppendUvarint(b, e.Serial)
	if flags&sameKey == 0 {
		b = appendText(b, e.Key)
		q.lastKey = b[len(b)-len(e.Key):]
	}
	b = appendText(b, e.Field)
	added := size{events: 1}
	if flags&isLarge == 0 {
		b = appendText(b, e.Value)
	} else {
		c.large = append(c.large, large{e.Value, e.Hash})
		added.bytes = largeBytes + e.dataBytes() - int64(len(e.Field))
	}
	if added.bytes += int64(len(b) - len(c.packed)); e.Cause == change.Expired {
		added.expiredBytes = added.bytes
	}
	c.packed = b
	c.add(added, 1)
	return added
}

func appendText(b []byte, text string) []byte {
	return append(binary.AppendUvarint(b, uint64(len(text))), text...)
}

// seal returns the open chunk with no room to spare, and opens the next.
func (q *queue) seal() chunk {
	c := q.open
	q.open, q.lastKey = chunk{}, nil
	if cap(c.packed) <= 2*chunkBytes {
		q.open.packed = c.packed[:0]
	}
	c.packed = slices.Clone(c.packed)
	return c
}

func (q *queue) isEmpty() bool { return len(q.sealed) == 0 && q.open.events == 0 }

// pop takes the oldest chunk of a queue that is not empty.
func (q *queue) pop() (c chunk) {
	if len(q.sealed) == 0 {
		return q.seal()
	}
	c, q.sealed[0] = q.sealed[0], chunk{}
	q.sealed = q.sealed[1:]
	return c
}

// reader unpacks a chunk. It copies each text, so that a handler may keep it.
type reader struct {
	chunk
	key string
}

func (r *reader) more() bool { return len(r.packed) > 0 }

func (r *reader) next() Event {
	flags := r.packed[1]
	e := Event{Cause: change.Cause(r.packed[0]), IsField: flags&isField != 0, KeyGone: flags&keyGone != 0, IsHash: flags&isHash != 0}
	r.packed = r.packed[2:]
	e.Deadline = deadline.Time(r.number()) - 1
	e.Serial = r.number()
	if flags&sameKey == 0 {
		r.key = r.text()
	}
	e.Key, e.Field = r.key, r.text()
	if flags&isLarge == 0 {
		e.Value = r.text()
	} else {
		e.Value, e.Hash, r.large = r.large[0].value, r.large[0].hash, r.large[1:]
	}
	return e
}

func (r *reader) number() uint64 {
	n, width := binary.Uvarint(r.packed)
	r.packed = r.packed[width:]
	return n
}

func (r *reader) text() string {
	length := r.number()
	text := string(r.packed[:length])
	r.packed = r.packed[length:]
	return text
}
