package disk

import (
	"errors"
	"io/fs"
	"syscall"
)

// fdatasync is a variable so that a test can see it called.
var fdatasync = syscall.Fdatasync

// Sync leaves out the file's times, which would cost a commit of the file
// system's journal.
func (f *file) Sync() error {
	for {
		switch err := fdatasync(int(f.Fd())); {
		case err == nil:
			return nil
		case !errors.Is(err, syscall.EINTR):
			return &fs.PathError{Op: "sync", Path: f.Name(), Err: err}
		}
	}
}
