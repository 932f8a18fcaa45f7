package resp

import (
	"bufio"
	"io"
	"strconv"
	"strings"
)

// Type is the byte that starts a value.
type Type byte

// The types of RESP2.
const (
	Status  Type = '+'
	Error   Type = '-'
	Integer Type = ':'
	Bulk    Type = '$'
	Array   Type = '*'
)

// The types that RESP3 adds.
const (
	Null      Type = '_'
	Double    Type = ','
	Boolean   Type = '#'
	BigNumber Type = '('
	Verbatim  Type = '='
	Map       Type = '%'
	Set       Type = '~'
	Push      Type = '>'
)

// Writer writes values through a buffer of fixed size. After an error it
// writes nothing more, and Flush returns that error.
type Writer struct {
	out    *bufio.Writer
	digits [maxHeaderBytes]byte
}

// NewWriter returns a Writer to w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{out: bufio.NewWriterSize(w, BufferBytes)}
}

// Number writes an Integer, or the length that starts an aggregate. RESP2's
// nulls are a Bulk and an Array of -1.
func (w *Writer) Number(t Type, n int64) {
	line := strconv.AppendInt(append(w.digits[:0], byte(t)), n, 10)
	_, _ = w.out.Write(append(line, '\r', '\n'))
}

var oneLine = strings.NewReplacer("\r", " ", "\n", " ").Replace

// Line writes a Status, Error, Double or Null. Line breaks become spaces, so
// that no text can pass for a second value.
func (w *Writer) Line(t Type, text string) {
	_ = w.out.WriteByte(byte(t))
	w.endLine(oneLine(text))
}

const largeBytes = 4 * BufferBytes

// Blob writes a Bulk or Verbatim of any bytes. An output that is an
// [io.StringWriter] is handed a large text as it is.
func (w *Writer) Blob(t Type, text string) {
	w.Number(t, int64(len(text)))
	if len(text) >= largeBytes {
		_ = w.out.Flush() // an empty buffer passes the whole text on
	}
	w.endLine(text)
}

func (w *Writer) endLine(text string) {
	_, _ = w.out.WriteString(text)
	_, _ = w.out.WriteString("\r\n")
}

// Err returns the first error of the output.
func (w *Writer) Err() error {
	_, err := w.out.Write(nil)
	return err
}

// Buffered returns how many bytes await a Flush.
func (w *Writer) Buffered() int { return w.out.Buffered() }

// Flush writes out the buffer.
func (w *Writer) Flush() error { return w.out.Flush() }
