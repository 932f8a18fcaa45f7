package osfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Owner is whom a store's files belong to. Whoever makes another gives it to them, so
// that a run as root does not lock a service out of its own data.
type Owner struct {
	uid, gid int
	// like is the file whose permissions new ones get, or nil if there is none yet.
	like fs.FileInfo
}

// OwnerOf returns the owner of a file. One that does not exist belongs to the caller
// or, if that is root, to the owner of its directory.
func OwnerOf(path string) (Owner, error) {
	info, err := os.Stat(path)
	if err == nil {
		uid, gid := idsOf(info)
		return Owner{uid, gid, info}, nil
	} else if !errors.Is(err, fs.ErrNotExist) {
		return Owner{}, err
	}
	o := Owner{uid: -1, gid: -1}
	if info, err = os.Stat(filepath.Dir(path)); err == nil && os.Geteuid() == 0 {
		o.uid, o.gid = idsOf(info)
	}
	return o, err
}

// give hands over a file that the caller has just made.
func (o Owner) give(f *os.File) error {
	info, err := f.Stat()
	if err == nil && o.like != nil && o.like.Mode().Perm() != info.Mode().Perm() {
		err = f.Chmod(o.like.Mode().Perm())
	}
	if err != nil {
		return err
	}
	uid, gid := idsOf(info)
	if uid == o.uid && gid == o.gid {
		return nil
	}
	const groupReadsAndWrites = 0o060
	switch err := Chown(f, o.uid, o.gid); {
	case err == nil, o.like == nil, uid == o.uid:
		return nil // Nobody loses access.
	case o.like.Mode()&groupReadsAndWrites == groupReadsAndWrites && Chown(f, -1, o.gid) == nil:
		return nil // The data is a group's.
	default:
		return fmt.Errorf("the data belongs to user %d, so run as that user: %w", o.uid, err)
	}
}

// Foreign reports whether there is data, and it is another user's.
func (o Owner) Foreign() bool { return o.like != nil && o.uid != os.Geteuid() }

// Create makes a file for the owner, by way of open. It fails if the name exists, and so
// never writes through a link.
func (o Owner) Create(open func(string, int, fs.FileMode) (*os.File, error), remove func(string) error, name string) (*os.File, error) {
	f, err := open(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, err
	}
	if err := o.give(f); err != nil {
		return nil, errors.Join(err, f.Close(), remove(name))
	}
	return f, nil
}

// Mkdir makes a directory for the owner.
func (o Owner) Mkdir(path string) error {
	if err := os.Mkdir(path, 0o700); err != nil {
		return err
	}
	if o.uid > 0 {
		_ = os.Lchown(path, o.uid, o.gid) // It is new, so nobody loses access if this fails.
	}
	return nil
}
