package lua

import (
	"errors"
	"math"
	"strconv"
	"strings"

	vm "github.com/yuin/gopher-lua"
)

// blanks are the bytes that C calls space.
const blanks = " \t\n\v\f\r"

// negativeNaN is what 0/0 gives on amd64. C prints the sign.
var negativeNaN = math.Copysign(math.NaN(), -1)

// asText converts as Lua does where it needs a string.
func asText(v vm.LValue) (text string, ok bool) {
	switch v := v.(type) {
	case vm.LString:
		return string(v), true
	case vm.LNumber:
		return formatNumber(float64(v)), true
	}
	return "", false
}

// asNumber converts as Lua does where it needs a number.
func asNumber(v vm.LValue) (n float64, ok bool) {
	switch v := v.(type) {
	case vm.LNumber:
		return float64(v), true
	case vm.LString:
		return parseNumber(string(v))
	}
	return 0, false
}

// parseNumber reads what C's strtod does, between blanks.
func parseNumber(text string) (n float64, ok bool) {
	text = strings.Trim(beforeZero(text), blanks)
	switch unsigned := strings.TrimLeft(text, "+-"); {
	case strings.Contains(text, "_"):
		return 0, false
	case strings.EqualFold(text, "-nan"):
		return negativeNaN, true
	case len(unsigned) > 2 && strings.EqualFold(unsigned[:2], "0x") && !strings.ContainsAny(text, "pP"):
		text += "p0" // Go insists on the exponent
	}
	n, err := strconv.ParseFloat(text, 64)
	return n, err == nil || errors.Is(err, strconv.ErrRange)
}

// beforeZero returns as much of text as a function of C would see.
func beforeZero(text string) string {
	text, _, _ = strings.Cut(text, "\x00")
	return text
}

// toInt64 converts as C does on amd64, and so alike on every processor.
func toInt64(n float64) int64 {
	if math.Abs(n) < 1<<63 {
		return int64(n)
	}
	return math.MinInt64
}

// luaDigits is how many significant digits Lua prints.
const luaDigits = 14

// formatNumber is tostring.
func formatNumber(n float64) string {
	if whole := toInt64(n); float64(whole) == n && whole != 0 && math.Abs(n) < 1e14 {
		return strconv.FormatInt(whole, 10)
	}
	if !isFinite(n) {
		return formatSpecial(n)
	}
	return strconv.FormatFloat(n, 'g', luaDigits, 64)
}

func isFinite(n float64) bool { return !math.IsInf(n, 0) && !math.IsNaN(n) }

// formatSpecial prints an infinity or NaN as C does.
func formatSpecial(n float64) string {
	text := "inf"
	if math.IsNaN(n) {
		text = "nan"
	}
	if math.Signbit(n) {
		return "-" + text
	}
	return text
}

// formatExactly prints a number as Redis hands it to a command: with all the
// digits that tell it from its neighbours, and an exponent only to save many zeros.
func formatExactly(n float64) string {
	if !isFinite(n) {
		return formatSpecial(n)
	}
	if whole := toInt64(n); float64(whole) == n && math.Abs(n) <= 1<<62 {
		return strconv.FormatInt(whole, 10)
	}
	mantissa, power, _ := strings.Cut(strconv.FormatFloat(n, 'e', -1, 64), "e")
	exponent, _ := strconv.Atoi(power)
	digits := len(strings.TrimPrefix(mantissa, "-")) - strings.Count(mantissa, ".")
	decimals := digits - 1 - exponent // zeros before the point, if negative
	if decimals > -8 && decimals < 7 || decimals > 0 && exponent > -4 && exponent < 4 {
		return strconv.FormatFloat(n, 'f', -1, 64)
	}
	return mantissa + "e" + power[:1] + strings.TrimLeft(power[1:], "0")
}
