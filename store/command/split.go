package command

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

var errUnclosedQuote = errors.New("unclosed quote")

const (
	blanks   = " \t\r\n\v\f"
	wordEnds = " \t\r\n\"'"
)

// Split cuts a line into arguments as redis-cli does. Blanks separate them.
// Double quotes understand \n, \r, \t, \b, \a and \xFF, and any other byte
// after a backslash stands for itself; single quotes understand only \'. It
// fails if a quote is not closed, or is followed by something but a blank.
func Split(line string) ([]string, error) {
	var args []string
	for {
		line = strings.TrimLeft(line, blanks)
		if line == "" {
			return args, nil
		}
		end := strings.IndexAny(line, wordEnds)
		if end < 0 {
			return append(args, line), nil
		}
		arg, rest := line[:end], line[end:]
		if rest[0] == '"' || rest[0] == '\'' {
			quoted, after, err := unquote(rest)
			if err != nil {
				return nil, err
			}
			arg, rest = arg+quoted, after
		}
		args, line = append(args, arg), rest
	}
}

// unquote reads the quoted text with which s starts.
func unquote(s string) (text, rest string, err error) {
	quote := s[0]
	var out []byte
	for s = s[1:]; s != ""; {
		if s[0] == quote {
			if len(s) > 1 && strings.IndexByte(blanks, s[1]) < 0 {
				// In escapes, or a no-break space would look like a space.
				return "", "", fmt.Errorf("closing quote must be followed by a space, not %+.1q", s[1:])
			}
			return string(out), s[1:], nil
		}
		c, width := unescape(s, quote)
		out, s = append(out, c), s[width:]
	}
	return "", "", errUnclosedQuote
}

// unescape returns the byte that the first width bytes of s stand for.
func unescape(s string, quote byte) (c byte, width int) {
	if s[0] != '\\' || len(s) == 1 || quote == '\'' && s[1] != quote {
		return s[0], 1
	}
	if s[1] == 'x' && len(s) >= 4 {
		if n, err := strconv.ParseUint(s[2:4], 16, 8); err == nil {
			return byte(n), 4
		}
	}
	if i := strings.IndexByte("nrtba", s[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return s[1], 2
}
