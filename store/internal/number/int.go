// Package number reads, adds and prints numbers as Redis does.
package number

import "strconv"

// ParseInt reads the one way to write an int64 in decimal: no plus sign, no
// leading zero, no space and no "-0".
func ParseInt(s string) (int64, bool) {
	if s == "0" {
		return 0, true
	}
	digits := s
	if s != "" && s[0] == '-' {
		digits = s[1:]
	}
	if digits == "" || len(digits) > len("9223372036854775808") || digits[0] < '1' || digits[0] > '9' {
		return 0, false
	}
	n, err := strconv.ParseInt(s, 10, 64)
	if err != nil {
		return 0, false
	}
	return n, true
}
