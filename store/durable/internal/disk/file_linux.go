package disk

import (
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"syscall"
)

// file overwrites through a shared mapping, if it has one. The mapping is the
// kernel's own cache of the file, so a copy into it survives the process as a
// write does, and takes no system call.
type file struct {
	*os.File
	mapping []byte
	// backed is how far system calls have written. The disk has granted that
	// room, whereas touching the mapping beyond it would be a fault.
	backed int64
}

func tuned(f *os.File, mapped int) File {
	// With a size of zero, or on a file system that cannot map, there is no mapping.
	mapping, _ := syscall.Mmap(int(f.Fd()), 0, mapped, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_SHARED)
	return &file{File: f, mapping: mapping}
}

func (f *file) WriteAt(p []byte, offset int64) (int, error) {
	end := offset + int64(len(p))
	if end <= min(f.backed, int64(len(f.mapping))) && copied(f.mapping[offset:], p) {
		return len(p), nil
	}
	n, err := f.File.WriteAt(p, offset)
	f.backed = max(f.backed, offset+int64(n))
	return n, err
}

// copied reports false if the kernel refused a page, as a failing disk or a full
// copy-on-write file system makes it do. The system call will then say why.
func copied(to, from []byte) (ok bool) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { ok = recover() == nil }()
	copy(to, from)
	return
}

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

func (f *file) Close() (err error) {
	if f.mapping != nil {
		err = syscall.Munmap(f.mapping)
		f.mapping = nil
	}
	return errors.Join(err, f.File.Close())
}
