package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/wilt/wilt/store/internal/osfile"
)

const lockName = "wilt.lock"

// OS is a real directory. It is reached through a handle and not by its path, so a store
// never writes to another directory that has taken its place, nor through a link that
// leads out of it. On Windows, files that are opened this way can be removed while open.
type OS struct {
	path  string
	root  *os.Root
	owner osfile.Owner
	// The directory itself is locked too, where that is possible, since nobody can remove
	// it as easily as a file.
	dirLock, fileLock *osfile.Lock
}

// Open opens the directory at an absolute path.
func Open(path string) (*OS, error) {
	root, err := os.OpenRoot(path)
	return &OS{path: path, root: root}, err
}

// Close closes the handle.
func (d *OS) Close() error { return d.root.Close() }

// Make makes a directory and its missing parents, to last.
func Make(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if parent != path { // as it is for a drive that does not exist
		if err := Make(parent); err != nil {
			return err
		}
	}
	owner, err := osfile.OwnerOf(path)
	if err != nil {
		return err
	}
	if err := owner.Mkdir(path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return osfile.SyncDir(os.Open, parent)
}

// TryLock implements [Dir].
func (d *OS) TryLock() (err error) {
	if d.moved() { // while the caller waited
		root, err := os.OpenRoot(d.path)
		if err != nil {
			return err
		}
		_ = d.root.Close()
		d.root = root
	}
	if d.owner, err = osfile.OwnerOf(filepath.Join(d.path, HeadName)); err != nil {
		return err
	}
	if d.dirLock, err = osfile.TryLockExisting(d.path, d.owner); errors.Is(err, osfile.ErrLocked) {
		return err
	}
	if d.fileLock, err = osfile.TryLock(filepath.Join(d.path, lockName), d.owner); err == nil {
		err = d.tryOwner()
	}
	if err != nil {
		return errors.Join(err, d.Unlock())
	}
	return nil
}

// tryOwner finds out now, and not at the first new file, whether another user's data can
// be kept theirs.
func (d *OS) tryOwner() error {
	if !d.owner.Foreign() {
		return nil
	}
	const name = "wilt.tmp"
	_ = d.root.Remove(name)
	f, err := d.Edit(name)
	if osfile.IsFull(err) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(f.Close(), d.root.Remove(name))
}

func (d *OS) moved() bool {
	held, heldErr := d.root.Stat(".")
	named, namedErr := os.Stat(d.path)
	return heldErr != nil || namedErr != nil || !os.SameFile(held, named)
}

// KeepLock implements [Dir].
func (d *OS) KeepLock() error {
	if d.moved() {
		return &fs.PathError{Op: "check", Path: d.path, Err: errors.New("the directory was removed, moved or replaced")}
	}
	return d.fileLock.Renew()
}

// Unlock implements [Dir].
func (d *OS) Unlock() (err error) {
	for _, lock := range []*osfile.Lock{d.fileLock, d.dirLock} {
		if lock != nil {
			err = errors.Join(err, lock.Unlock())
		}
	}
	return err
}

// List implements [Dir].
func (d *OS) List() ([]string, error) {
	entries, err := fs.ReadDir(d.root.FS(), ".")
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Stat implements [Dir].
func (d *OS) Stat(name string) (Info, error) {
	info, err := d.root.Stat(name)
	if err != nil {
		return Info{}, err
	}
	return Info{info.Size(), info.ModTime()}, nil
}

// Open implements [Dir].
func (d *OS) Open(name string) (File, error) {
	f, err := d.root.Open(name)
	if err != nil {
		return nil, err
	}
	return &file{f, d, name}, nil
}

// Edit implements [Dir].
func (d *OS) Edit(name string) (File, error) {
	f, err := d.root.OpenFile(name, os.O_RDWR, 0)
	if errors.Is(err, fs.ErrNotExist) {
		f, err = d.owner.Create(d.root.OpenFile, d.root.Remove, name)
	}
	if err != nil {
		return nil, err
	}
	return &file{f, d, name}, nil
}

// Rename implements [Dir].
func (d *OS) Rename(from, to string) error { return d.root.Rename(from, to) }

// Remove implements [Dir].
func (d *OS) Remove(name string) error { return d.root.Remove(name) }

// Sync implements [Dir].
func (d *OS) Sync() error { return osfile.SyncDir(d.root.Open, ".") }

type file struct {
	*os.File
	dir  *OS
	name string
}

func (f *file) Named() bool {
	open, openErr := f.Stat()
	named, namedErr := f.dir.root.Stat(f.name)
	return openErr == nil && namedErr == nil && os.SameFile(open, named)
}
