// Package resp is the Redis wire format: it reads commands, and writes replies.
package resp

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
)

// BufferBytes is the size of the buffer of a Reader, and of a Writer.
const BufferBytes = 16 << 10

const (
	// maxHeaderBytes holds a type byte, any int64 and a line end.
	maxHeaderBytes = 32
	// Between commands, a Reader keeps no more scratch space than this.
	keptBytes = 64 << 10
	keptArgs  = 1 << 10
)

// ProtocolError reports input that is malformed or past a limit. Nothing after
// it can be trusted to start a command.
type ProtocolError string

func (e ProtocolError) Error() string { return "Protocol error: " + string(e) }

const (
	errArgCount     = ProtocolError("invalid multibulk length")
	errBulkLength   = ProtocolError("invalid bulk length")
	errBulkEnd      = ProtocolError("bulk string is not followed by CRLF")
	errCommandSize  = ProtocolError("too big request")
	errInlineSize   = ProtocolError("too big inline request")
	errInlineQuotes = ProtocolError("unbalanced quotes in request")
	errInlineBinary = ProtocolError("zero byte in inline request")
	errHTTP         = ProtocolError("this port speaks the Redis protocol, not HTTP")
)

// Limits bound one command. Each is inclusive.
type Limits struct {
	Args         int // arguments, the name included
	BulkBytes    int // one argument
	CommandBytes int // all arguments together
	InlineBytes  int // an inline command, without its line end
}

// Reader reads commands. Its memory grows with the bytes that have arrived,
// never with the lengths that they announce.
type Reader struct {
	in    *bufio.Reader
	split func(line string) ([]string, error)

	text []byte // the arguments so far, end to end
	ends []int  // where each of them ends in text
	args []string
}

// NewReader returns a Reader that cuts inline commands into arguments with
// split. It reads from r only when it has no whole command left.
func NewReader(r io.Reader, split func(line string) ([]string, error)) *Reader {
	return &Reader{in: bufio.NewReaderSize(r, BufferBytes), split: split}
}

// Next returns the next command that is not empty. The slice is valid until
// the next call; its strings stay valid, and share one allocation. The error is
// a [ProtocolError] or that of the input, also in the middle of a command.
func (r *Reader) Next(limits Limits) (args []string, err error) {
	for len(args) == 0 && err == nil {
		r.release()
		var first []byte
		if first, err = r.in.Peek(1); err != nil {
			break
		}
		if first[0] == '*' {
			args, err = r.array(limits)
		} else {
			args, err = r.inline(limits)
		}
	}
	return args, err
}

// Buffered returns how many bytes have arrived beyond the last command.
func (r *Reader) Buffered() int { return r.in.Buffered() }

// release keeps an idle connection from holding on to its largest command.
func (r *Reader) release() {
	clear(r.args)
	r.text, r.ends, r.args = r.text[:0], r.ends[:0], r.args[:0]
	if cap(r.text) > keptBytes {
		r.text = nil
	}
	if cap(r.ends) > keptArgs {
		r.ends, r.args = nil, nil
	}
}

func (r *Reader) array(limits Limits) ([]string, error) {
	if args := r.whole(limits); args != nil {
		return args, nil
	}
	count, err := r.header('*', errArgCount)
	if err != nil {
		return nil, err
	}
	if count > limits.Args {
		return nil, errArgCount
	}
	for range count {
		if err := r.bulk(limits); err != nil {
			return nil, err
		}
	}
	text, start := string(r.text), 0
	for _, end := range r.ends {
		r.args = append(r.args, text[start:end])
		start = end
	}
	return r.args, nil
}

