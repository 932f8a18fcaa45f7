package expiry

import (
	"fmt"
	"math"
	"time"
)

// TTL is what a store knew of an entry's deadline at the moment it was asked.
// Exactly one of NoKey, NoField, NoDeadline and HasDeadline is true. The zero
// value is NoKey, and values can be compared with ==.
type TTL struct {
	deadline  int64 // or the Result that says why there is none
	remaining int64 // positive if there is a deadline, and else zero
}

// TTLUntilMilli returns the TTL of an entry that goes at the Unix millisecond
// deadline, with remaining milliseconds (at least 1) to go. It is for stores
// and for tests that compare their answers.
func TTLUntilMilli(deadline, remaining int64) TTL {
	return TTL{deadline, max(remaining, 1)}
}

// TTLWithout returns the TTL that has no deadline for the given reason, which
// is NoKey, NoField or NoDeadline. Any other counts as NoDeadline.
func TTLWithout(reason Result) TTL { return TTL{deadline: int64(min(reason, NoDeadline))} }

// NoKey reports that the key does not exist.
func (t TTL) NoKey() bool { return t == TTLWithout(NoKey) }

// NoField reports that the hash exists and the field does not.
func (t TTL) NoField() bool { return t == TTLWithout(NoField) }

// NoDeadline reports that the entry exists and has no deadline of its own. A
// field still ends with its key, and a hash with its last field.
func (t TTL) NoDeadline() bool { return t == TTLWithout(NoDeadline) }

// HasDeadline reports that the entry exists and expires.
func (t TTL) HasDeadline() bool { return t.remaining > 0 }

// Exists reports that the entry exists, with a deadline or without.
func (t TTL) Exists() bool { return t.HasDeadline() || t.NoDeadline() }

// Deadline returns when the entry goes, or the zero Time if there is no
// deadline.
func (t TTL) Deadline() time.Time {
	if !t.HasDeadline() {
		return time.Time{}
	}
	return time.UnixMilli(t.deadline)
}

// Remaining returns the time that was left, or 0 if there is no deadline. It
// saturates at the largest Duration, about 292 years.
func (t TTL) Remaining() time.Duration {
	if t.remaining > math.MaxInt64/int64(time.Millisecond) {
		return math.MaxInt64
	}
	return time.Duration(t.remaining) * time.Millisecond
}

// RemainingMilli is [TTL.Remaining] in milliseconds, exact at any distance.
func (t TTL) RemainingMilli() int64 { return t.remaining }

// When returns the When that gives another entry the same fate: [At] the
// deadline, [Never] if there is none, and an instant long past if the entry does
// not exist.
func (t TTL) When() When {
	switch {
	case t.HasDeadline():
		return When{t.deadline, absolute}
	case t.NoDeadline():
		return Never()
	default:
		return When{math.MinInt64, absolute}
	}
}

// String describes t for a log, as in "1m30s, until 2025-01-01T12:01:30Z".
func (t TTL) String() string {
	if !t.HasDeadline() {
		return Result(t.deadline).String()
	}
	return fmt.Sprintf("%v, until %s", t.Remaining(), formatMilli(t.deadline))
}
