package store

import (
	"fmt"
	"math"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/inside"
	"github.com/wilt/wilt/store/internal/number"
)

// IncrOptions adjusts an IncrEx. The zero value has no bounds but the type's.
type IncrOptions[N int64 | float64] struct {
	// Min and Max bound the new value, inclusively. Nil is no bound.
	Min, Max *N
	// Saturate stops at the bound, where otherwise nothing would change.
	Saturate bool
	// KeepDeadline applies the call's When only if the key has no deadline (ENX).
	KeepDeadline bool
}

// IncrEx adds delta to the integer that a key holds, within bounds, and gives
// the key the deadline when. It returns the new value, and how much it added. A
// missing key counts as 0. If the sum is out of bounds or outside int64, and
// opts does not saturate, nothing changes, not even the deadline, and added is 0.
//
// It fails with [ErrInvalidArgument] if Min is above Max, with [ErrOverflow] if
// added does not fit an int64, and with [ErrNotInteger] or [ErrWrongType].
//
// Redis: INCREX, with [expiry.Keep] for no option of expiry.
func (o *ops) IncrEx(key string, delta int64, when expiry.When, opts IncrOptions[int64]) (value, added int64, err error) {
	bounds, ok := number.IntBounds(opts.Min, opts.Max, opts.Saturate)
	if !ok {
		return 0, 0, errBounds
	}
	err = o.incrWithin(key, when, opts.KeepDeadline, change.Added, func(stored string) (text string, outcome number.Outcome, err error) {
		old, ok := number.ParseInt(stored)
		if !ok {
			return "", 0, ErrNotInteger
		}
		value, added, outcome = number.AddInt(old, delta, bounds)
		return strconv.FormatInt(value, 10), outcome, nil
	})
	if err != nil {
		return 0, 0, err
	}
	return value, added, nil
}

// IncrExFloat is IncrEx for any number, and adds as IncrByFloat does. Its
// results are rounded as the stored value is, to 17 decimals. It fails with
// [ErrInvalidArgument] if Min is above Max or either is NaN, with [ErrNotFloat]
// if delta is NaN or the value no number, and with [ErrOverflow] if delta, the
// value or the bound at which it stops is infinite.
//
// Redis: INCREX BYFLOAT.
func (o *ops) IncrExFloat(key string, delta float64, when expiry.When, opts IncrOptions[float64]) (value, added float64, err error) {
	bounds, ok := number.FloatBounds(opts.Min, opts.Max, opts.Saturate)
	switch {
	case !ok:
		return 0, 0, errBounds
	case math.IsNaN(delta):
		return 0, 0, errNaN
	case math.IsInf(delta, 0):
		return 0, 0, ErrOverflow
	}
	step, _ := number.FromFloat64(delta)
	valueText, addedText, err := o.core().IncrExFloatText(key, step, bounds, when, opts.KeepDeadline)
	if err != nil {
		return 0, 0, err
	}
	return number.ReadBack(valueText), number.ReadBack(addedText), nil
}

var errInfinite = fmt.Errorf("%w: %w", ErrOverflow, inside.ErrInfinite)

func (c core) IncrExFloatText(key string, delta number.Float, bounds number.Bounds[number.Float], when expiry.When, keepDeadline bool) (value, added string, err error) {
	err = c.incrWithin(key, when, keepDeadline, change.AddedFloat, func(stored string) (string, number.Outcome, error) {
		old, ok := number.ParseFloat(stored)
		if !ok {
			return "", 0, ErrNotFloat
		}
		if old.IsInf() {
			return "", 0, errInfinite
		}
		sum, applied, outcome := number.AddFloat(old, delta, bounds)
		value, added = sum.String(), applied.String()
		return value, outcome, nil
	})
	return value, added, err
}

var errBounds = fmt.Errorf("%w: no value is from Min to Max", ErrInvalidArgument)

func (o *ops) incrWithin(key string, when expiry.When, keepDeadline bool, verb change.Verb, add func(stored string) (string, number.Outcome, error)) (err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, when, sizeOf(key, "", "")); err != nil {
		return err
	}
	stored := "0"
	if c.IsString() {
		stored = c.Value()
		if keepDeadline && c.Deadline() != deadline.Never {
			c.until = keep
		}
	}
	text, outcome, err := add(stored)
	switch {
	case err != nil:
		return err
	case outcome == number.Overflowed:
		return ErrOverflow
	case outcome == number.Applied:
		c.Verb = verb
		c.put(text)
	}
	return nil
}
