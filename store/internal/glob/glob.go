// Package glob matches the patterns of KEYS and SCAN.
package glob

import "strings"

// Match reports whether pattern matches all of s, byte by byte. A star is any
// run of bytes, ? is one byte, [abc], [^abc] and [a-c] are classes, and a
// backslash quotes the next byte. Every pattern is valid.
//
// It takes at most len(pattern) * len(s) steps, and allocates nothing.
func Match(pattern, s string) bool {
	if s == "" {
		// Redis lets only a lone star match the empty name.
		return pattern == "" || pattern == "*"
	}
	// Only the latest star is ever retried: whatever an earlier one could take
	// in addition, the latest can take instead.
	var afterStar, resume string
	for s != "" {
		if strings.HasPrefix(pattern, "*") {
			pattern = strings.TrimLeft(pattern, "*")
			if pattern == "" {
				return true
			}
			afterStar, resume = pattern, s
		}
		if rest, ok := matchByte(pattern, s[0]); ok {
			pattern, s = rest, s[1:]
			continue
		}
		if afterStar == "" {
			return false
		}
		resume = resume[1:]
		pattern, s = afterStar, resume
	}
	return strings.TrimLeft(pattern, "*") == ""
}

// matchByte matches c against the first element of pattern, which is no star.
func matchByte(pattern string, c byte) (rest string, ok bool) {
	switch {
	case pattern == "":
		return "", false
	case pattern[0] == '?':
		return pattern[1:], true
	case pattern[0] == '[':
		return matchClass(pattern[1:], c)
	case pattern[0] == '\\' && len(pattern) > 1:
		return pattern[2:], pattern[1] == c
	default:
		return pattern[1:], pattern[0] == c
	}
}

// matchClass matches c against what follows an opening bracket. The end of the
// pattern closes a class too.
func matchClass(class string, c byte) (rest string, ok bool) {
	class, negated := strings.CutPrefix(class, "^")
	for class != "" && class[0] != ']' {
		switch {
		case class[0] == '\\' && len(class) > 1:
			ok = ok || class[1] == c
			class = class[2:]
		case len(class) > 2 && class[1] == '-':
			// Redis orders the bytes of a range as signed.
			from, to := int8(class[0]), int8(class[2])
			ok = ok || min(from, to) <= int8(c) && int8(c) <= max(from, to)
			class = class[3:]
		default:
			ok = ok || class[0] == c
			class = class[1:]
		}
	}
	return strings.TrimPrefix(class, "]"), ok != negated
}
