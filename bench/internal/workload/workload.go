// Package workload makes the data that every peer is given: 12-byte keys,
// 8-byte fields, values, TTLs, and the order in which they are asked for.
package workload

import (
	"encoding/binary"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
)

const (
	keySize   = 12
	fieldSize = 8
	headSize  = 16 // of a value: its TTL and its stamp

	// MaxEntries is the largest size at which names stay distinct.
	MaxEntries = 10_000_000
	// MaxTTL is longer than any TTL that a workload gives.
	MaxTTL = 2 * time.Hour
)

// Workload is a set of entries, numbered from 0. An entry is a field of a hash,
// or a string key, whose field is "".
type Workload struct {
	Name      string
	Entries   int
	PerKey    int // fields in a hash; 0 for string keys
	ValueSize int
}

// Fields is n fields, in hashes of ten.
func Fields(n int) Workload { return Workload{harness.Count(n) + " fields", n, 10, headSize} }

// Strings is n string keys.
func Strings(n int) Workload { return Workload{harness.Count(n) + " strings", n, 0, headSize} }

// OneHash is a single hash of n fields.
func OneHash(n int) Workload {
	return Workload{"One hash of " + harness.Count(n), n, math.MaxInt32, headSize}
}

// LargeFields is [Fields] with values of 1 KiB.
func LargeFields(n int) Workload { return Workload{harness.Count(n) + " fields of 1 KiB", n, 10, 1024} }

// Flat reports whether the entries are string keys.
func (w Workload) Flat() bool { return w.PerKey == 0 }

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
func TTL(random uint64) time.Duration {
	return time.Hour + time.Duration(uint32(random)%3_600_000)*time.Millisecond
}

var padding = strings.Repeat(".", 1024-headSize)

// Value returns a newly allocated value. It carries its own TTL, so that a peer which
// derives the TTL from the value spends no extra bytes on it, and a stamp.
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
func StampOf[V string | []byte](value V) uint64 {
	return binary.LittleEndian.Uint64([]byte(value[8:headSize]))
}

// Stamp returns a stamp that differs with the serial number, and ends in a byte made from
// the entry's names, by which a reader can check it.
func Stamp(key, field string, serial uint64) uint64 {
	check := key[len(key)-1]
	if field != "" {
		check ^= field[len(field)-1] << 4
	}
	return serial<<8 | uint64(check)
}

// Fits reports whether a stamp can have been made for these names.
func Fits(stamp uint64, key, field string) bool { return byte(stamp) == byte(Stamp(key, field, 0)) }

// Load writes every entry once, in order, with values that no other pass writes. The fields
// of a hash share one key string, which is the best case for a peer that keeps its caller's.
func (w Workload) Load(pass uint64, set func(key, field, value string, ttl time.Duration) error) error {
	random := rand.NewPCG(pass, 0)
	var key string
	var names []byte
	for entry := range w.Entries {
		names = w.appendNames(names[:0], entry)
		if key != string(names[:keySize]) {
			key = string(names[:keySize])
		}
		field, ttl := string(names[keySize:]), TTL(random.Uint64())
		if err := set(key, field, w.Value(ttl, Stamp(key, field, pass)), ttl); err != nil {
			return err
		}
	}
	return nil
}
