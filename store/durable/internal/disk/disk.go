// Package disk is the little of a file system that a durable store uses, behind
// an interface, so that tests can cut its power.
package disk

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Dir is one flat directory. Which names it has survives a power cut only after
// its Sync, and what a file holds only after the file's.
type Dir interface {
	// List returns the names in order.
	List() ([]string, error)
	// Open opens a file for reading.
	Open(name string) (File, error)
	// Edit opens a file for writing, and makes it if need be. If mapped is not
	// zero, the file will be written from front to back, up to that size, and
	// writing a part for the second time should be as cheap as can be.
	Edit(name string, mapped int) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
}

// File is an open file. What WriteAt has written survives the process. Sync may
// run beside WriteAt; no other two calls may overlap.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

// OS is the directory at a path.
type OS string

// Make makes the directory and its missing parents, to last.
func (d OS) Make() error {
	if _, err := os.Stat(string(d)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := OS(filepath.Dir(string(d)))
	if parent != d { // as it is for a drive that does not exist
		if err := parent.Make(); err != nil {
			return err
		}
	}
	if err := os.Mkdir(string(d), 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return parent.Sync()
}

// Path returns the path of a file in the directory.
func (d OS) Path(name string) string { return filepath.Join(string(d), name) }

// List implements [Dir].
func (d OS) List() ([]string, error) {
	entries, err := os.ReadDir(string(d))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names, err
}

// Open implements [Dir].
func (d OS) Open(name string) (File, error) { return os.Open(d.Path(name)) }

// Edit implements [Dir].
func (d OS) Edit(name string, mapped int) (File, error) {
	f, err := os.OpenFile(d.Path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return tuned(f, mapped), nil
}

// Rename implements [Dir].
func (d OS) Rename(from, to string) error { return os.Rename(d.Path(from), d.Path(to)) }

// Remove implements [Dir].
func (d OS) Remove(name string) error { return os.Remove(d.Path(name)) }

// Sync implements [Dir].
func (d OS) Sync() error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory.
	}
	f, err := os.Open(string(d))
	if err != nil {
		return err
	}
	return errors.Join(fsync(f), f.Close())
}

// fsync is a variable so that a test can see it called.
var fsync = (*os.File).Sync
