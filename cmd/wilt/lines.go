package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/wilt/wilt/store/command"
)

func isComment(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), "#") }

// split returns the arguments on a line, which are none for a comment.
func split(line string) ([]string, error) {
	if isComment(line) {
		return nil, nil
	}
	return command.Split(line)
}

// openQuote returns the quote that is open at the end of line, given the one that
// was open at its start. Zero is none. Unlike split, it reads on after a mistake.
func openQuote(quote byte, line string) byte {
	if quote == 0 && isComment(line) {
		return 0
	}
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0:
		case c == quote:
			quote = 0
		case c == '\\' && (quote == '"' || strings.HasPrefix(line[i+1:], "'")):
			i++
		}
	}
	return quote
}

// decodeText obeys a byte-order mark. Without one, every byte stays as it is.
func decodeText(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// lineReader cuts text into lines that end in LF, CRLF or CR. A bufio.Scanner
// would search a long line from its start after every read.
type lineReader struct {
	in      *bufio.Reader
	limit   int
	line    []byte
	afterCR bool
}

func newLineReader(r io.Reader, limit int) *lineReader {
	return &lineReader{in: bufio.NewReader(decodeText(r)), limit: limit}
}

// next returns a line without its end. A line that an error cuts short is not
// returned, as half a command may be another command.
func (r *lineReader) next() (string, error) {
	for r.line = r.line[:0]; ; {
		c, err := r.in.ReadByte()
		secondOfCRLF := r.afterCR && c == '\n'
		r.afterCR = c == '\r'
		switch {
		case secondOfCRLF:
		case c == '\r', c == '\n', errors.Is(err, io.EOF) && len(r.line) > 0:
			// Joining files leaves their byte-order marks at the start of lines.
			return strings.TrimPrefix(string(r.line), "\ufeff"), nil
		case err != nil:
			return "", err
		case len(r.line) == r.limit:
			return "", fmt.Errorf("longer than %d bytes", r.limit)
		default:
			r.line = append(r.line, c)
		}
	}
}
