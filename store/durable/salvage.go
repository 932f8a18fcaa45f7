package durable

import (
	"errors"
	"fmt"
	"slices"

	"github.com/wilt/wilt/store/durable/internal/disk"
)

// Salvage makes a directory for which Open gives [ErrDamaged] hold what precedes
// the damage, and returns an account of that for a person. It does nothing to a
// sound directory, and then returns "".
//
// All that follows the damage is lost, deletions too: what was revoked may be
// back. If the damage is in the snapshot, only some of the keys are kept, as they
// were at the last compaction. The old files stay, as copies under other names.
func Salvage(dir string) (account string, err error) {
	d, err := openDir(dir, false)
	if err == nil {
		account, err = salvage(d, realSizes)
		err = errors.Join(err, d.Close())
	}
	if err != nil {
		return "", fmt.Errorf("salvage %s: %w", dir, err)
	}
	return account, nil
}

func salvage(dir disk.Dir, sizes sizes) (account string, err error) {
	names, err := dir.List()
	if err == nil && !slices.ContainsFunc(names, isStoreFile) {
		err = errNoStore // before a lock file is left in somebody's directory
	}
	if err == nil {
		err = dir.TryLock()
	}
	if err != nil {
		return "", err
	}
	f, damage := read(dir, offline, sizes)
	defer func() { err = errors.Join(err, f.discard(), dir.Unlock()) }()
	if damage == nil && f.image.Fresh {
		damage = errNoStore
	}
	if !errors.Is(damage, ErrDamaged) {
		return "", damage
	}
	f.installView()
	prefix, err := f.image.Salvage(f.core.Save)
	kept := f.store.Stats()
	return fmt.Sprintf("%v\nkept keys: %d, fields: %d; the old files are copied to %s*", damage, kept.Keys, kept.Fields, prefix), err
}
