package expiry

import (
	"errors"
	"fmt"
	"math"
	"time"
)

// ErrInvalid reports a negative duration, a value written with a duration of zero,
// the zero time, a deadline later than an entry can carry, or conditions that
// contradict each other.
var ErrInvalid = errors.New("invalid expiry")

var (
	errNegative = fmt.Errorf("%w: negative duration", ErrInvalid)
	errZeroTime = fmt.Errorf("%w: zero time", ErrInvalid)
	errTooLate  = fmt.Errorf("%w: time is past the last Unix millisecond", ErrInvalid)
)

// When says when an entry expires. The zero value is [Never], and values can
// be compared with ==.
type When struct {
	milli int64
	kind  whenKind
}

type whenKind uint8

const (
	never whenKind = iota
	keep
	relative
	absolute
	negative
	zeroTime
	tooLate
)

// After expires an entry d after the call that receives it, with d rounded up
// to whole milliseconds. A negative d makes the call fail with [ErrInvalid].
//
// So does zero, which is what an unset setting gives, in a call that writes a
// value. A call that only changes a deadline takes zero as due at once, and
// from a loader it means "do not keep this". For an instant that may be past,
// use [At].
func After(d time.Duration) When {
	if d < 0 {
		return When{kind: negative}
	}
	milli := d.Milliseconds()
	if d%time.Millisecond != 0 {
		milli++
	}
	return When{milli, relative}
}

// AfterMilli is [After] in milliseconds, which reach past the 292 years of a
// time.Duration.
func AfterMilli(milli int64) When {
	if milli < 0 {
		return When{kind: negative}
	}
	return When{milli, relative}
}

// At expires an entry in the millisecond that holds t. A past t is due at
// once; the zero Time makes the call fail with [ErrInvalid].
func At(t time.Time) When {
	switch {
	case t.IsZero():
		return When{kind: zeroTime}
	case t.After(time.UnixMilli(math.MaxInt64).Add(time.Millisecond - 1)):
		return When{kind: tooLate}
	case t.Before(time.UnixMilli(math.MinInt64)):
		return When{math.MinInt64, absolute}
	}
	return When{t.UnixMilli(), absolute}
}

// Never gives an entry no deadline, and removes the one it has.
func Never() When { return When{} }

// Keep leaves an entry's deadline as it is. A new entry gets none.
func Keep() When { return When{kind: keep} }

// RelativeMilli returns the milliseconds given to [After] or [AfterMilli].
func (w When) RelativeMilli() (milli int64, ok bool) {
	if w.kind != relative {
		return 0, false
	}
	return w.milli, true
}

// AbsoluteMilli returns the Unix millisecond given to [At].
func (w When) AbsoluteMilli() (unixMilli int64, ok bool) {
	if w.kind != absolute {
		return 0, false
	}
	return w.milli, true
}

// Err returns an [ErrInvalid] if every call refuses w, and nil otherwise.
func (w When) Err() error {
	switch w.kind {
	case negative:
		return errNegative
	case zeroTime:
		return errZeroTime
	case tooLate:
		return errTooLate
	default:
		return nil
	}
}

// String describes w for a log, as in "after 1500ms".
func (w When) String() string {
	switch w.kind {
	case never:
		return "never"
	case keep:
		return "keep"
	case relative:
		return fmt.Sprintf("after %dms", w.milli)
	case absolute:
		return "at " + formatMilli(w.milli)
	default:
		return w.Err().Error()
	}
}

func formatMilli(unixMilli int64) string {
	return time.UnixMilli(unixMilli).UTC().Format(time.RFC3339Nano)
}
