// Package disk is the little of a file system that a durable store uses, behind
// an interface, so that tests can cut its power.
package disk

import (
	"io"
	"time"
)

// HeadName is the file that every store has. Its owner is that of the others.
const HeadName = "wilt.head"

// Dir is one flat directory. Which names it has survives a power cut only after
// its Sync, and what a file holds only after the file's.
type Dir interface {
	// List returns the names in order.
	List() ([]string, error)
	Stat(name string) (Info, error)
	// Open opens a file for reading. It stays readable if it is removed.
	Open(name string) (File, error)

	// TryLock makes the caller the one writer, or gives osfile.ErrLocked. The methods
	// below are for that writer.
	TryLock() error
	// KeepLock mends the lock if need be, and fails if another could be writing.
	KeepLock() error
	Unlock() error

	// Edit opens a file for writing, and makes it if need be.
	Edit(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
}

// Info describes a file.
type Info struct {
	Size    int64
	Written time.Time
}

// File is an open file. What WriteAt has written survives the process.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
	// Named reports whether the name that it was opened by still leads to it.
	Named() bool
}
