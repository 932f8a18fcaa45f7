// Package osfile is what packages durable and snapfile both ask of the operating
// system: locks, owners, and files that are replaced whole.
package osfile

import (
	"errors"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"syscall"

	"github.com/natefinch/atomic"
)

// These are variables so that tests can watch them, and make them fail.
var (
	Fsync  = (*os.File).Sync
	Rename = atomic.ReplaceFile
	Chown  = (*os.File).Chown
)

// IsFull reports whether err says that a disk or a quota has no room left.
func IsFull(err error) bool {
	return slices.ContainsFunc(fullErrors, func(full error) bool { return errors.Is(err, full) })
}

// SyncDir makes the names in a directory survive a power cut, where the file system
// has a way to do that. Windows has none, and neither have some shared folders.
func SyncDir(open func(string) (*os.File, error), name string) error {
	if runtime.GOOS == "windows" {
		return nil
	}
	dir, err := open(name)
	if err != nil {
		return err
	}
	if err = Fsync(dir); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// UnlessMissing returns err, or nil if it says that a file does not exist.
func UnlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
