// Package workload makes the data that every peer is given: 12-byte keys,
// 8-byte fields, values, TTLs, and the order in which they are asked for.
package workload

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"time"
)

const (
	keySize   = 12
	fieldSize = 8
	headSize  = 16 // of a value: its TTL and its stamp

	// MaxEntries is the largest size for All at which names stay distinct.
	MaxEntries = 5_000_000
	// MaxTTL is longer than any TTL that a workload gives.
	MaxTTL = 2 * time.Hour
)

// Workload is a set of entries, numbered from 0. An entry is a field of a hash,
// or a string key.
type Workload struct {
	Name      string
	Entries   int
	PerKey    int // fields in a hash; 0 for string keys
	ValueSize int
	Tied      bool // every entry has the same TTL
}

// All returns the workloads. The published figures are for a million entries.
func All(entries int) []Workload {
	return []Workload{
		{Name: "small", Entries: entries, PerKey: 10, ValueSize: 16},
		{Name: "hot", Entries: entries / 100, PerKey: 10, ValueSize: 16},
		{Name: "wide", Entries: entries, PerKey: math.MaxInt32, ValueSize: 16},
		{Name: "flat", Entries: entries, ValueSize: 16},
		{Name: "kib", Entries: entries / 10, PerKey: 10, ValueSize: 1024},
		{Name: "hot-wide", Entries: entries / 100, PerKey: math.MaxInt32, ValueSize: 16},
		{Name: "small-tied", Entries: entries, PerKey: 10, ValueSize: 16, Tied: true},
		{Name: "wide-tied", Entries: entries, PerKey: math.MaxInt32, ValueSize: 16, Tied: true},
		{Name: "huge", Entries: entries * 10, PerKey: 10, ValueSize: 16},
	}
}

// Flat reports whether the entries are string keys, whose field is "".
func (w Workload) Flat() bool { return w.PerKey == 0 }

// OwnBytes returns the heap of the strings that one write brings with it: its names
// in one allocation, and its value.
func (w Workload) OwnBytes() int {
	if w.Flat() {
		return 16 + w.ValueSize
	}
	return 24 + w.ValueSize
}

// Names returns the key and field of an entry, newly allocated.
func (w Workload) Names(entry int) (key, field string) {
	names := w.appendNames(make([]byte, 0, keySize+fieldSize), entry)
	return string(names[:keySize]), string(names[keySize:])
}

func (w Workload) appendNames(b []byte, entry int) []byte {
	if w.Flat() {
		return appendName(b, "key:00000000", entry)
	}
	return appendName(appendName(b, "key:00000000", entry/w.PerKey), "f0000000", entry%w.PerKey)
}

// appendName appends template with n written over its last digits.
func appendName(b []byte, template string, n int) []byte {
	b = append(b, template...)
	for i := len(b) - 1; n > 0; i, n = i-1, n/10 {
		b[i] = '0' + byte(n%10)
	}
	return b
}

// TTL turns random bits into a TTL of one to two hours.
func (w Workload) TTL(random uint64) time.Duration {
	if w.Tied {
		return time.Hour
	}
	return time.Hour + time.Duration(uint32(random)%3_600_000)*time.Millisecond
}

var padding = strings.Repeat(".", 1024-headSize)

// Value returns a newly allocated value that carries its own TTL, so that a
// peer which derives the TTL from the value spends no extra bytes on it, and a
// stamp, which makes it differ from the value it replaces.
func (w Workload) Value(ttl time.Duration, stamp uint64) string {
	var head [headSize]byte
	binary.LittleEndian.PutUint64(head[:], uint64(ttl))
	binary.LittleEndian.PutUint64(head[8:], stamp)
	if w.ValueSize == headSize {
		return string(head[:])
	}
	return string(head[:]) + padding[:w.ValueSize-headSize]
}

// TTLOf returns the TTL given to Value.
func TTLOf(value string) time.Duration {
	return time.Duration(binary.LittleEndian.Uint64([]byte(value[:8])))
}

// StampOf returns the stamp given to Value.
func StampOf(value string) uint64 { return binary.LittleEndian.Uint64([]byte(value[8:headSize])) }

// Load writes every entry once, in order, with a stamp of pass*Entries plus the
// entry's number. The fields of a hash share one key string, which is the best
// case for a peer that keeps its caller's strings.
func (w Workload) Load(pass int, set func(key, field, value string, ttl time.Duration) error) error {
	random := rand.NewPCG(uint64(pass), 0)
	var key string
	var names []byte
	for entry := range w.Entries {
		names = w.appendNames(names[:0], entry)
		if key != string(names[:keySize]) {
			key = string(names[:keySize])
		}
		ttl := w.TTL(random.Uint64())
		value := w.Value(ttl, uint64(pass*w.Entries+entry))
		if err := set(key, string(names[keySize:]), value, ttl); err != nil {
			return err
		}
	}
	return nil
}
