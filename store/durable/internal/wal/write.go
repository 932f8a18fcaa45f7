package wal

import (
	"slices"

	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/internal/osfile"
)

// segment is an open file of the log. Its fields are guarded by l.writing.
type segment struct {
	disk.File
	number uint64
	length int64
	used   bool // it has been given a frame
	dirty  bool // it has been written to since its last sync
}

// zeros fill the reserve. A frame then overwrites what the disk has already granted, so
// a full disk takes it, and its sync changes no metadata.
var zeros [256 << 10]byte

// maxSpare is the largest buffer worth keeping.
const maxSpare = 1 << 20

// writeUpTo is stage 2 for whoever needs it. The outcome is in the log's state.
func (l *Log) writeUpTo(position uint64) {
	if l.written.Load() >= position {
		return
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if l.written.Load() < position && l.stuck.get() == nil {
		_ = l.write()
	}
}

// resumeWriting is stage 2 for a log that may be stuck, and mends the reserve too.
func (l *Log) resumeWriting() error {
	l.writing.Lock()
	defer l.writing.Unlock()
	err := l.write()
	if err == nil {
		l.keepReserve()
	}
	return err
}

// write moves the buffer to the segments. It needs l.writing, as all below does.
func (l *Log) write() error {
	if err := l.broken.get(); err != nil {
		return err
	}
	end, ok := l.take()
	if wasHeld := l.held.Swap(!ok); wasHeld == ok {
		l.announce()
	}
	if !ok {
		return errHeld
	}
	for len(l.backlog) > 0 {
		r := l.backlog[0]
		if err := l.put(r); osfile.IsFull(err) {
			return l.raise(&l.stuck, l.raise(&l.full, err))
		} else if err != nil {
			return l.raise(&l.broken, err)
		}
		if cap(r.frames) <= maxSpare {
			l.spare = r.frames[:0]
		}
		l.backlog = slices.Delete(l.backlog, 0, 1)
	}
	if l.full.get() == nil { // before anybody is told, so that their next write is refused in time
		_ = l.reserveFrom(end)
	}
	l.written.advance(end)
	if l.stuck.get() != nil {
		l.clear(&l.stuck)
		l.synced.wanted.Send() // These frames are overdue.
	}
	return nil
}

// take moves the buffer to the backlog and returns its end, unless the log is held.
func (l *Log) take() (end uint64, ok bool) {
	l.appending.Lock()
	defer l.appending.Unlock()
	end = l.end.Load()
	if l.gap != 0 || end > l.written.Load() && l.Weight() > l.limit.Load() {
		return 0, false
	}
	l.backlog, l.sealed = append(l.backlog, l.sealed...), nil
	if len(l.pending) > 0 {
		l.backlog = append(l.backlog, run{end - uint64(len(l.pending)), l.pending})
		l.pending, l.spare = l.spare, nil
	}
	return end, true
}

func (l *Log) put(r run) error {
	for position, rest := r.position, r.frames; len(rest) > 0; {
		s, err := l.segment(position / l.size)
		if err != nil {
			return err
		}
		l.newName, s.used = l.newName || !s.used, true
		offset := position % l.size
		part := rest[:min(uint64(len(rest)), l.size-offset)]
		if err := s.put(part, int64(offset)); err != nil {
			return err
		}
		position, rest = position+uint64(len(part)), rest[len(part):]
	}
	return nil
}

func (s *segment) put(part []byte, offset int64) error {
	n, err := s.WriteAt(part, offset)
	if s.dirty = true; n > 0 {
		s.length = max(s.length, offset+int64(n))
	}
	return err
}

// segment returns a segment, which it opens or makes if need be.
func (l *Log) segment(number uint64) (*segment, error) {
	at := 0
	for ; at < len(l.open) && l.open[at].number <= number; at++ {
		if l.open[at].number == number {
			return l.open[at], nil
		}
	}
	name := segments.name(number)
	f, err := l.dir.Edit(name)
	if err != nil {
		return nil, err
	}
	s := &segment{File: f, number: number}
	l.open = slices.Insert(l.open, at, s)
	info, err := l.dir.Stat(name)
	s.length = info.Size
	return s, err
}

// keepReserve makes the reserve whole, if the disk has room.
func (l *Log) keepReserve() {
	if l.reserveFrom(l.written.Load()) == nil {
		l.clear(&l.full)
	}
}

// reserveFrom extends the reserve of a log that ends at position.
func (l *Log) reserveFrom(position uint64) error {
	if position+l.options.Reserve <= l.allocated {
		return nil
	}
	end, err := l.allocate(position)
	if osfile.IsFull(err) {
		return l.raise(&l.full, err)
	} else if err == nil {
		l.allocated = end
	}
	return l.raise(&l.broken, err)
}

// allocate sees to it that the files hold a reserve from position on, and returns its end.
func (l *Log) allocate(position uint64) (end uint64, err error) {
	if l.options.Reserve == 0 {
		return position, nil
	}
	end = roundUp(position+l.options.Reserve, min(uint64(len(zeros)), l.options.Reserve))
	for number := position / l.size; number*l.size < end; number++ {
		s, err := l.segment(number)
		for want := int64(min(end-number*l.size, l.size)); err == nil && s.length < want; {
			err = s.put(zeros[:min(want-s.length, int64(len(zeros)))], s.length)
		}
		if err != nil {
			return 0, err
		}
	}
	return end, nil
}

// syncFrom syncs the segments from a position on. If empty is set, it first cuts off all
// that they hold from there. It removes none, which a reader could prevent.
func (l *Log) syncFrom(position uint64, empty bool) error {
	l.allocated = 0
	names, err := l.dir.List()
	if err != nil {
		return err
	}
	for _, number := range segments.among(names) {
		if number < position/l.size {
			continue
		}
		s, err := l.segment(number)
		if keep := int64(position - min(position, number*l.size)); err == nil && empty && keep < s.length {
			s.length, err = keep, s.Truncate(keep)
		}
		if err == nil {
			err = s.Sync()
		}
		if err != nil {
			return err
		}
	}
	return nil
}
