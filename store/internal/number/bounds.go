package number

import "math"

// Outcome is what became of an increment that has bounds.
type Outcome uint8

// The outcomes.
const (
	Applied    Outcome = iota // the sum, or the bound at which it stopped, is the new value
	Rejected                  // the sum is out of bounds, so the value stays
	Overflowed                // the step to the bound is itself out of range
)

// Bounds limits a sum, inclusively.
type Bounds[N int64 | Float] struct {
	Low, High N
	Saturate  bool // stop at a bound rather than reject the increment
}

// AnyInt returns the bounds of int64.
func AnyInt() Bounds[int64] { return Bounds[int64]{Low: math.MinInt64, High: math.MaxInt64} }

// AnyFloat returns the bounds of the finite floats.
func AnyFloat() Bounds[Float] { return Bounds[Float]{Low: largest.Neg(), High: largest} }

var largest, _ = ParseFloat("0x1.fffffffffffffffep16383")

// IntBounds returns the bounds from low to high, where nil is that of [AnyInt],
// and reports whether any value is within them.
func IntBounds(low, high *int64, saturate bool) (Bounds[int64], bool) {
	b := AnyInt()
	b.Saturate = saturate
	if low != nil {
		b.Low = *low
	}
	if high != nil {
		b.High = *high
	}
	return b, b.Low <= b.High
}

// FloatBounds is IntBounds for floats. No value is within a bound of NaN.
func FloatBounds(low, high *float64, saturate bool) (Bounds[Float], bool) {
	b, lowOK, highOK := AnyFloat(), true, true
	b.Saturate = saturate
	if low != nil {
		b.Low, lowOK = FromFloat64(*low)
	}
	if high != nil {
		b.High, highOK = FromFloat64(*high)
	}
	return b, lowOK && highOK && b.Low.Cmp(b.High) <= 0
}

// AddInt returns the value after old is incremented within b, and the step to it.
func AddInt(old, delta int64, b Bounds[int64]) (value, added int64, outcome Outcome) {
	sum := old + delta
	wrapped := sum < old != (delta < 0)
	switch {
	case !wrapped && b.Low <= sum && sum <= b.High:
		return sum, delta, Applied
	case !b.Saturate:
		return old, 0, Rejected
	case wrapped && delta > 0, !wrapped && sum > b.High:
		value = b.High
	default:
		value = b.Low
	}
	if added = value - old; added < 0 != (value < old) {
		return old, 0, Overflowed
	}
	return value, added, Applied
}

// AddFloat is AddInt for floats, of which old and delta must be finite.
func AddFloat(old, delta Float, b Bounds[Float]) (value, added Float, outcome Outcome) {
	value, finite := old.Add(delta)
	switch {
	case finite && b.Low.Cmp(value) <= 0 && value.Cmp(b.High) <= 0:
	case !b.Saturate:
		return old, Float{}, Rejected
	case value.Cmp(b.High) >= 0:
		value = b.High
	default:
		value = b.Low
	}
	if added, finite = value.Add(old.Neg()); !finite {
		return old, Float{}, Overflowed
	}
	return value, added, Applied
}
