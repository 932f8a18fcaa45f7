package wal

import (
	"errors"
	"slices"

	"github.com/wilt/wilt/store/durable/internal/disk"
)

// segment is an open file of the log.
type segment struct {
	disk.File
	number uint64
	padded int64 // how far this process has written it
}

// zeros pad a segment ahead of its frames. A frame then overwrites what the disk
// has already granted: a mapping can take it, and its sync changes no metadata.
var zeros [256 << 10]byte

// maxSpare is the largest buffer worth keeping.
const maxSpare = 1 << 20

// write is stage 2. It needs l.writing.
func (l *Log) write() error {
	end, err := l.writePending()
	if err == nil {
		l.written.Store(end)
	}
	return err
}

// writePending moves the pending frames to the segments, and returns the position
// after them. It needs l.writing.
func (l *Log) writePending() (uint64, error) {
	l.appending.Lock()
	frames, end := l.pending, l.end.Load()
	l.pending, l.spare = l.spare, nil
	l.appending.Unlock()

	for rest := frames; len(rest) > 0; {
		position := end - uint64(len(rest))
		s, err := l.segment(position / l.size)
		if err != nil {
			return 0, err
		}
		offset := position % l.size
		part := rest[:min(uint64(len(rest)), l.size-offset)]
		if err := s.put(part, int64(offset), int64(l.size)); err != nil {
			return 0, err
		}
		rest = rest[len(part):]
	}
	if cap(frames) <= maxSpare {
		l.spare = frames[:0]
	}
	return end, nil
}

func (s *segment) put(part []byte, offset, size int64) error {
	end := offset + int64(len(part))
	if _, err := s.WriteAt(part, offset); err != nil || end <= s.padded {
		return err
	}
	const step = int64(len(zeros))
	s.padded = min((end+step-1)/step*step, size)
	_, err := s.WriteAt(zeros[:s.padded-end], end)
	return err
}

// segment returns the last open segment, or opens a later one. It needs l.writing.
func (l *Log) segment(number uint64) (*segment, error) {
	if n := len(l.open); n > 0 && l.open[n-1].number == number {
		return l.open[n-1], nil
	}
	mapped := 0
	if l.options.Mapped {
		mapped = int(l.size)
	}
	f, err := l.dir.Edit(segments.name(number), mapped)
	if err != nil {
		return nil, err
	}
	s := &segment{File: f, number: number}
	l.open, l.newName = append(l.open, s), true
	return s, nil
}

// syncSegments syncs what has been written, while writers go on. It needs
// l.syncing, under which alone segments are closed.
func (l *Log) syncSegments() error {
	l.writing.Lock()
	open, newName := l.open, l.newName
	l.newName = false
	l.writing.Unlock()

	for _, s := range open {
		if err := s.Sync(); err != nil {
			return err
		}
	}
	if newName {
		if err := l.dir.Sync(); err != nil {
			return err
		}
	}
	if len(open) > 1 {
		return l.closeSegments(len(open) - 1)
	}
	return nil
}

// closeSegments closes at most that many of the first segments. It needs l.syncing.
func (l *Log) closeSegments(count int) (err error) {
	l.writing.Lock()
	count = min(count, len(l.open))
	full := l.open[:count]
	l.open = slices.Clone(l.open[count:])
	l.writing.Unlock()
	for _, s := range full {
		err = errors.Join(err, s.Close())
	}
	return err
}

// sync is stage 3. It needs l.syncing.
func (l *Log) sync() error {
	if err := l.Write(l.End()); err != nil {
		return err
	}
	position := l.written.Load()
	if err := l.syncSegments(); err != nil {
		return err
	}
	l.head.synced = position
	err := l.writeHead(l.head)
	l.synced.Store(position)
	return err
}

// writeHead needs l.syncing, as syncHead does.
func (l *Log) writeHead(h head) error {
	l.headDirty = true
	_, err := l.headFile.WriteAt(h.encode(), 0)
	return err
}

func (l *Log) syncHead() error {
	if !l.headDirty {
		return nil
	}
	err := l.headFile.Sync()
	l.headDirty = err != nil
	return err
}

// commit makes h the head, to last. After an error the disk has h or l.head. It
// needs l.syncing.
func (l *Log) commit(h head) error {
	err := l.writeHead(h)
	if err == nil {
		err = l.syncHead()
	}
	if err == nil {
		l.head = h
	}
	return err
}

// remove removes the series' files that are unwanted.
func (l *Log) remove(s series, unwanted func(number uint64) bool) error {
	names, err := l.dir.List()
	for _, n := range s.among(names) {
		if unwanted(n) {
			err = errors.Join(err, l.dir.Remove(s.name(n)))
		}
	}
	return err
}
