package snapshot

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

var errClosed = errors.New("snapshot writer is closed")

// Writer encodes a snapshot. It does its own buffering. Its first error is
// final, and leaves output that no Reader accepts.
type Writer struct {
	out   blockWriter
	rules grammar
}

// NewWriter returns a Writer on w.
func NewWriter(w io.Writer) *Writer {
	return &Writer{out: newBlockWriter(w)}
}

// Write adds a record, and keeps no reference to it. It refuses a record that a
// Reader would refuse.
func (w *Writer) Write(r Record) error {
	w.refuse(w.rules.accept(&r))
	w.refuse(w.rules.checkLength(uint64(max(len(r.Name), len(r.Value)))))
	if r.Kind == Hash && r.Value != "" {
		w.refuse(errors.New("a hash with a value"))
	}
	if r.Kind == Expiries {
		w.out.version = expiriesVersion
	}

	var scratch [1 + 2*binary.MaxVarintLen64]byte
	head := append(scratch[:0], byte(r.Kind))
	if r.HasDeadline {
		head[0] |= deadlineFlag
		head = binary.AppendVarint(head, r.Deadline)
	}
	put(&w.out, binary.AppendUvarint(head, uint64(len(r.Name))))
	put(&w.out, r.Name)
	if r.Kind != Hash {
		put(&w.out, binary.AppendUvarint(scratch[:0], uint64(len(r.Value))))
		put(&w.out, r.Value)
	}
	return w.out.err
}

// Close ends the snapshot, which is incomplete until then. It does not close
// the underlying writer.
func (w *Writer) Close() error {
	w.refuse(w.rules.endKey())
	w.out.end()
	if w.out.err != nil {
		return w.out.err
	}
	w.out.err = errClosed
	return nil
}

func (w *Writer) refuse(err error) {
	if err != nil && w.out.err == nil {
		w.out.err = fmt.Errorf("a snapshot cannot hold %w", err)
	}
}
