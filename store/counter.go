package store

import (
	"fmt"
	"math"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/number"
	"github.com/wilt/wilt/store/internal/shard"
)

// IncrBy adds delta to the integer that a key holds, and returns the sum. A
// missing key counts as 0 and gets the deadline ifNew; a key that exists keeps
// its own. It fails with [ErrNotInteger], [ErrOverflow] or [ErrWrongType].
//
// Redis: INCR, INCRBY, DECR, DECRBY.
func (o *ops) IncrBy(key string, delta int64, ifNew expiry.When) (int64, error) {
	return o.addInt(shard.Entry{Key: key}, delta, ifNew)
}

// IncrByFloat is IncrBy for any number. It adds with Redis's 64-bit mantissa
// and stores at most 17 decimals, so 0.1 and 0.2 make 0.3. It fails with
// [ErrNotFloat], [ErrOverflow] or [ErrWrongType].
//
// Redis: INCRBYFLOAT.
func (o *ops) IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error) {
	return o.addFloat(shard.Entry{Key: key}, delta, ifNew)
}

// HIncrBy is IncrBy for a field. With ifNew it makes a fixed-window counter in
// one call. A string gives [ErrWrongType].
//
// Redis: HINCRBY, followed by HEXPIRE if the field is new.
func (o *ops) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	return o.addInt(shard.Entry{Key: key, Field: field, IsField: true}, delta, ifNew)
}

// HIncrByFloat is IncrByFloat for a field. A string gives [ErrWrongType].
//
// Redis: HINCRBYFLOAT.
func (o *ops) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	if math.IsInf(delta, 0) { // here, unlike for a key, Redis looks at nothing else
		return 0, ErrOverflow
	}
	return o.addFloat(shard.Entry{Key: key, Field: field, IsField: true}, delta, ifNew)
}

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
	value, added, outcome, err := o.caller.AddInt(opts.counter(key, when), delta, bounds)
	if outcome == number.Overflowed {
		err = ErrOverflow
	}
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
	valueText, addedText, err := o.caller.AddFloatWithin(opts.counter(key, when), step, bounds)
	if err != nil {
		return 0, 0, err
	}
	return number.ReadBack(valueText), number.ReadBack(addedText), nil
}

var (
	errBounds = fmt.Errorf("%w: no value is from Min to Max", ErrInvalidArgument)
	errNaN    = fmt.Errorf("%w: the increment is NaN", ErrNotFloat)
)

func (opts IncrOptions[N]) counter(key string, when expiry.When) *engine.Counter {
	counter := &engine.Counter{Entry: shard.Entry{Key: key}, When: when}
	if opts.KeepDeadline {
		counter.Keeps = engine.KeepsIfExpiring
	}
	return counter
}

func (o *ops) addInt(entry shard.Entry, delta int64, ifNew expiry.When) (int64, error) {
	sum, _, outcome, err := o.caller.AddInt(&engine.Counter{Entry: entry, When: ifNew, Keeps: engine.KeepsIfExists}, delta, number.AnyInt())
	if err == nil && outcome != number.Applied {
		return 0, ErrOverflow
	}
	return sum, err
}

func (o *ops) addFloat(entry shard.Entry, delta float64, ifNew expiry.When) (float64, error) {
	step, valid := number.FromFloat64(delta)
	sum, err := o.caller.AddFloat(&engine.Counter{Entry: entry, When: ifNew, Keeps: engine.KeepsIfExists}, step, valid)
	if sum == "" {
		return 0, err
	}
	return number.ReadBack(sum), err
}
