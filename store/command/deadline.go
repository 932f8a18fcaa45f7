package command

import (
	"math"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/deadline"
)

// timeForm is one of the four ways in which commands write a deadline.
type timeForm struct {
	unit     int64 // in milliseconds
	absolute bool
}

var (
	inSeconds = timeForm{1000, false}
	inMillis  = timeForm{1, false}
	atSecond  = timeForm{1000, true}
	atMilli   = timeForm{1, true}
)

// timeOption returns the form that an option such as EX introduces.
func timeOption(arg string) (timeForm, bool) {
	switch {
	case is(arg, "EX"):
		return inSeconds, true
	case is(arg, "PX"):
		return inMillis, true
	case is(arg, "EXAT"):
		return atSecond, true
	case is(arg, "PXAT"):
		return atMilli, true
	default:
		return timeForm{}, false
	}
}

// expireWhen reads the time of EXPIRE, which may be in the past.
func (f timeForm) expireWhen(db database, arg string) (expiry.When, error) {
	n, err := parseInt(arg)
	if err != nil {
		return expiry.When{}, err
	}
	return f.when(db, n, math.MaxInt64)
}

// stringWhen reads the time of SET and its kin, which must be positive.
func (f timeForm) stringWhen(db database, arg string) (expiry.When, error) {
	n, err := parseInt(arg)
	if err != nil {
		return expiry.When{}, err
	}
	if n <= 0 {
		return expiry.When{}, store.ErrInvalidExpiry
	}
	return f.when(db, n, math.MaxInt64)
}

// fieldWhen reads the time of a field, which must not be negative.
func (f timeForm) fieldWhen(db database, arg string) (expiry.When, error) {
	n, err := parseInt(arg)
	if err != nil {
		return expiry.When{}, err
	}
	if n < 0 {
		return expiry.When{}, refusal("ERR invalid expire time, must be >= 0")
	}
	return f.when(db, n, deadline.MaxField.UnixMilli())
}

func (f timeForm) when(db database, n, latest int64) (expiry.When, error) {
	if n > latest/f.unit || n < math.MinInt64/f.unit {
		return expiry.When{}, store.ErrInvalidExpiry
	}
	milli := n * f.unit
	const longAgo = -1 << 45 // yet after the zero Time, which At refuses
	if f.absolute {
		return expiry.At(time.UnixMilli(max(milli, longAgo))), nil
	}
	if milli <= 0 { // HSETEX takes a TTL of zero, which the store's writes refuse
		return expiry.At(time.UnixMilli(longAgo)), nil
	}
	// The store checks this too, but Redis reports it before other faults. Only
	// a TTL of over a thousand years is worth a look at the clock.
	if milli > latest/2 && latest-milli < db.Now().UnixMilli() {
		return expiry.When{}, store.ErrInvalidExpiry
	}
	return expiry.AfterMilli(milli), nil
}

// report answers a question about a deadline. The bias, in thousandths of the
// unit, is what is added before rounding down.
func (f timeForm) report(ttl expiry.TTL, bias int64) Reply {
	milli := ttl.RemainingMilli()
	switch {
	case !ttl.Exists():
		return Integer(-2)
	case ttl.NoDeadline():
		return Integer(-1)
	case f.absolute:
		milli = ttl.Deadline().UnixMilli()
	}
	return Integer(milli/f.unit + (milli%f.unit+bias*f.unit/1000)/f.unit)
}

// Redis rounds a key's seconds to nearest, and a field's up.
const (
	toNearest = 500
	upward    = 999
)

// condition returns the condition that arg names.
func condition(arg string) (expiry.Cond, bool) {
	switch {
	case is(arg, "NX"):
		return expiry.NX, true
	case is(arg, "XX"):
		return expiry.XX, true
	case is(arg, "GT"):
		return expiry.GT, true
	case is(arg, "LT"):
		return expiry.LT, true
	default:
		return expiry.Always, false
	}
}
