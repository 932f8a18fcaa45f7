// Package deadline holds instants as the store keeps them, and the ordered
// index that finds the earliest. It knows nothing of keys or hashes.
package deadline

import "math"

// Time is a Unix millisecond plus a bias. The bias lets one unsigned comparison
// order instants before 1970, the largest key deadline and [Never], and keeps
// every field deadline within 48 bits. No instant is zero.
type Time uint64

const bias = 1 << 47

const (
	// Earliest is the first instant.
	Earliest Time = 1
	// Never is later than every instant.
	Never Time = math.MaxUint64
	// MaxKey is the latest deadline of a key.
	MaxKey Time = bias + math.MaxInt64
	// MaxField is the latest deadline of a field.
	MaxField Time = bias + 1<<46 - 1
)

// FromUnixMilli converts milli. Instants over 4,400 years before 1970 all
// become [Earliest].
func FromUnixMilli(milli int64) Time { return Time(max(milli, 1-bias)) + bias }

// UnixMilli converts t, which must not be [Never].
func (t Time) UnixMilli() int64 { return int64(t - bias) }
