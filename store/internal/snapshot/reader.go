package snapshot

import (
	"encoding/binary"
	"errors"
	"io"
	"strings"
)

// Reader decodes a snapshot. It does its own buffering.
type Reader struct {
	in     blockReader
	unread string // the rest of the current block
	rules  grammar
	err    error // final; once it is set, what the decoding methods return is void
}

// NewReader returns a Reader on r.
func NewReader(r io.Reader) *Reader {
	return &Reader{in: newBlockReader(r)}
}

// Next returns the next record, all of whose bytes have been verified. It
// returns io.EOF only after the snapshot's own end and the end of the input;
// until then a later part may still prove damaged. Damage wraps [ErrBad], the
// input's errors pass through, and any error is repeated by later calls.
//
// The record's strings never change, but share memory with up to 64 KiB of
// their neighbours: copy those that are to be kept. Next does not look for a
// name that occurs twice.
func (r *Reader) Next() (Record, error) {
	if !r.more() {
		if r.err == io.EOF { //nolint:errorlint // A wrapped EOF is the input's failure.
			if err := r.rules.endKey(); err != nil {
				r.err = bad("%v", err)
			}
		}
		return Record{}, r.err
	}

	tag := r.byte()
	rec := Record{Kind: Kind(tag &^ deadlineFlag), HasDeadline: tag&deadlineFlag != 0}
	if rec.HasDeadline {
		zigzag := r.uvarint()
		rec.Deadline = int64(zigzag>>1) ^ -int64(zigzag&1)
	}
	r.refuse(r.rules.accept(&rec))
	if rec.Kind == Expiries && r.in.version < expiriesVersion {
		r.refuse(errors.New("expiries in version 1"))
	}
	rec.Name = r.string()
	if rec.Kind != Hash {
		rec.Value = r.string()
	}

	if r.err == io.EOF { //nolint:errorlint // As above.
		r.err = bad("the last record is incomplete")
	}
	if r.err != nil {
		return Record{}, r.err
	}
	return rec, nil
}

// more reports whether a byte is ready, reading a block if need be.
func (r *Reader) more() bool {
	if r.unread == "" && r.err == nil {
		r.unread, r.err = r.in.next()
	}
	return r.err == nil
}

func (r *Reader) refuse(err error) {
	if err != nil && r.err == nil {
		r.err = bad("%v", err)
	}
}

// take returns up to n bytes of the current block.
func (r *Reader) take(n int) string {
	s := r.unread[:min(n, len(r.unread))]
	r.unread = r.unread[len(s):]
	return s
}

func (r *Reader) byte() byte {
	if r.unread == "" && !r.more() {
		return 0
	}
	return r.take(1)[0]
}

func (r *Reader) uvarint() uint64 {
	if n, size := binary.Uvarint([]byte(r.unread[:min(len(r.unread), binary.MaxVarintLen64)])); size > 0 {
		r.unread = r.unread[size:]
		return n
	}
	var n uint64 // It goes on in the next block, or is too large.
	for i := 0; r.err == nil; i++ {
		b := r.byte()
		if i == binary.MaxVarintLen64-1 && b > 1 {
			r.err = bad("a number past 64 bits")
		}
		n |= uint64(b&0x7f) << (7 * i)
		if b < 0x80 {
			return n
		}
	}
	return 0
}

func (r *Reader) string() string {
	length := r.uvarint()
	r.refuse(r.rules.checkLength(length))
	if r.err != nil {
		return ""
	}
	missing := int(length)
	if missing <= len(r.unread) {
		return r.take(missing)
	}
	// The length is only a claim, so room is made once the bytes have arrived.
	var parts []string
	for missing > 0 {
		if !r.more() {
			return ""
		}
		part := r.take(missing)
		parts = append(parts, part)
		missing -= len(part)
	}
	return strings.Join(parts, "")
}
