package wal

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"strings"

	"github.com/wilt/wilt/store/internal/snapshot"
)

// Replay hands over the snapshot, if there is one, and then the payload of each
// sound frame. An error from apply says that a payload makes no sense.
func (im *Image) Replay(load func(io.Reader) error, apply func(payload string) error) error {
	if err := im.loadSnapshot(load); err != nil {
		return err
	}
	im.loaded = true
	return im.replayFrames(apply)
}

func (im *Image) loadSnapshot(load func(io.Reader) error) error {
	name := snapshots.name(im.head.cut)
	if im.head.cut == 0 {
		return nil
	} else if im.snapshot == nil {
		return damaged(name, "it is missing")
	}
	err := load(whole(im.snapshot))
	closeFile(im.snapshot)
	if im.snapshot = nil; errors.Is(err, snapshot.ErrBad) {
		return damaged(name, "%v", err)
	}
	return err
}

func (im *Image) replayFrames(apply func(payload string) error) error {
	if im.in == nil {
		im.in = bufio.NewReaderSize(nil, int(min(im.head.segmentSize, 64<<10)))
	}
	source := &stream{im, im.end}
	im.in.Reset(source)
	for {
		payload, size, err := im.readFrame()
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF) && !errors.Is(err, errUnsound):
			return err
		case im.end >= im.head.synced:
			return nil
		case errors.Is(err, io.EOF) && source.position < im.head.synced:
			return im.gapAt(source.position)
		default:
			return im.damagedFrame(errUnsound)
		}
		if payload == skipPayload {
			im.end = roundUp(im.end+size, im.head.segmentSize)
			source.position = im.end
			im.in.Reset(source)
			continue
		}
		if err := apply(payload); err != nil {
			return im.damagedFrame(fmt.Errorf("makes no sense: %w", err))
		}
		im.end += size
	}
}

var errUnsound = errors.New("fails its checksum")

// readFrame reads the frame at im.end, and returns its payload and its size.
func (im *Image) readFrame() (payload string, size uint64, err error) {
	in := im.in
	start, err := in.Peek(binary.MaxVarintLen64)
	length, width := binary.Uvarint(start)
	if width == 0 && err != nil {
		return "", 0, err
	} else if length == 0 || length > math.MaxInt/2 {
		return "", 0, errUnsound
	}
	sum := crc32.Update(uint32(im.end), castagnoli, start[:width])
	_, _ = in.Discard(width)

	var text strings.Builder
	text.Grow(int(min(length, uint64(len(im.segments))*im.head.segmentSize))) // The length is only a claim.
	for text.Len() < int(length) {
		part, err := in.Peek(min(int(length)-text.Len(), in.Size()))
		if err != nil {
			return "", 0, err
		}
		sum = crc32.Update(sum, castagnoli, part)
		text.Write(part)
		_, _ = in.Discard(len(part))
	}
	stated, err := in.Peek(sumSize)
	if err != nil {
		return "", 0, err
	} else if binary.BigEndian.Uint32(stated) != sum {
		return "", 0, errUnsound
	}
	_, _ = in.Discard(sumSize)
	return text.String(), uint64(width) + length + sumSize, nil
}

func (im *Image) locate(position uint64) (segment uint64, offset int64) {
	return position / im.head.segmentSize, int64(position % im.head.segmentSize)
}

func (im *Image) gapAt(position uint64) error {
	n, offset := im.locate(position)
	if im.segments[n] == nil {
		return damaged(segments.name(n), "it is missing")
	}
	return damaged(segments.name(n), "it is cut short before byte %d", offset)
}

func (im *Image) damagedFrame(cause error) error {
	n, offset := im.locate(im.end)
	return damaged(segments.name(n), "the frame that begins at byte %d %v", offset, cause)
}

// stream reads the log from a position on, as far as segments follow each other.
type stream struct {
	image    *Image
	position uint64
}

func (s *stream) Read(p []byte) (int, error) {
	segment, offset := s.image.locate(s.position)
	f := s.image.segments[segment]
	if f == nil {
		return 0, io.EOF
	}
	n, err := f.ReadAt(p[:min(int64(len(p)), int64(s.image.head.segmentSize)-offset)], offset)
	s.position += uint64(n)
	if n > 0 { // An error that matters will come again.
		return n, nil
	}
	return 0, err
}
