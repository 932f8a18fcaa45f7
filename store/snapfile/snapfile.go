package snapfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"

	"github.com/gofrs/flock"

	"github.com/wilt/wilt/store"
)

// ErrLocked reports a path that another [File] has open.
var ErrLocked = errors.New("in use by another store")

// File is the snapshot file of one store. It is safe for concurrent use.
type File struct {
	store *store.Store
	path  string // absolute, and free of symbolic links

	mu   sync.Mutex // orders saves, so that an older state never replaces a newer
	lock *flock.Flock
}

// Open locks path and, if the file exists, replaces the contents of s with it.
// Its directory must exist. A symbolic link is followed, and stays a link.
//
// Open fails with [ErrLocked] if the path is in use, and with the errors of
// [store.Store.Restore] if the file is not a whole snapshot, as an empty file
// is not. It also fails if it cannot replace the file, rather than let a later
// Save lose data; it finds out by replacing the file with a copy of itself. After
// an error, s and the file's contents are unchanged.
//
// Subscribe before Open, to hear of what has expired since the file was saved.
func Open(path string, s *store.Store) (*File, error) {
	f, err := open(path, s)
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", path, err)
	}
	return f, nil
}

func open(path string, s *store.Store) (*File, error) {
	if s == nil {
		return nil, fmt.Errorf("%w: nil store", store.ErrInvalidArgument)
	}
	path, err := resolve(path)
	if err != nil {
		return nil, err
	}
	f := &File{store: s, path: path, lock: flock.New(path + ".lock")}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrLocked
	}
	if err := f.load(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *File) load() error {
	if err := rehearseReplace(f.path); err != nil {
		return err
	}
	src, err := os.Open(f.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	defer src.Close()
	return f.store.Restore(src)
}

// Save replaces the file with a snapshot of the store, and returns when that is
// on the disk. At every moment, and after any error, the file is a whole
// snapshot: the previous one or this one. It keeps its permission bits; a new
// file is for its owner alone. After Close, Save fails with [fs.ErrClosed].
func (f *File) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := fs.ErrClosed
	if f.lock.Locked() {
		err = replace(f.path, f.store.Save)
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", f.path, err)
	}
	return nil
}

// Close waits for a Save in progress and releases the lock. It neither saves
// nor closes the store, and may be repeated.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.lock.Unlock()
}
