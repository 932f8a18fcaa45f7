package osfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Resolve returns the real name of a regular file, which need not exist yet.
// All ways to spell a path then share one lock, and a save replaces the target
// of a link rather than the link.
func Resolve(path string) (string, error) {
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

// Replace gives path the contents that write produces, by way of a file at temp, which
// must not exist. At every moment path is whole, and it keeps its owner and permissions.
func Replace(path, temp string, write func(io.Writer) error) error {
	owner, err := OwnerOf(path)
	if err != nil {
		return err
	}
	f, err := owner.Create(os.OpenFile, os.Remove, temp)
	if err != nil {
		return err
	}
	if err = write(f); err == nil {
		err = Fsync(f)
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = Rename(temp, path)
	}
	if err != nil {
		return errors.Join(err, UnlessMissing(os.Remove(temp)))
	}
	return SyncDir(os.Open, filepath.Dir(path))
}
