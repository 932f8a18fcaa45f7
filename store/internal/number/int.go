// Package number reads, adds and prints numbers as Redis does.
package number

import "math"

// ParseInt reads the one way to write an int64 in decimal: no plus sign, no
// leading zero, no space and no "-0".
func ParseInt(s string) (int64, bool) {
	digits, limit := s, uint64(math.MaxInt64)
	if s != "" && s[0] == '-' {
		digits, limit = s[1:], limit+1
	}
	if digits == "" || len(digits) > len("9223372036854775808") || digits[0] == '0' {
		return 0, s == "0"
	}
	var n uint64 // which 19 digits cannot overflow
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = 10*n + uint64(digit)
	}
	switch {
	case n > limit:
		return 0, false
	case len(digits) < len(s):
		return -int64(n), true
	}
	return int64(n), true
}
