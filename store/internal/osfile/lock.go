package osfile

import (
	"errors"
	"io/fs"
	"os"
	"sync"

	"github.com/gofrs/flock"
)

// ErrLocked reports a lock that another store holds.
var ErrLocked = errors.New("in use by another store")

// held keeps each lock's file from the collector, which would close and so unlock it.
var held sync.Map

// Lock is a lock on a file. It ends with Unlock or with its process, and in no other way.
type Lock struct {
	owner Owner
	file  *flock.Flock
}

// TryLock locks the file at path, which it makes for owner if need be.
func TryLock(path string, owner Owner) (*Lock, error) {
	f, err := owner.Create(os.OpenFile, os.Remove, path)
	if err == nil {
		err = f.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	return TryLockExisting(path, owner)
}

// TryLockExisting is TryLock that makes nothing. Path may name a directory.
func TryLockExisting(path string, owner Owner) (*Lock, error) {
	file := flock.New(path, flock.SetFlag(os.O_RDONLY))
	switch locked, err := file.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrLocked
	}
	held.Store(file, nil)
	return &Lock{owner, file}, nil
}

// Lost reports whether the locked file has been removed or replaced. Others can then
// lock its path.
func (l *Lock) Lost() bool {
	locked, lockedErr := l.file.Stat()
	named, namedErr := os.Stat(l.file.Path())
	return lockedErr != nil || namedErr != nil || !os.SameFile(locked, named)
}

// Renew takes the lock anew if it is lost.
func (l *Lock) Renew() error {
	if !l.Lost() {
		return nil
	}
	renewed, err := TryLock(l.file.Path(), l.owner)
	if err != nil {
		return err
	}
	err = l.Unlock()
	*l = *renewed
	return err
}

// Unlock ends the lock. It may be repeated.
func (l *Lock) Unlock() error {
	held.Delete(l.file)
	return l.file.Unlock()
}
