package wal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/internal/osfile"
)

// Image is a directory's files, open for reading. Those that a running owner removes
// meanwhile stay readable, so it has every frame that was written before it was made.
type Image struct {
	// Fresh says that the directory has never held a store.
	Fresh bool
	// Snapshot describes the snapshot that the head names, if there is one.
	Snapshot disk.Info

	dir      disk.Dir
	names    []string
	head     head
	headFile disk.File
	snapshot disk.File
	segments map[uint64]disk.File

	loaded bool   // the snapshot has been replayed
	end    uint64 // of the last sound frame
	in     *bufio.Reader
}

// Look opens a directory's files, and changes nothing. The segment size is for a
// directory that does not state its own. If the error is ErrDamaged, the image is
// the best guess at what the head said. Close must follow in any case.
func Look(dir disk.Dir, segmentSize int) (*Image, error) {
	im := &Image{dir: dir, head: head{segmentSize: uint64(segmentSize)}, segments: map[uint64]disk.File{}}
	return im, im.look()
}

// look opens the files that the head names, until the head still names them afterwards.
// An owner removes no file before it has moved the cut past it.
func (im *Image) look() error {
	for {
		// The head is read afterwards, so its cut is past any of these that a compaction removed.
		removed := im.removedSegments()
		before, err := im.readHead()
		if err != nil {
			return err
		}
		fault := im.openFiles(before, removed)
		after, err := im.readHead()
		if err != nil {
			return err
		}
		if im.headFile != nil && !im.headFile.Named() {
			closeFile(im.headFile)
			if im.headFile = nil; im.loaded {
				return errReplaced
			}
			continue
		}
		old, oldErr := decodeHead(before)
		now, nowErr := decodeHead(after)
		if bytes.Equal(before, after) || oldErr == nil && nowErr == nil && old.cut == now.cut {
			return fault
		}
	}
}

// readHead returns nil if there is no head.
func (im *Image) readHead() (stated []byte, err error) {
	if im.headFile == nil {
		if im.headFile, err = openIfExists(im.dir, headName); err != nil {
			return nil, err
		}
	}
	return readHead(im.headFile)
}

func readHead(f disk.File) ([]byte, error) {
	if f == nil {
		return nil, nil
	}
	return io.ReadAll(io.NewSectionReader(f, 0, int64(headSize)+1))
}

func (im *Image) openFiles(stated []byte, removed []uint64) (err error) {
	if im.names, err = im.dir.List(); err != nil {
		return err
	}
	cuts, numbers := snapshots.among(im.names), segments.among(im.names)
	// A crash in the first Open can leave a blank head, but then nothing else.
	if im.Fresh = len(cuts)+len(numbers)+significant(stated) == 0; im.Fresh {
		return nil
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
	if name := snapshots.name(im.head.cut); im.head.cut > 0 {
		im.Snapshot, _ = im.dir.Stat(name)
		if !im.loaded {
			closeFile(im.snapshot)
			if im.snapshot, err = openIfExists(im.dir, name); err != nil {
				return err
			}
		}
	}
	if !im.loaded {
		im.end = im.head.cut
	}
	if err := im.openSegments(numbers, removed); err != nil {
		return err
	}
	return fault
}

// removedSegments returns the open segments that have lost their name.
func (im *Image) removedSegments() (numbers []uint64) {
	for n, f := range im.segments {
		if !f.Named() {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// openSegments holds the segments that are yet to be read. Of the removed ones, it keeps
// those that a compaction removed.
func (im *Image) openSegments(numbers, removed []uint64) error {
	next, _ := im.locate(im.end)
	first, _ := im.locate(im.head.cut)
	synced, _ := im.locate(im.head.synced) // Resume writes it anew from there.
	next = min(next, synced)
	for n, f := range im.segments {
		if n < next || n >= first && slices.Contains(removed, n) {
			closeFile(f)
			delete(im.segments, n)
		}
	}
	for _, n := range numbers {
		if n >= next && im.segments[n] == nil {
			f, err := openIfExists(im.dir, segments.name(n))
			if err != nil {
				return err
			} else if f != nil {
				im.segments[n] = f
			}
		}
	}
	return nil
}

// openIfExists returns nil for a file that is missing.
func openIfExists(dir disk.Dir, name string) (disk.File, error) {
	f, err := dir.Open(name)
	return f, osfile.UnlessMissing(err)
}

// closeFile is for a file that was only read, or nil.
func closeFile(f disk.File) {
	if f != nil {
		_ = f.Close()
	}
}

// significant returns the length of b without the zeros that end it.
func significant(b []byte) int { return len(bytes.TrimRight(b, "\x00")) }

func whole(f disk.File) *io.SectionReader { return io.NewSectionReader(f, 0, math.MaxInt64) }

// Cut returns the position of the snapshot that the head names.
func (im *Image) Cut() uint64 { return im.head.cut }

// OnlySnapshot reports whether the files hold nothing but the snapshot.
func (im *Image) OnlySnapshot() bool { return im.end == im.head.cut && im.end%im.head.segmentSize == 0 }

// LogBytes returns how much of the log has been replayed since the cut.
func (im *Image) LogBytes() int64 { return int64(im.end - im.head.cut) }

// Close closes the files.
func (im *Image) Close() {
	closeFile(im.headFile)
	closeFile(im.snapshot)
	for _, f := range im.segments {
		closeFile(f)
	}
	im.headFile, im.snapshot, im.segments = nil, nil, nil
}

var errReplaced = errors.New("the directory holds another store now")

// Follow hands over the payloads of the frames that were written since Replay or the last
// Follow. It fails if the log does not lead from there to the directory's present state, as
// when a snapshot has replaced frames that it never saw. The caller must then start anew.
func (im *Image) Follow(apply func(payload string) error) error {
	old := im.head
	if im.Fresh {
		return errReplaced
	}
	if err := im.look(); err != nil {
		return err
	}
	if im.Fresh || im.head.cut < old.cut || im.head.synced < old.synced {
		return errReplaced
	}
	return im.replayFrames(apply)
}
