package snapfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/osfile"
)

// ErrLocked reports a path that another [File] has open.
var ErrLocked = osfile.ErrLocked

// ErrHasListener reports a backup of a durable store that has an OnExpired. A save would
// drop the expiries that it keeps for that handler, so restore it into a directory instead.
var ErrHasListener = errors.New("it is a backup of a directory with expiries to tell, which only a directory can keep")

// File is the snapshot file of one store. It is safe for concurrent use.
type File struct {
	store *store.Store
	path  string // absolute, and free of symbolic links

	mu   sync.Mutex   // orders saves, so that an older state never replaces a newer
	lock *osfile.Lock // nil once closed
	last fs.FileInfo  // the file as it was loaded or saved, or nil
}

// Open locks path and, if the file exists, replaces the contents of s with it.
// Its directory must exist. A symbolic link is followed, and stays a link.
//
// Open fails with [ErrLocked] if the path is in use, with [ErrHasListener], and with the errors of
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
	path, err := osfile.Resolve(path)
	if err != nil {
		return nil, err
	}
	owner, err := osfile.OwnerOf(path)
	if err != nil {
		return nil, err
	}
	f := &File{store: s, path: path}
	if f.lock, err = osfile.TryLock(path+".lock", owner); err != nil {
		return nil, err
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
	if f.last, err = src.Stat(); err != nil {
		return err
	}
	return f.store.Restore(src)
}

// Save replaces the file with a snapshot of the store, and returns when that is
// on the disk. At every moment, and after any error, the file is a whole
// snapshot: the previous one or this one. It keeps its owner and its permission
// bits; a new file is for its owner alone. After Close, Save fails with [fs.ErrClosed].
//
// If the lock file was removed, Save makes it anew. It fails with [ErrLocked] if
// another store has used the path meanwhile.
func (f *File) Save() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := fs.ErrClosed
	if f.lock != nil {
		err = f.save()
	}
	if err != nil {
		return fmt.Errorf("save %s: %w", f.path, err)
	}
	return nil
}

func (f *File) save() error {
	if err := f.keepLock(); err != nil {
		return err
	}
	err := replace(f.path, func(w io.Writer) error {
		if err := f.store.Save(w); err != nil {
			return err
		}
		return f.keepLock() // A large store takes a while.
	})
	if !f.lock.Lost() {
		f.last, _ = os.Stat(f.path)
	}
	return err
}

// keepLock renews a lost lock, unless a save would then overwrite another store's.
func (f *File) keepLock() error {
	if !f.lock.Lost() {
		return nil
	}
	if now, err := os.Stat(f.path); err == nil && (f.last == nil || !os.SameFile(now, f.last) || !now.ModTime().Equal(f.last.ModTime())) {
		return fmt.Errorf("the lock file was removed, and the file has been %w since", ErrLocked)
	}
	return f.lock.Renew()
}

// Close waits for a Save in progress and releases the lock. It neither saves
// nor closes the store, and may be repeated.
func (f *File) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	lock := f.lock
	if f.lock = nil; lock == nil {
		return nil
	}
	return lock.Unlock()
}
