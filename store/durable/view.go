package durable

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/osfile"
)

// view is the [change.Log] of a read-only store. It keeps the outbox in memory, so that a
// snapshot of that store has the pending expiries too.
type view struct {
	*outbox
	snapshotBytes, logBytes int64
}

type readOnlyError struct{}

func (readOnlyError) Error() string { return "the directory was opened read-only" }
func (readOnlyError) Unwrap() error { return store.ErrReadOnly }

func (*view) Refusal(bool) error                  { return readOnlyError{} }
func (*view) Await(context.Context, uint64) error { return nil }
func (*view) Sync(context.Context) error          { return nil }

func (v *view) Append(batch []change.Record) uint64 {
	v.keepAll(batch)
	return 1
}

var errNoStore = errors.New("it holds no store")

func openView(dir disk.Dir, options store.Options, sizes sizes) (*Store, error) {
	f, err := read(dir, options, sizes)
	if err == nil && f.image.Fresh {
		err = errNoStore
	}
	if err != nil {
		return nil, errors.Join(err, f.discard())
	}
	f.image.Close()
	return &Store{Store: f.store, view: f.installView()}, nil
}

func (f *found) installView() *view {
	v := &view{f.outbox, f.image.Snapshot.Size, f.image.LogBytes()}
	f.core.SetLog(v)
	f.stage.Install(func() {})
	return v
}

// offline is the options of a store that only holds what a directory does.
var offline = store.Options{ManualSweep: true}

// Snapshot writes what dir holds to w, as [store.Store.Save] would. That includes every
// write that has been acknowledged, and the expiries that are due or wait to be told.
// It changes nothing and takes no lock, so it can back up a store that another process has
// open. It needs the memory that the store does.
func Snapshot(dir string, w io.Writer) error {
	s, err := openPath(dir, Options{Store: offline, ReadOnly: true}, realSizes)
	if err != nil {
		return fmt.Errorf("read %s: %w", dir, err)
	}
	return errors.Join(s.Save(w), s.Close())
}

// Backup is [Snapshot] to a file, which appears whole or not at all, and is synced. A file
// that exists is replaced, and keeps its owner and permissions.
func Backup(dir, file string) error {
	path, err := osfile.Resolve(file)
	if err == nil && isStoreFile(filepath.Base(path)) {
		if _, missing := os.Stat(filepath.Join(filepath.Dir(path), disk.HeadName)); missing == nil {
			err = errors.New("the store in that directory may use the name")
		}
	}
	if err == nil { // The temporary name is its own, since nothing keeps two backups apart.
		temp := fmt.Sprintf("%s.wilt-tmp-%x", path, rand.Uint32())
		err = osfile.Replace(path, temp, func(w io.Writer) error { return Snapshot(dir, w) })
	}
	if err != nil {
		return fmt.Errorf("back up to %s: %w", file, err)
	}
	return nil
}

func isStoreFile(name string) bool {
	return strings.HasPrefix(name, "wilt.") || strings.HasPrefix(name, "wilt-")
}
