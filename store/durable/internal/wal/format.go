// Package wal keeps a snapshot and the log that follows it in a directory. It
// knows nothing of what either holds. docs/formats.md specifies the files.
//
// # Glossary
//
//   - Log: one stream of bytes, which only grows. A position is an offset in it.
//   - Frame: one checksummed unit of the log. It counts whole or not at all.
//   - Segment: the file that holds one fixed range of positions. A frame may
//     cross segments at any byte.
//   - Cut: the position at which a snapshot was taken. The log before it is needless.
//     The log skips to a new segment there, so that whole files can go.
//   - Reserve: the zeros that are written ahead of the log. They hold room on the disk.
//   - Head: the file that names the cut, and says how far the log was synced.
//   - Torn tail: what follows the last sound frame, if that is no earlier than
//     the head says. A crash explains it. Any other fault is damage.
package wal

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store/durable/internal/disk"
)

// ErrDamaged is wrapped by the errors that the directory's own contents cause.
var ErrDamaged = errors.New("the directory is damaged")

func damaged(file, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrDamaged, file, fmt.Sprintf(format, args...))
}

const (
	headName = disk.HeadName
	tempName = "wilt.tmp" // a snapshot that is being written
)

// series is the suffix of the files that are told apart by a number.
type series string

const (
	segments  series = ".log"      // numbered by position / segment size
	snapshots series = ".snapshot" // numbered by cut
)

func (s series) name(n uint64) string { return fmt.Sprintf("wilt-%012d%s", n, s) }

// among returns the numbers of the series' files, in order.
func (s series) among(names []string) (numbers []uint64) {
	for _, name := range names {
		n, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(name, "wilt-"), string(s)), 10, 62)
		if err == nil && name == s.name(n) {
			numbers = append(numbers, n)
		}
	}
	slices.Sort(numbers)
	return numbers
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

const sumSize = 4

// sealed appends the checksum of b[from:]. The seed ties it to a place.
func sealed(b []byte, from int, seed uint64) []byte {
	return binary.BigEndian.AppendUint32(b, crc32.Update(uint32(seed), castagnoli, b[from:]))
}

// sound checks the checksum, with no seed, that ends b.
func sound(b []byte) bool {
	body := len(b) - sumSize
	return crc32.Checksum(b[:body], castagnoli) == binary.BigEndian.Uint32(b[body:])
}

// appendFrame appends the frame that begins at position. fill appends its
// payload, which must not be empty: zeros are where the log ends.
//
//	| length (uvarint) | payload | checksum (4), seeded with the position |
func appendFrame(b []byte, position uint64, fill func([]byte) []byte) []byte {
	start := len(b)
	b = fill(append(b, 0)) // Most lengths take one byte.
	if length := len(b) - start - 1; length < 0x80 {
		b[start] = byte(length)
	} else {
		var room [binary.MaxVarintLen64]byte
		b = slices.Replace(b, start, start+1, binary.AppendUvarint(room[:0], uint64(length))...)
	}
	return sealed(b, start, position)
}

// skipPayload is that of a frame after which the log goes on at the next start of a segment.
const skipPayload = "\x00"

func roundUp(n, unit uint64) uint64 { return (n + unit - 1) / unit * unit }

// head is overwritten in place. It lies within one sector, which a disk writes
// whole or not at all.
//
//	| "WILTHEAD" | version (4) | checksum (4) | segment size (4) | cut (8) | synced (8) | checksum (4) |
type head struct {
	segmentSize uint64
	cut         uint64 // zero if there is no snapshot
	synced      uint64
}

const (
	magic      = "WILTHEAD"
	version    = 2                        // Version 1 is the same, but has no skips and fewer kinds of effect.
	prefixSize = len(magic) + 4 + sumSize // the part that every version shares
	headSize   = prefixSize + 4 + 8 + 8 + sumSize
)

func (h head) encode() []byte {
	b := append(make([]byte, 0, headSize), magic...)
	b = sealed(binary.BigEndian.AppendUint32(b, version), 0, 0)
	b = binary.BigEndian.AppendUint32(b, uint32(h.segmentSize))
	b = binary.BigEndian.AppendUint64(b, h.cut)
	return sealed(binary.BigEndian.AppendUint64(b, h.synced), prefixSize, 0)
}

func decodeHead(b []byte) (head, error) {
	if len(b) < prefixSize || string(b[:len(magic)]) != magic || !sound(b[:prefixSize]) {
		return head{}, damaged(headName, "it does not begin as a head does")
	}
	if v := binary.BigEndian.Uint32(b[len(magic):]); v > version {
		return head{}, fmt.Errorf("%s: format version %d needs a newer release of wilt; this one reads up to version %d", headName, v, version)
	}
	if len(b) != headSize || !sound(b[prefixSize:]) {
		return head{}, damaged(headName, "it fails its checksum")
	}
	b = b[prefixSize:]
	h := head{uint64(binary.BigEndian.Uint32(b)), binary.BigEndian.Uint64(b[4:]), binary.BigEndian.Uint64(b[12:])}
	if h.segmentSize == 0 || h.segmentSize > 1<<30 || h.cut > h.synced || h.synced >= 1<<62 {
		return head{}, damaged(headName, "its figures make no sense")
	}
	return h, nil
}
