package wal

import (
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

func (im *Image) newLog(options Options) (*Log, error) {
	f, err := im.dir.Edit(headName, 0)
	return &Log{dir: im.dir, options: options, size: im.head.segmentSize, head: im.head, headFile: f}, err
}

// Resume returns the log that goes on where Replay found it to end. It drops the
// torn tail, and makes the rest last: the caller is about to act on it.
func (im *Image) Resume(options Options) (*Log, error) {
	l, err := im.newLog(options)
	if err != nil {
		return nil, err
	}
	if err := im.resume(l); err != nil {
		l.release()
		return nil, err
	}
	return l, nil
}

func (im *Image) resume(l *Log) (err error) {
	// What was never synced is written anew. If a sync of the last owner failed, the
	// kernel may show bytes that it has no more plans to write.
	l.pending = make([]byte, im.end-im.head.synced)
	if _, err := io.ReadFull(&stream{im, im.head.synced}, l.pending); err != nil {
		return err
	}
	im.Close()
	l.written.Store(im.head.synced)
	l.end.Store(im.end)

	// All below rests on the head, which its last writer may not have synced.
	if err := errors.Join(l.commit(l.head), l.dir.Sync()); err != nil {
		return err
	}
	// A sound frame in the torn tail would rejoin the log once new ones reached it.
	last, length := im.locate(im.end)
	if err := errors.Join(l.removeTemp(), l.remove(segments, func(n uint64) bool { return n > last })); err != nil {
		return err
	}
	if err := l.write(); err != nil {
		return err
	}
	s, err := l.segment(last)
	if err != nil {
		return err
	}
	if err := s.Truncate(max(length, s.padded)); err != nil {
		return err
	}
	if err := l.adopt(l.head.cut); err != nil {
		return err
	}
	return l.tidy()
}

// Salvage gives a damaged directory a new start from what save writes. It first
// copies each file to a name that begins with the returned prefix.
func (im *Image) Salvage(save func(l *Log) Saver) (prefix string, err error) {
	size := im.head.segmentSize
	end := im.head.synced
	for _, cut := range snapshots.among(im.names) {
		end = max(end, cut)
	}
	for _, n := range segments.among(im.names) {
		end = max(end, n*size)
	}
	prefix = fmt.Sprintf("damaged-%d-", end/size+1)
	for _, name := range im.names {
		if one := []string{name}; name == headName || len(slices.Concat(snapshots.among(one), segments.among(one))) > 0 {
			if err := im.copy(name, prefix+name); err != nil {
				return "", err
			}
		}
	}
	im.Close()

	l, err := im.newLog(Options{})
	if err != nil {
		return "", err
	}
	defer l.release()
	if err := errors.Join(l.dir.Sync(), l.headFile.Truncate(int64(headSize))); err != nil {
		return "", err
	}
	l.end.Store(end)
	l.failure.Store(&ErrDamaged)
	_, _, err = l.Compact(save(l))
	return prefix, err
}

func (im *Image) copy(from, to string) error {
	source, err := im.dir.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := im.dir.Edit(to, 0)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(target, 0), whole(source)); err == nil {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}

// Close settles the log and closes its files. Nothing may be appended from then on.
func (l *Log) Close() error {
	defer l.release()
	if err := l.Settle(); err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	for _, s := range l.open { // The padding need not stay.
		if err := s.Truncate(int64(min(l.End()-s.number*l.size, l.size))); err != nil {
			return err
		}
	}
	return nil
}

// release closes the files. All that matters of them has been reported by a sync.
func (l *Log) release() {
	l.syncing.Lock()
	defer l.syncing.Unlock()
	l.failure.CompareAndSwap(nil, &errClosed)
	_ = l.closeSegments(math.MaxInt)
	_ = l.headFile.Close()
}

var errClosed = errors.New("the log is closed")
