package wal

import (
	"errors"
	"io"
	"io/fs"
	"math"
)

// Saver writes a snapshot to w. It calls cut once, at the instant that the
// snapshot shows, while nothing can be appended that would change it.
type Saver func(w io.Writer, cut func()) error

// Compact replaces the log so far with a snapshot, and returns the cut and the
// snapshot's size. Appends go on meanwhile. Frames that save appends after the cut
// are as safe as the snapshot. If the log had failed, it works again afterwards.
//
// Calls of Compact and Close must not overlap.
func (l *Log) Compact(save Saver) (cut uint64, size int64, err error) {
	restart := l.Failure() != nil
	if restart {
		l.syncing.Lock()
		_ = l.closeSegments(math.MaxInt) // They are known to be bad.
		l.syncing.Unlock()
	}
	size, err = l.writeTemp(save, func() { cut = l.cut(restart) })
	if err == nil {
		err = l.dir.Rename(tempName, snapshots.name(cut))
	}
	if err != nil {
		return 0, 0, errors.Join(err, l.removeTemp())
	}
	if err := l.switchTo(cut, restart); err != nil {
		// The head may or may not name the new snapshot. Once it is known not to,
		// that can go, and give back its room.
		l.syncing.Lock()
		undone := l.commit(l.head)
		l.syncing.Unlock()
		if undone == nil {
			_ = l.tidy()
		}
		return 0, 0, err
	}
	return cut, size, l.tidy()
}

func (l *Log) writeTemp(save Saver, cut func()) (size int64, err error) {
	if err := l.removeTemp(); err != nil {
		return 0, err
	}
	f, err := l.dir.Edit(tempName, 0)
	if err != nil {
		return 0, err
	}
	out := io.NewOffsetWriter(f, 0)
	if err = save(out, cut); err == nil {
		err = f.Sync()
	}
	size, _ = out.Seek(0, io.SeekCurrent)
	return size, errors.Join(err, f.Close())
}

func (l *Log) removeTemp() error {
	if err := l.dir.Remove(tempName); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// cut returns the end of the log. For a restart it first moves that to a segment
// of its own. The gap keeps a reader of the old log from straying into the new.
func (l *Log) cut(restart bool) uint64 {
	l.appending.Lock()
	defer l.appending.Unlock()
	if restart {
		l.pending = nil
		l.end.Store((l.end.Load()/l.size + 1) * l.size)
	}
	return l.end.Load()
}

// adopt has the head name the snapshot at cut. It needs l.syncing, as restart does.
func (l *Log) adopt(cut uint64) error {
	if err := l.sync(); err != nil {
		return err
	}
	return l.commit(head{l.size, cut, l.head.synced})
}

// restart is adopt for a log that has failed. Nothing in the new log counts as
// written until the head leads to it.
func (l *Log) restart(cut uint64) error {
	l.writing.Lock()
	end, err := l.writePending()
	l.writing.Unlock()
	if err == nil {
		err = l.syncSegments()
	}
	if err == nil {
		err = l.commit(head{l.size, cut, end})
	}
	if err == nil {
		l.written.Store(end)
		l.synced.Store(end)
		l.restarts.Add(1)
		l.failure.Store(nil)
	}
	return err
}

// switchTo makes the snapshot at cut, which is in place, the directory's.
func (l *Log) switchTo(cut uint64, restart bool) error {
	if err := l.dir.Sync(); err != nil {
		return err
	}
	l.syncing.Lock()
	defer l.syncing.Unlock()
	if restart {
		return l.restart(cut)
	}
	return l.attempt(func() error { return l.adopt(cut) })
}

// tidy removes the files that the head has no use for. The head must be synced.
func (l *Log) tidy() error {
	l.syncing.Lock()
	cut := l.head.cut
	l.syncing.Unlock()
	return errors.Join(
		l.remove(snapshots, func(n uint64) bool { return n != cut || n == 0 }),
		l.remove(segments, func(n uint64) bool { return n < cut/l.size }))
}
