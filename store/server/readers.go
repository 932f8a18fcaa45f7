package server

import (
	"cmp"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	defaultTrackedKeys = 1_000_000 // as in Redis
	// maxTrackedBytes bounds the table whatever its keys' lengths and readers.
	maxTrackedBytes = 256 << 20
	// What a key counts for besides its text, and what each of its readers does.
	trackedKeyBytes = 96
	readerBytes     = 16

	stripes = 64
)

// readerTable knows which clients may have cached which keys. An entry leaves it
// only for its client to be told, or once no client tracks at all.
type readerTable struct {
	seed    maphash.Seed
	stripes [stripes]stripe
	maxKeys atomic.Int64 // 0 for no limit
	// The sums over the stripes.
	keys, readers, textBytes atomic.Int64
}

// stripe is a part of the table. No lock is taken under its own.
type stripe struct {
	mu      sync.Mutex
	readers map[string][]*tracker // by key, each in order of id; never empty
}

func (t *readerTable) stripeOf(key string) *stripe {
	return &t.stripes[maphash.String(t.seed, key)%stripes]
}

func (t *readerTable) add(key string, reader *tracker) {
	s := t.stripeOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	readers := s.readers[key]
	at, known := slices.BinarySearchFunc(readers, reader.id, func(r *tracker, id int64) int { return cmp.Compare(r.id, id) })
	if known {
		return
	}
	if s.readers == nil {
		s.readers = map[string][]*tracker{}
	}
	if readers == nil {
		t.keys.Add(1)
		t.textBytes.Add(int64(len(key)))
	}
	t.readers.Add(1)
	s.readers[strings.Clone(key)] = slices.Insert(readers, at, reader) // key may be a small part of a large command
}

// take removes a key, and returns its readers.
func (t *readerTable) take(key string) []*tracker {
	s := t.stripeOf(key)
	s.mu.Lock()
	defer s.mu.Unlock()
	return t.remove(s, key)
}

// remove needs the stripe's lock.
func (t *readerTable) remove(s *stripe, key string) []*tracker {
	readers := s.readers[key]
	if readers != nil {
		delete(s.readers, key)
		t.keys.Add(-1)
		t.textBytes.Add(-int64(len(key)))
		t.readers.Add(-int64(len(readers)))
	}
	return readers
}

func (t *readerTable) isOverfull() bool {
	keys, most := t.keys.Load(), t.maxKeys.Load()
	return most > 0 && keys > most || keys*trackedKeyBytes+t.readers.Load()*readerBytes+t.textBytes.Load() > maxTrackedBytes
}

// takeAny is take of a key at random. It may find none.
func (t *readerTable) takeAny() (key string, readers []*tracker) {
	s := &t.stripes[rand.IntN(stripes)]
	s.mu.Lock()
	defer s.mu.Unlock()
	for key := range s.readers {
		return key, t.remove(s, key)
	}
	return "", nil
}

func (t *readerTable) clear() {
	for i := range t.stripes {
		s := &t.stripes[i]
		s.mu.Lock()
		for key := range s.readers {
			t.remove(s, key)
		}
		s.readers = nil // a map never shrinks
		s.mu.Unlock()
	}
}
