package wal

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/wilt/wilt/store/internal/osfile"
)

// newLog returns a log that ends at a position, and has no goroutines yet.
func (im *Image) newLog(options Options, end uint64) (*Log, error) {
	f, err := im.dir.Edit(headName)
	if err != nil {
		return nil, err
	}
	options.Reserve = min(options.Reserve, im.head.segmentSize)
	l := &Log{
		dir: im.dir, options: options, size: im.head.segmentSize,
		syncing: make(semaphore, 1), head: im.head, headFile: f, sizes: map[string]int64{},
	}
	l.written.wanted, l.synced.wanted = make(Signal, 1), make(Signal, 1)
	l.base.Store(im.head.cut)
	l.limit.Store(Unlimited)
	l.end.Store(end)
	l.written.Store(end)
	l.synced.Store(im.head.synced)
	return l, nil
}

// Resume returns the log that goes on where the image ends, for a caller who holds the
// lock. It drops the torn tail, whose size it returns, and makes the rest last: the caller
// is about to act on it. On a disk that is too full even for that, the log is broken.
func (im *Image) Resume(options Options) (l *Log, dropped int64, err error) {
	if dropped, err = im.measureTail(); err != nil {
		return nil, 0, err
	}
	if l, err = im.newLog(options, im.end); err != nil {
		return nil, 0, err
	}
	if err := l.attempt(func() error { return im.resume(l, dropped > 0) }); err != nil && (im.Fresh || !osfile.IsFull(err)) {
		l.release()
		return nil, 0, err
	}
	im.Close()
	l.start()
	return l, dropped, nil
}

func (im *Image) resume(l *Log, torn bool) error {
	// All below rests on the head, which its last writer may not have synced.
	if err := errors.Join(l.commit(l.head), l.dir.Sync()); err != nil {
		return err
	}
	// A sound frame in a torn tail would rejoin the log once new ones reached it.
	if err := l.syncFrom(im.end, torn); err != nil {
		return err
	}
	if err := im.rewriteUnsynced(l); err != nil {
		return err
	}
	for n := l.head.cut / l.size; n < im.end/l.size; n++ {
		info, _ := l.dir.Stat(segments.name(n)) // verify finds what is missing
		l.sizes[segments.name(n)] = info.Size
	}
	if l.head.cut > 0 {
		l.sizes[snapshots.name(l.head.cut)] = im.Snapshot.Size
	}
	if err := l.sync(); err != nil {
		return err
	}
	if l.keepReserve(); l.broken.get() != nil {
		return l.broken.get()
	}
	return l.syncHead()
}

// rewriteUnsynced writes anew what was never synced. If a sync of the last owner failed,
// the kernel may show bytes that it has no more plans to write, or may show them no longer.
func (im *Image) rewriteUnsynced(l *Log) error {
	for position := im.head.synced; position < im.end; {
		n, offset := im.locate(position)
		next := min((n+1)*l.size, im.end)
		if im.segments[n] == nil {
			return im.gapAt(position)
		}
		frames, err := io.ReadAll(io.NewSectionReader(im.segments[n], offset, int64(next-position)))
		if err == nil {
			err = l.put(run{position, frames})
		}
		if err != nil {
			return err
		}
		position = next
	}
	again := *im
	again.end = im.head.synced
	if err := again.replayFrames(func(string) error { return nil }); err != nil || again.end == im.end {
		return err
	}
	return errors.New("the end of the log changed while it was read; try again")
}

// measureTail counts what follows the last sound frame, but for the reserve.
func (im *Image) measureTail() (total int64, err error) {
	last, offset := im.locate(im.end)
	buffer := make([]byte, min(im.head.segmentSize, uint64(len(zeros))))
	for n, f := range im.segments {
		var start, length int64
		if n == last {
			start = offset
		}
		for at := start; n >= last; at += int64(len(buffer)) {
			read, err := f.ReadAt(buffer, at)
			if !bytes.Equal(buffer[:read], zeros[:read]) {
				length = at - start + int64(significant(buffer[:read]))
			}
			if errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return 0, err
			}
		}
		total += length
	}
	return total, nil
}

// Salvage gives a damaged directory a new start from what save writes. It first
// copies each file to a name that begins with the returned prefix.
func (im *Image) Salvage(save Saver) (prefix string, err error) {
	size := im.head.segmentSize
	end := im.head.synced
	for _, cut := range snapshots.among(im.names) {
		end = max(end, cut)
	}
	prefix = fmt.Sprintf("damaged-%d-", end/size+1)
	for _, n := range segments.among(im.names) {
		end = max(end, n*size)
	}
	for _, name := range im.names {
		if one := []string{name}; name == headName || len(slices.Concat(snapshots.among(one), segments.among(one))) > 0 {
			if err := im.copy(name, prefix+name); err != nil {
				return "", err
			}
		}
	}
	im.Close()

	l, err := im.newLog(Options{Changed: func() {}}, end)
	if err != nil {
		return "", err
	}
	defer l.release()
	if err := l.dir.Sync(); err != nil {
		return "", err
	}
	l.broken.Store(&ErrDamaged)
	_, err = l.Compact(save, false)
	return prefix, err
}

func (im *Image) copy(from, to string) error {
	source, err := im.dir.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := im.dir.Edit(to)
	if err != nil {
		return err
	}
	if _, err = io.Copy(io.NewOffsetWriter(target, 0), whole(source)); err == nil {
		err = target.Sync()
	}
	return errors.Join(err, target.Close())
}

// Close settles the log and closes its files. Nothing may be appended from then on. The
// reserve stays, for an owner who finds the disk full.
func (l *Log) Close() error {
	defer l.release()
	l.stop()
	l.background.Wait()
	l.limit.Store(Unlimited)
	return l.Settle()
}

// release closes the files. All that matters of them has been reported by a sync.
func (l *Log) release() {
	l.syncing.lock()
	defer l.syncing.unlock()
	_ = l.raise(&l.broken, errClosed)
	_ = l.closeSegments(math.MaxUint64)
	_ = l.headFile.Close()
}
