package number

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

// The shape of the x87 extended format, in which Redis counts. Exponents are
// those of big.Float.MantExp.
const (
	mantissaBits = 64
	maxExponent  = 16384
	minExponent  = -16445 // anything smaller rounds to zero

	maxFloatText = 5119 // bytes
	decimals     = 17   // printed after the point

	// Past this written exponent, no text of maxFloatText digits is in range.
	maxWrittenExponent = 4*maxFloatText - minExponent
)

// Float is a binary number with a 64-bit mantissa, or an infinity. It is never
// NaN and never changes. The zero value is 0.
type Float struct{ v *big.Float }

// Each form captures the digits before the point, those after, and the
// exponent.
var (
	decimalForm = regexp.MustCompile(`^([0-9]*)(?:\.([0-9]*))?(?:e([+-]?[0-9]+))?$`)
	hexForm     = regexp.MustCompile(`^0x([0-9a-f]*)(?:\.([0-9a-f]*))?(?:p([+-]?[0-9]+))?$`)
)

// ParseFloat reads a decimal or hexadecimal number, "inf" or "infinity", and
// rounds it to nearest. It refuses NaN, spaces, and a number too large or too
// small for the format. Its time is bounded whatever the exponent.
func ParseFloat(s string) (Float, bool) {
	if s == "" || len(s) > maxFloatText {
		return Float{}, false
	}
	negative := s[0] == '-'
	if negative || s[0] == '+' {
		s = s[1:]
	}
	v, ok := parseMagnitude(s)
	if !ok {
		return Float{}, false
	}
	if negative {
		v.Neg(v)
	}
	return Float{v}, true
}

func parseMagnitude(s string) (*big.Float, bool) {
	if strings.ContainsFunc(s, func(r rune) bool { return r > 'z' }) {
		return nil, false // ToLower would turn İ into i
	}
	s = strings.ToLower(s)
	if s == "inf" || s == "infinity" {
		return newFloat().SetInf(false), true
	}
	form, base := decimalForm, 10
	if strings.HasPrefix(s, "0x") {
		form, base = hexForm, 16
	}
	parts := form.FindStringSubmatch(s)
	if parts == nil {
		return nil, false
	}
	whole, fraction := parts[1], parts[2]
	digits, ok := new(big.Int).SetString(whole+fraction, base)
	if !ok || digits.Sign() == 0 {
		return newFloat(), ok
	}
	// Atoi gives 0 for no exponent and saturates on a huge one.
	exponent, _ := strconv.Atoi(parts[3])
	if exponent > maxWrittenExponent || exponent < -maxWrittenExponent {
		return nil, false
	}
	v := newFloat()
	if base == 16 {
		v.SetMantExp(v.SetInt(digits), exponent-4*len(fraction))
	} else {
		scale(v, digits, exponent-len(fraction))
	}
	return v, v.MantExp(nil) <= maxExponent && v.Cmp(halfOfSmallest) > 0
}

var halfOfSmallest = new(big.Float).SetMantExp(big.NewFloat(0.5), minExponent)

// scale sets v to digits * 10^exponent, with a single rounding.
func scale(v *big.Float, digits *big.Int, exponent int) {
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(exponent, -exponent))), nil)
	x, y := new(big.Float).SetInt(digits), new(big.Float).SetInt(power)
	if exponent < 0 {
		v.Quo(x, y)
	} else {
		v.Mul(x, y)
	}
}

// FromFloat64 reads the shortest decimal that names f, as Redis would when a
// client sends f. It refuses NaN.
func FromFloat64(f float64) (Float, bool) {
	return ParseFloat(strconv.FormatFloat(f, 'g', -1, 64))
}

// ReadBack returns what a caller would read from a stored number. Past float64
// that is an infinity.
func ReadBack(text string) float64 {
	rounded, _ := strconv.ParseFloat(text, 64)
	return rounded
}

func newFloat() *big.Float { return new(big.Float).SetPrec(mantissaBits) }

func (f Float) big() *big.Float {
	if f.v == nil {
		return newFloat()
	}
	return f.v
}

// Add returns f + g. A sum that is not finite is an infinity of the right
// sign, or has no meaning if f and g are opposite infinities.
func (f Float) Add(g Float) (sum Float, finite bool) {
	if f.IsInf() {
		return f, false
	}
	v := newFloat().Add(f.big(), g.big())
	if v.MantExp(nil) > maxExponent {
		v.SetInf(v.Signbit())
	}
	return Float{v}, !v.IsInf()
}

// Neg returns -f.
func (f Float) Neg() Float { return Float{newFloat().Neg(f.big())} }

// Cmp returns -1, 0 or 1 as f is less than, equal to or greater than g.
func (f Float) Cmp(g Float) int { return f.big().Cmp(g.big()) }

// IsInf reports whether f is an infinity.
func (f Float) IsInf() bool { return f.v != nil && f.v.IsInf() }

// String returns f as INCRBYFLOAT stores it: no exponent, at most 17 decimals
// and no trailing zero.
func (f Float) String() string {
	v := f.big()
	if v.MantExp(nil) < -mantissaBits {
		return "0" // without working out thousands of decimals first
	}
	text := strings.TrimSuffix(strings.TrimRight(v.Text('f', decimals), "0"), ".")
	if text == "-0" {
		return "0"
	}
	return text
}
