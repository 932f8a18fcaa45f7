package wal

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// sync is stage 3, for all that can be written. It needs l.syncing, as all in this file does.
func (l *Log) sync() error {
	l.writeUpTo(l.end.Load())
	if err := l.broken.get(); err != nil {
		return err
	}
	position, err := l.syncSegments()
	if err != nil || position == l.head.synced {
		return err
	}
	if err := l.checkHead(); err != nil {
		return err
	}
	l.head.synced = position
	err = l.writeHead(l.head)
	l.synced.advance(position)
	return err
}

// syncSegments syncs what has been written, while writers go on, and returns its end.
func (l *Log) syncSegments() (position uint64, err error) {
	l.writing.Lock()
	position, newName := l.written.Load(), l.newName
	l.newName = false
	var dirty []*segment
	for _, s := range l.open {
		if s.dirty {
			s.dirty, dirty = false, append(dirty, s)
		}
	}
	l.writing.Unlock()

	for _, s := range dirty {
		if err := s.Sync(); err != nil {
			return 0, err
		}
	}
	if newName {
		if err := l.dir.Sync(); err != nil {
			return 0, err
		}
	}
	return position, l.closeSegments(position / l.size)
}

// closeSegments closes the segments before the one with that number.
func (l *Log) closeSegments(number uint64) (err error) {
	l.writing.Lock()
	defer l.writing.Unlock()
	l.open = slices.DeleteFunc(l.open, func(s *segment) bool {
		if s.number < number {
			l.sizes[segments.name(s.number)] = s.length
			err = errors.Join(err, s.Close())
		}
		return s.number < number
	})
	return err
}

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

// commit makes h the head, to last. After an error the disk has h or l.head.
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

func tampered(name string) error {
	return fmt.Errorf("%s was removed, replaced or cut short by another program", name)
}

var errForeign = errors.New(headName + " was replaced with another store's, whose files are left alone")

// checkHead fails unless the head on the disk is the one that this log wrote.
func (l *Log) checkHead() error {
	f, named := l.headFile, l.headFile.Named()
	if !named {
		var err error
		if f, err = openIfExists(l.dir, headName); err != nil {
			return err
		} else if f != nil {
			defer f.Close()
		}
	}
	stated, err := readHead(f)
	if err != nil {
		return err
	}
	h, unsound := decodeHead(stated)
	differs := unsound == nil && h != l.head
	// A failure can leave one of the log's own earlier heads in its file.
	l.foreign = differs && (l.foreign || !named || l.broken.get() == nil)
	switch {
	case l.foreign:
		return errForeign
	case unsound != nil || differs || !named:
		return tampered(headName)
	}
	return nil
}

// verify fails unless the directory has every file that the next Open would need.
func (l *Log) verify() error {
	if err := l.dir.KeepLock(); err != nil {
		return err
	}
	if err := l.checkHead(); err != nil {
		return err
	}
	sizes := maps.Clone(l.sizes)
	l.writing.Lock()
	open := slices.Clone(l.open)
	for _, s := range open {
		sizes[segments.name(s.number)] = s.length
	}
	l.writing.Unlock()
	for _, s := range open {
		if !s.Named() {
			return tampered(segments.name(s.number))
		}
	}
	for name, want := range sizes {
		if info, err := l.dir.Stat(name); err != nil || info.Size < want {
			return tampered(name)
		}
	}
	return nil
}

// Verify breaks the log, and fails, if another program has harmed its files.
func (l *Log) Verify() error {
	l.syncing.lock()
	defer l.syncing.unlock()
	return l.attempt(l.verify)
}
