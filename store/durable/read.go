package durable

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/wal"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/inside"
)

// found is what a directory holds, staged for a store that is still empty.
type found struct {
	store *store.Store
	core  inside.Core
	stage inside.Stage
	image *wal.Image
	// snapshotMemory is the memory that the snapshot alone took.
	snapshotMemory int64
	debts          debts
}

// read changes no file. If the error is ErrDamaged, the result has what precedes
// the damage. After any error, the result needs discard.
func read(dir disk.Dir, options store.Options, sizes sizes) (*found, error) {
	f := &found{}
	var err error
	if f.store, err = store.New(options); err != nil {
		return f, err
	}
	f.core = inside.Of(f.store)
	f.stage = f.core.Stage()
	if f.image, err = wal.Look(dir, sizes.segment); err != nil && !errors.Is(err, ErrDamaged) {
		return f, err
	}
	return f, errors.Join(err, f.image.Replay(f.load, f.apply))
}

func (f *found) load(snapshot io.Reader) error {
	err := f.stage.Load(snapshot)
	f.snapshotMemory = f.stage.Bytes()
	return err
}

func (f *found) apply(payload string) (err error) {
	var e effect.Effect
	for in := (effect.Decoder{Rest: payload}); in.Rest != "" && err == nil; {
		switch err = in.Next(&e); {
		case err != nil:
		case e.Kind == effect.Owe || e.Kind == effect.OweHash || e.Kind == effect.Told:
			f.debts.note(&e)
		default:
			err = f.stage.Apply(&e)
		}
	}
	return err
}

func (f *found) discard() error {
	if f.image != nil {
		f.image.Close()
	}
	if f.store == nil {
		return nil
	}
	return f.store.Close()
}

// offline is the options of a store that only holds what a directory does.
var offline = store.Options{ManualSweep: true}

var errNoStore = errors.New("it holds no store")

// Snapshot writes what dir holds to w, as [store.Store.Save] would. It changes
// nothing and takes no lock, so it can back up a store that another process has
// open. It needs the memory that the store does.
func Snapshot(dir string, w io.Writer) error {
	d, err := dirAt(dir)
	if err == nil {
		err = snapshot(d, w, realSizes)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w", dir, err)
	}
	return nil
}

func snapshot(dir disk.Dir, w io.Writer, sizes sizes) error {
	f, err := read(dir, offline, sizes)
	// A compaction that ends while the files are being opened looks like damage,
	// but leaves another cut.
	for again := true; again && errors.Is(err, ErrDamaged); {
		cut := f.image.Cut()
		_ = f.discard()
		f, err = read(dir, offline, sizes)
		again = f.image.Cut() != cut
	}
	if err == nil && f.image.Fresh {
		err = errNoStore
	}
	if err == nil {
		f.stage.Install(nil)
		err = f.store.Save(w)
	}
	return errors.Join(err, f.discard())
}

// Salvage makes a directory for which Open gives [ErrDamaged] hold what precedes
// the damage, and returns an account of that for a person. It does nothing to a
// sound directory, and then returns "".
//
// All that follows the damage is lost, deletions too: what was revoked may be
// back. If the damage is in the snapshot, only some of the keys are kept, as they
// were at the last compaction. The old files stay, as copies under other names.
func Salvage(dir string) (account string, err error) {
	d, err := dirAt(dir)
	var files []os.DirEntry
	if err == nil {
		files, err = os.ReadDir(dir)
	}
	if err == nil && !slices.ContainsFunc(files, func(f os.DirEntry) bool { return strings.HasPrefix(f.Name(), "wilt") }) {
		err = errNoStore // before a lock file is left in somebody's directory
	}
	var unlock func() error
	if err == nil {
		unlock, err = lock(d, 0)
	}
	if err == nil {
		account, err = salvage(d, realSizes)
		err = errors.Join(err, unlock())
	}
	if err != nil {
		return "", fmt.Errorf("salvage %s: %w", dir, err)
	}
	return account, nil
}

func salvage(dir disk.Dir, sizes sizes) (string, error) {
	f, damage := read(dir, offline, sizes)
	if damage == nil && f.image.Fresh {
		damage = errNoStore
	}
	if !errors.Is(damage, ErrDamaged) {
		return "", errors.Join(damage, f.discard())
	}
	f.stage.Install(nil)
	j := newJournal(f, Options{}, sizes)
	prefix, err := f.image.Salvage(func(log *wal.Log) wal.Saver {
		j.log = log
		return j.save
	})
	kept := f.store.Stats()
	return fmt.Sprintf("%v\nkept keys: %d, fields: %d; the old files are copied to %s*", damage, kept.Keys, kept.Fields, prefix),
		errors.Join(err, f.discard())
}
