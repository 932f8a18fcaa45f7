package main

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine leaves room for the largest value, and refuses an endless line.
const maxLine = 1 << 30

// script runs the commands on standard input, and goes on after one fails.
func (sh *shell) script(std console) error {
	lines := newLineReader(flushingReader{std.in, sh.out}, maxLine)
	var err error
	for number, more := 1, true; more; number++ {
		line, readErr := lines.next()
		if readErr != nil {
			if !errors.Is(readErr, io.EOF) {
				err = fmt.Errorf("line %d: %w", number, readErr)
			}
			break
		}
		args, splitErr := split(line)
		if splitErr != nil {
			sh.failed = true
			fmt.Fprintln(sh.out, invalidArguments)
			sh.out.Flush()
			std.logf("line %d: %v", number, splitErr)
		}
		more = sh.execute(args)
	}

	switch err = errors.Join(err, sh.out.Flush()); {
	case err != nil:
		return err
	case sh.session.InTransaction():
		return errors.New("the script ends inside MULTI, so the queued commands did not run")
	case sh.failed:
		return errReported
	}
	return nil
}

// flushingReader sends pending replies before it waits for input, so that a
// program can converse with wilt over pipes while a file's replies go in bulk.
type flushingReader struct {
	in  io.Reader
	out *bufio.Writer
}

func (r flushingReader) Read(p []byte) (int, error) {
	r.out.Flush() // The last flush reports the error.
	return r.in.Read(p)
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