// bulk adds one argument to text and ends.
func (r *Reader) bulk(limits Limits) error {
	size, err := r.header('$', errBulkLength)
	switch {
	case err != nil:
		return err
	case size < 0 || size > limits.BulkBytes:
		return errBulkLength
	case size > limits.CommandBytes-len(r.text):
		return errCommandSize
	}
	for size > BufferBytes-len("\r\n") {
		start := len(r.text)
		step := min(size, max(start, BufferBytes)) // at most doubles what has arrived
		r.text = slices.Grow(r.text, step)[:start+step]
		if _, err := io.ReadFull(r.in, r.text[start:]); err != nil {
			return err
		}
		size -= step
	}
	rest, err := r.in.Peek(size + len("\r\n"))
	if err != nil {
		return err
	}
	if string(rest[size:]) != "\r\n" {
		return errBulkEnd
	}
	r.text = append(r.text, rest[:size]...)
	r.ends = append(r.ends, len(r.text))
	_, err = r.in.Discard(len(rest))
	return err
}

// header reads a line such as "$12\r\n" and returns its number.
func (r *Reader) header(kind byte, invalid error) (int, error) {
	for want := 1; ; {
		seen, err := r.in.Peek(min(max(want, r.in.Buffered()), maxHeaderBytes))
		if err != nil {
			return 0, err
		}
		if seen[0] != kind {
			return 0, ProtocolError(fmt.Sprintf("expected '%c', got '%s'", kind, seen[:1]))
		}
		if end := bytes.IndexByte(seen, '\n'); end >= 0 {
			n, ok := parseLength(seen[1:end])
			if !ok {
				return 0, invalid
			}
			_, err = r.in.Discard(end + 1)
			return n, err
		}
		if want = len(seen) + 1; want > maxHeaderBytes {
			return 0, invalid
		}
	}
}

// parseLength parses a decimal int32 in its shortest form, followed by '\r'.
func parseLength(line []byte) (int, bool) {
	last := len(line) - 1
	if last < 1 || line[last] != '\r' {
		return 0, false
	}
	digits, sign := line[:last], int64(1)
	if digits[0] == '-' && last > 1 {
		digits, sign = digits[1:], -1
	}
	if digits[0] == '0' && last > 1 {
		return 0, false
	}
	var n int64
	for _, digit := range digits {
		n = n*10 + int64(digit-'0')
		if digit-'0' > 9 || n > math.MaxInt32 {
			return 0, false
		}
	}
	return int(sign * n), true
}

// httpLine matches the request line of any method, and the header that every
// request has. A web page can make a browser send one to a loopback port, with
// commands for a body.
var httpLine = regexp.MustCompile(`(?i)^\s*(?:\S+\s+\S.*\sHTTP/\d(?:\.\d)?\s*$|POST\s|Host:)`)

func (r *Reader) inline(limits Limits) ([]string, error) {
	line, err := r.line(limits.InlineBytes)
	switch {
	case err != nil:
		return nil, err
	case strings.Contains(line, "\x00"):
		return nil, errInlineBinary // such as a TLS handshake, which can carry chosen text too
	case httpLine.MatchString(line):
		return nil, errHTTP
	}
	args, err := r.split(strings.TrimPrefix(line, "\uFEFF"))
	switch {
	case err != nil:
		return nil, errInlineQuotes
	case len(args) > limits.Args:
		return nil, errArgCount
	}
	total := 0
	for _, arg := range args {
		if len(arg) > limits.BulkBytes {
			return nil, errBulkLength
		}
		total += len(arg)
	}
	if total > limits.CommandBytes {
		return nil, errCommandSize
	}
	return args, nil
}

// line reads up to LF or CRLF, and fails as soon as it has seen too much.
func (r *Reader) line(limit int) (string, error) {
	for {
		seen, err := r.in.Peek(max(1, r.in.Buffered()))
		if err != nil {
			return "", err
		}
		part, after, ended := bytes.Cut(seen, []byte("\n"))
		r.text = append(r.text, part...)
		if _, err := r.in.Discard(len(seen) - len(after)); err != nil {
			return "", err
		}
		line := bytes.TrimSuffix(r.text, []byte("\r"))
		if len(line) > limit {
			return "", errInlineSize
		}
		if ended {
			return string(line), nil
		}
	}
}
