package page

import (
	"encoding/binary"

	"github.com/wilt/wilt/store/internal/deadline"
)

// record is the bytes of a page from the start of one field on:
//
//	+----------+-------------+--------------+------+-------+
//	| deadline | name length | value length | name | value |
//	|    6     |      1      |      1       |      |       |
//	+----------+-------------+--------------+------+-------+
//
// The deadline is stored plus one, which makes Never zero. A length of longMark
// says that the text is in the leaf's long list, and that the cell holds its
// index there.
type record []byte

const (
	nameLengthAt  = 6
	valueLengthAt = 7
	recordHeader  = 8
	deadlineMask  = 1<<48 - 1

	longMark  = 255
	indexSize = 4
)

func isLong(s string) bool { return len(s) >= longMark }

// lengthOf returns the length byte that stands for s.
func lengthOf(s string) uint8 { return uint8(min(len(s), longMark)) }

// cellSize returns the bytes that a text with this length byte takes in a page.
func cellSize(length uint8) int {
	if length == longMark {
		return indexSize
	}
	return int(length)
}

// recordSize returns the size of a field's record.
func recordSize(name, value string) int {
	return recordHeader + cellSize(lengthOf(name)) + cellSize(lengthOf(value))
}

// cell is a name or a value inside a record.
type cell struct {
	bytes []byte
	long  bool
}

func (c cell) index() uint32 { return binary.LittleEndian.Uint32(c.bytes) }

func (r record) name() cell {
	length := r[nameLengthAt]
	return cell{r[recordHeader:][:cellSize(length)], length == longMark}
}

func (r record) value() cell {
	length := r[valueLengthAt]
	return cell{r[recordHeader+cellSize(r[nameLengthAt]):][:cellSize(length)], length == longMark}
}

func (r record) hasLong() bool { return r[nameLengthAt] == longMark || r[valueLengthAt] == longMark }

func (r record) size() int {
	return recordHeader + cellSize(r[nameLengthAt]) + cellSize(r[valueLengthAt])
}

func (r record) deadline() deadline.Time {
	return deadline.Time(binary.LittleEndian.Uint64(r)&deadlineMask) - 1
}

func (r record) setDeadline(until deadline.Time) {
	binary.LittleEndian.PutUint32(r, uint32(until+1))
	binary.LittleEndian.PutUint16(r[4:], uint16((until+1)>>32))
}

func (r record) setHeader(name, value string, until deadline.Time) {
	lengths := uint64(lengthOf(name))<<(8*nameLengthAt) | uint64(lengthOf(value))<<(8*valueLengthAt)
	binary.LittleEndian.PutUint64(r, uint64(until+1)&deadlineMask|lengths)
}
