package snapfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/natefinch/atomic"

	"github.com/wilt/wilt/store/internal/snapshot"
)

// These are variables so that tests can watch them, and make them fail.
var (
	fsync  = (*os.File).Sync
	rename = atomic.ReplaceFile
)

// resolve returns the real name of a regular file, which need not exist yet.
// All ways to spell a path then share one lock, and a save replaces the target
// of a link rather than the link.
func resolve(path string) (string, error) {
	// Stat refuses a loop of links, so the walk below ends.
	switch info, err := os.Stat(path); {
	case path == "", err == nil && !info.Mode().IsRegular():
		return "", errors.New("not a regular file")
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return "", err
	}
	if !filepath.IsAbs(path) && runtime.GOOS != "windows" {
		// Abs would cancel ".." against a link in the working directory's name.
		wd, err := os.Getwd()
		if err != nil {
			return "", err
		}
		path = wd + "/" + path
	}
	for {
		dir, name := filepath.Split(path)
		dir, err := filepath.EvalSymlinks(dir + ".")
		if err != nil {
			return "", err
		}
		path = filepath.Join(dir, name)
		target, err := os.Readlink(path)
		if err != nil { // not a link
			return filepath.Abs(path)
		}
		if path = target; !filepath.IsAbs(target) {
			path = dir + string(filepath.Separator) + target
		}
	}
}

// replace gives path the contents that write produces. The caller holds the lock.
func replace(path string, write func(io.Writer) error) error {
	temp, err := createTemp(path)
	if err != nil {
		return err
	}
	err = errors.Join(fill(temp, path, write), temp.Close())
	if err == nil {
		err = rename(temp.Name(), path)
	}
	if err != nil {
		return errors.Join(err, os.Remove(temp.Name()))
	}
	return syncDir(filepath.Dir(path))
}

// rehearseReplace checks that replace can work, and clears away what an
// interrupted one has left. Only a rename shows that a file is no mount point,
// nor another user's in a sticky directory, so it replaces one with itself.
func rehearseReplace(path string) error {
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		temp, err := createTemp(path)
		if err != nil {
			return err
		}
		return errors.Join(temp.Close(), os.Remove(temp.Name()))
	} else if err != nil {
		return err
	}
	switch err := replace(path, func(w io.Writer) error { return copySnapshot(w, path) }); {
	case errors.Is(err, syscall.ENOSPC):
		return nil // There may be room by the time of a save, or less to save.
	case err != nil:
		return err
	}
	return os.Chtimes(path, time.Time{}, old.ModTime()) // which still tells the data's age
}

// copySnapshot fails for anything but a whole snapshot, which is then left alone.
func copySnapshot(w io.Writer, path string) error {
	// A rename would ignore the file's write permission, so it is asked for here.
	src, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer src.Close()
	for in := snapshot.NewReader(io.TeeReader(src, w)); err == nil; {
		_, err = in.Next()
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// createTemp uses a fixed name, which the lock makes safe, so that crashes
// cannot pile files up. It never writes through a link of that name.
func createTemp(path string) (*os.File, error) {
	name := path + ".wilt-tmp"
	if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
}

func fill(temp *os.File, path string, write func(io.Writer) error) error {
	if old, err := os.Stat(path); err == nil {
		if err := temp.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := write(temp); err != nil {
		return err
	}
	return fsync(temp)
}

// syncDir makes a rename in dir survive a power cut.
func syncDir(dir string) error {
	if runtime.GOOS == "windows" {
		return nil // It cannot sync a directory; ReplaceFile writes through instead.
	}
	d, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(fsync(d), d.Close())
}
