package wal

import (
	"errors"
	"io"
	"math"
	"slices"

	"github.com/wilt/wilt/store/internal/osfile"
)

// Saver writes a snapshot to w. It calls cut once, at the instant that the
// snapshot shows, while nothing can be appended that would change it.
type Saver func(w io.Writer, cut func()) error

// Compact replaces the log so far with a snapshot, and returns that snapshot's size.
// Appends go on meanwhile. A log that was broken works again afterwards. If there is a size
// and an error too, the snapshot counts, and Tidy has yet to succeed.
//
// Small says that the snapshot would fit in the reserve, which a full disk then gives up.
// Calls of Compact, Tidy and Close must not overlap.
func (l *Log) Compact(save Saver, small bool) (size int64, err error) {
	restart := l.broken.get() != nil
	var cut uint64
	var extra int64
	if err = l.prepare(save, restart, small); err == nil {
		size, err = l.writeTemp(save, func() { cut, extra = l.cut(restart), l.extra.Load() })
	}
	if err == nil {
		err = l.switchTo(cut, size, restart)
	}
	defer func() { _ = l.resumeWriting() }() // Either way, a file has given back its room.
	if l.doubtful = err != nil; l.doubtful {
		if l.hasGap() {
			_ = l.raise(&l.broken, err) // Those who wait for the snapshot must not wait for good.
		}
		return 0, err
	}
	err = l.Tidy()
	// Only now is there room for the log to grow.
	l.base.Store(cut)
	l.extra.Add(-extra)
	return size, err
}

// prepare fails if a compaction should not begin.
func (l *Log) prepare(save Saver, restart, small bool) error {
	if err := l.makeRoom(restart, small); err != nil || !l.doubtful || l.NeedsSnapshot() {
		return err
	}
	// A cut wastes the rest of a segment, which attempt after attempt must not do to a disk
	// that is short of room.
	_, err := l.writeTemp(save, func() {})
	return err
}

// makeRoom allocates the reserve that the log will need after the cut.
func (l *Log) makeRoom(restart, small bool) error {
	l.syncing.lock()
	defer l.syncing.unlock()
	if err := l.checkOwner(); err != nil {
		return err
	}
	if restart {
		_ = l.closeSegments(math.MaxUint64) // They are known to be bad.
		return nil
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	err := l.Refusal()
	if err == nil {
		_, err = l.allocate((l.written.Load()/l.size + 1) * l.size)
	}
	if !osfile.IsFull(err) {
		return l.raise(&l.broken, err)
	} else if !small {
		return err
	}
	_ = l.raise(&l.full, err)
	return l.attempt(func() error { return l.syncFrom(l.written.Load(), true) })
}

// checkOwner fails if the directory may be another store's. It needs l.syncing.
func (l *Log) checkOwner() error {
	err := l.dir.KeepLock()
	if err == nil {
		if _ = l.checkHead(); l.foreign {
			err = errForeign
		}
	}
	return l.raise(&l.broken, err)
}

// writeTemp leaves no file if it fails.
func (l *Log) writeTemp(save Saver, cut func()) (size int64, err error) {
	if err := l.removeTemp(); err != nil {
		return 0, err
	}
	f, err := l.dir.Edit(tempName)
	if err != nil {
		return 0, err
	}
	out := io.NewOffsetWriter(f, 0)
	if err = save(out, cut); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err != nil {
		return 0, errors.Join(err, l.removeTemp())
	}
	return out.Seek(0, io.SeekCurrent)
}

func (l *Log) removeTemp() error { return osfile.UnlessMissing(l.dir.Remove(tempName)) }

// cut moves the end of the log to the start of a segment, and returns that. A reader of the
// old log gets there by the skip, and so only if it has read all before it.
func (l *Log) cut(restart bool) uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	l.skipTo(roundUp(l.append(func(b []byte) []byte { return append(b, skipPayload...) }), l.size))
	if restart {
		l.sealed = nil
	}
	return l.end.Load()
}

// switchTo makes the snapshot at cut, which has been written, the directory's.
func (l *Log) switchTo(cut uint64, size int64, restart bool) error {
	l.syncing.lock()
	defer l.syncing.unlock()
	err := l.checkOwner()
	if err == nil {
		err = l.dir.Rename(tempName, snapshots.name(cut))
	}
	if err != nil {
		return errors.Join(err, l.removeTemp())
	}
	commit := func() error {
		if err := l.dir.Sync(); err != nil {
			return err
		}
		return l.commit(head{l.size, cut, max(cut, l.head.synced)})
	}
	if !restart {
		l.writeUpTo(cut) // for those who follow the log
		err = l.attempt(commit)
	} else if err = l.renewFiles(cut); err == nil {
		err = commit()
	}
	if err != nil {
		// The head may or may not name the new snapshot. Once it is known not to,
		// that can go, and give back its room.
		if l.commit(l.head) == nil {
			_ = l.dir.Remove(snapshots.name(cut))
		}
		return err
	}

	l.dropBefore(cut)
	l.synced.advance(cut)
	_ = l.closeSegments(cut / l.size) // They are needless now.
	l.forgetSizes(cut, restart)
	l.sizes[snapshots.name(cut)] = size
	if restart {
		l.clear(&l.broken)
	}
	return nil
}

// renewFiles trusts nothing that the log would use from the cut on.
func (l *Log) renewFiles(cut uint64) error {
	f, err := l.dir.Edit(headName)
	if err != nil {
		return err
	}
	_ = l.headFile.Close()
	l.headFile = f
	l.writing.Lock()
	defer l.writing.Unlock()
	return errors.Join(f.Truncate(int64(headSize)), l.syncFrom(cut, true))
}

// dropBefore counts all before the cut as written.
func (l *Log) dropBefore(cut uint64) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.appending.Lock()
	defer l.appending.Unlock()
	covered := func(r run) bool { return r.position < cut }
	l.backlog, l.sealed = slices.DeleteFunc(l.backlog, covered), slices.DeleteFunc(l.sealed, covered)
	if l.gap <= cut {
		l.gap = 0
	}
	l.written.advance(cut)
}

// forgetSizes stops watching the files that the snapshot at cut has replaced.
func (l *Log) forgetSizes(cut uint64, restart bool) {
	for name := range l.sizes {
		if n := segments.among([]string{name}); restart || len(n) == 0 || n[0] < cut/l.size {
			delete(l.sizes, name)
		}
	}
}

// Tidy removes the files that the head has no use for.
func (l *Log) Tidy() error {
	l.syncing.lock()
	cut, err := l.head.cut, l.checkOwner()
	l.syncing.unlock()
	if err != nil {
		return err
	}
	names, err := l.dir.List()
	for _, n := range snapshots.among(names) {
		if n != cut || n == 0 {
			err = errors.Join(err, l.dir.Remove(snapshots.name(n)))
		}
	}
	for _, n := range segments.among(names) {
		if n < cut/l.size {
			err = errors.Join(err, l.dir.Remove(segments.name(n)))
		}
	}
	return errors.Join(err, l.removeTemp())
}
