package snapshot

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"strings"
)

// A snapshot is a header, blocks with a payload, and one block without.
// Numbers are big-endian.
//
//	header  | "WILTSNAP" | version (4) | checksum (4) |
//	block   | length (4) | payload     | checksum (4) |
//
// Each checksum is the CRC-32C of all that precedes it in the file, so a block
// is valid only in its own place. Earlier checksums are left out of the sum: a
// CRC that takes in its own value can forget what came before.
const (
	magic      = "WILTSNAP"
	maxPayload = 64 << 10
	wordSize   = 4
)

// A snapshot has the oldest version that can hold it, so that earlier releases read most.
const (
	plainVersion    = 1
	expiriesVersion = 2
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// blockWriter cuts a stream of bytes into blocks. After an error it writes no more.
type blockWriter struct {
	dst     io.Writer
	block   []byte // room for the length, then the payload so far
	sum     uint32
	version uint32
	begun   bool
	err     error
}

func newBlockWriter(dst io.Writer) blockWriter {
	return blockWriter{dst: dst, version: plainVersion, block: make([]byte, wordSize, wordSize+maxPayload+wordSize)}
}

func put[S string | []byte](w *blockWriter, s S) {
	for w.err == nil {
		room := wordSize + maxPayload - len(w.block)
		if len(s) <= room {
			w.block = append(w.block, s...)
			return
		}
		w.block = append(w.block, s[:room]...)
		s = s[room:]
		w.flush()
	}
}

func (w *blockWriter) flush() {
	if !w.begun {
		w.begun = true
		w.emit(binary.BigEndian.AppendUint32([]byte(magic), w.version))
	}
	binary.BigEndian.PutUint32(w.block, uint32(len(w.block)-wordSize))
	w.emit(w.block)
	w.block = w.block[:wordSize]
}

// emit writes b and the checksum that follows it.
func (w *blockWriter) emit(b []byte) {
	if w.err == nil {
		w.sum = crc32.Update(w.sum, castagnoli, b)
		_, w.err = w.dst.Write(binary.BigEndian.AppendUint32(b, w.sum))
	}
}

// end writes what is pending, then the empty block.
func (w *blockWriter) end() {
	if len(w.block) > wordSize {
		w.flush()
	}
	w.flush()
}

// blockReader hands out the payloads of verified blocks.
type blockReader struct {
	src     io.Reader
	buf     []byte
	sum     uint32
	version uint32
	offset  int64 // bytes read from src
}

func newBlockReader(src io.Reader) blockReader {
	return blockReader{src: src, buf: make([]byte, wordSize+maxPayload+wordSize)}
}

// next returns a payload, never an empty one, or io.EOF after a sound end.
func (r *blockReader) next() (string, error) {
	if r.offset == 0 {
		if err := r.header(); err != nil {
			return "", err
		}
	}
	start := r.offset
	if err := r.fill(r.buf[:wordSize]); err != nil {
		return "", err
	}
	length := binary.BigEndian.Uint32(r.buf)
	if length > maxPayload {
		return "", bad("the block at byte %d is damaged", start)
	}
	block := r.buf[:wordSize+length+wordSize]
	if err := r.fill(block[wordSize:]); err != nil {
		return "", err
	}
	if !r.verify(block) {
		return "", bad("the block at byte %d is damaged", start)
	}
	if length == 0 {
		return "", r.end()
	}
	return string(block[wordSize : wordSize+length]), nil
}

func (r *blockReader) header() error {
	header := r.buf[:len(magic)+2*wordSize]
	err := r.fill(header)
	if got := header[:min(int(r.offset), len(magic))]; !strings.HasPrefix(magic, string(got)) {
		return bad("not a wilt snapshot")
	}
	if err != nil {
		return err
	}
	if !r.verify(header) {
		return bad("the header is damaged")
	}
	switch r.version = binary.BigEndian.Uint32(header[len(magic):]); {
	case r.version > expiriesVersion:
		return bad("format version %d needs a newer release of wilt; this one reads up to version %d", r.version, expiriesVersion)
	case r.version < plainVersion:
		return bad("there is no format version %d", r.version)
	}
	return nil
}

// fill reads all of b. It is not io.ReadFull, which would confuse the end of
// the input with a source that itself fails with io.ErrUnexpectedEOF.
func (r *blockReader) fill(b []byte) error {
	for len(b) > 0 {
		n, err := r.src.Read(b)
		r.offset += int64(n)
		b = b[n:]
		switch {
		case err == io.EOF && len(b) > 0:
			return bad("cut short after %d bytes", r.offset)
		case err != nil && err != io.EOF:
			return err
		}
	}
	return nil
}

// verify checks the checksum that ends b.
func (r *blockReader) verify(b []byte) bool {
	body := len(b) - wordSize
	r.sum = crc32.Update(r.sum, castagnoli, b[:body])
	return r.sum == binary.BigEndian.Uint32(b[body:])
}

// end returns io.EOF if the input is used up.
func (r *blockReader) end() error {
	size := r.offset
	switch err := r.fill(r.buf[:1]); {
	case r.offset > size:
		return bad("data follows the end at byte %d", size)
	case errors.Is(err, ErrBad):
		return io.EOF
	default:
		return err
	}
}
