package snapfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/wilt/wilt/store/internal/osfile"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// tempSuffix is fixed, which the lock makes safe, so that crashes cannot pile files up.
const tempSuffix = ".wilt-tmp"

// replace gives path the contents that write produces. The caller holds the lock.
func replace(path string, write func(io.Writer) error) error {
	if err := osfile.UnlessMissing(os.Remove(path + tempSuffix)); err != nil {
		return err
	}
	return osfile.Replace(path, path+tempSuffix, write)
}

var errRehearsed = errors.New("rehearsed")

// rehearseReplace checks that replace can work, and clears away what an
// interrupted one has left. Only a rename shows that a file is no mount point,
// nor another user's in a sticky directory, so it replaces one with itself.
func rehearseReplace(path string) error {
	write := func(w io.Writer) error { return copySnapshot(w, path) }
	old, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		write = func(io.Writer) error { return errRehearsed }
	} else if err != nil {
		return err
	}
	switch err := replace(path, write); {
	case errors.Is(err, errRehearsed):
		return nil
	case osfile.IsFull(err):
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
	for in := snapshot.NewReader(io.TeeReader(src, w)); ; {
		switch r, err := in.Next(); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case r.Kind == snapshot.Expiries:
			return ErrHasListener
		}
	}
}
