package wal

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"slices"

	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// Image is a directory's files, open for reading. Those that a running owner
// removes meanwhile stay readable.
type Image struct {
	// Fresh says that the directory has never held a store.
	Fresh bool
	// SnapshotBytes and Dropped are set by Replay: the size of the snapshot, and
	// that of the torn tail.
	SnapshotBytes, Dropped int64

	dir      disk.Dir
	names    []string
	head     head
	snapshot disk.File
	segments map[uint64]disk.File
	end      uint64 // of the last sound frame
}

// Look opens a directory's files, and changes nothing. The segment size is for a
// directory that does not state its own. If the error is ErrDamaged, the image is
// the best guess at what the head said. Close must follow in any case.
func Look(dir disk.Dir, segmentSize int) (*Image, error) {
	im := &Image{dir: dir, head: head{segmentSize: uint64(segmentSize)}, segments: map[uint64]disk.File{}}
	// The head is read first, as the files that it vouches for are older than it.
	stated, err := im.readHead()
	if err != nil {
		return im, err
	}
	if im.names, err = dir.List(); err != nil {
		return im, err
	}
	cuts, numbers := snapshots.among(im.names), segments.among(im.names)
	// A crash in the first Open can leave a blank head, but then nothing else.
	if im.Fresh = len(cuts)+len(numbers)+significant(stated) == 0; im.Fresh {
		return im, nil
	}

	h, fault := decodeHead(stated)
	if stated == nil {
		fault = damaged(headName, "it is missing")
	}
	if fault == nil {
		im.head = h
	} else if len(cuts) > 0 {
		im.head.cut = slices.Max(cuts)
	}
	if slices.Contains(cuts, im.head.cut) && im.head.cut > 0 {
		im.snapshot, err = im.open(snapshots.name(im.head.cut))
	}
	for _, n := range numbers {
		if err == nil && n >= im.head.cut/im.head.segmentSize {
			im.segments[n], err = im.open(segments.name(n))
		}
	}
	if err != nil {
		return im, err
	}
	return im, fault
}

// open returns nil for a file that is missing.
func (im *Image) open(name string) (disk.File, error) {
	f, err := im.dir.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return f, nil
}

func (im *Image) readHead() ([]byte, error) {
	f, err := im.open(headName)
	if f == nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, 0, int64(headSize)+1))
}

// significant returns the length of b without the zeros that end it.
func significant(b []byte) int { return len(bytes.TrimRight(b, "\x00")) }

func whole(f disk.File) *io.SectionReader { return io.NewSectionReader(f, 0, math.MaxInt64) }

// Cut returns the position of the snapshot.
func (im *Image) Cut() uint64 { return im.head.cut }

// Close closes the files.
func (im *Image) Close() {
	if im.snapshot != nil {
		im.snapshot.Close()
	}
	for _, f := range im.segments {
		if f != nil {
			f.Close()
		}
	}
	im.snapshot, im.segments = nil, nil
}

// Replay hands over the snapshot, if there is one, and then the payload of each
// sound frame. An error from apply says that a payload makes no sense.
func (im *Image) Replay(load func(io.Reader) error, apply func(payload string) error) error {
	if err := im.loadSnapshot(load); err != nil {
		return err
	}
	im.end = im.head.cut
	source := &stream{im, im.end}
	in := bufio.NewReaderSize(source, int(min(im.head.segmentSize, 256<<10)))
	var frame bytes.Buffer
	for {
		payload, err := readFrame(in, &frame, im.end)
		switch {
		case err == nil:
		case !errors.Is(err, io.EOF) && !errors.Is(err, errUnsound):
			return err
		case im.end >= im.head.synced:
			return im.measureTail()
		case errors.Is(err, io.EOF) && source.position < im.head.synced:
			return im.gapAt(source.position)
		default:
			return im.damagedFrame(errUnsound)
		}
		if err := apply(string(payload)); err != nil {
			return im.damagedFrame(fmt.Errorf("makes no sense: %w", err))
		}
		im.end += uint64(frame.Len())
	}
}

func (im *Image) loadSnapshot(load func(io.Reader) error) error {
	name := snapshots.name(im.head.cut)
	if im.head.cut == 0 {
		return nil
	} else if im.snapshot == nil {
		return damaged(name, "it is missing")
	}
	in := whole(im.snapshot)
	err := load(in)
	if errors.Is(err, snapshot.ErrBad) {
		return damaged(name, "%v", err)
	}
	im.SnapshotBytes, _ = in.Seek(0, io.SeekCurrent)
	return err
}

var errUnsound = errors.New("fails its checksum")

// readFrame reads the frame at position into frame, and returns the payload.
func readFrame(in *bufio.Reader, frame *bytes.Buffer, position uint64) ([]byte, error) {
	start, err := in.Peek(binary.MaxVarintLen64)
	length, width := binary.Uvarint(start)
	if width == 0 && err != nil {
		return nil, err
	} else if length == 0 || length > math.MaxInt/2 {
		return nil, errUnsound
	}
	// The length is only a claim, so room is made as the bytes arrive.
	frame.Reset()
	for missing := width + int(length) + sumSize; missing > 0; {
		part, err := in.Peek(min(missing, in.Size()))
		if err != nil {
			return nil, err
		}
		frame.Write(part)
		missing -= len(part)
		_, _ = in.Discard(len(part))
	}
	if !sound(frame.Bytes(), position) {
		return nil, errUnsound
	}
	return frame.Bytes()[width : frame.Len()-sumSize], nil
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

// measureTail counts what follows the last sound frame, but for padding.
func (im *Image) measureTail() error {
	last, offset := im.locate(im.end)
	for n, f := range im.segments {
		if n < last || f == nil {
			continue
		}
		in := whole(f)
		if n == last {
			_, _ = in.Seek(offset, io.SeekStart)
		}
		rest, err := io.ReadAll(in)
		if err != nil {
			return err
		}
		im.Dropped += int64(significant(rest))
	}
	return nil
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
