package store

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
)

// Exists counts the keys that exist. A key named twice counts twice.
//
// Redis: EXISTS.
func (o *ops) Exists(keys ...string) (count int, err error) {
	if len(keys) == 1 {
		held, err := o.Type(keys[0])
		return oneIf(held != TypeNone), err
	}
	err = o.across(keys, false, func(tx *transaction) error {
		count = tx.countExisting(keys)
		return nil
	})
	return count, err
}

func (tx *transaction) countExisting(keys []string) (count int) {
	for _, key := range keys {
		c := tx.open(key)
		count += oneIf(c.Resolve())
	}
	return count
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// Type returns what a key holds, or [TypeNone].
//
// Redis: TYPE.
func (o *ops) Type(key string) (Type, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeNone); err != nil {
		return TypeNone, err
	}
	switch {
	case !c.Resolve():
		return TypeNone, nil
	case c.IsString():
		return TypeString, nil
	default:
		return TypeHash, nil
	}
}

// Del deletes keys of either type, and counts those that existed. The size of a
// hash does not matter to it, unless fields are due and have yet to be removed.
//
// Redis: DEL, UNLINK, DELEX.
func (o *ops) Del(keys ...string) (count int, err error) {
	if len(keys) == 1 {
		deleted, err := o.delIf(keys[0], TypeNone, always)
		return oneIf(deleted), err
	}
	err = o.across(keys, true, func(tx *transaction) error {
		for _, key := range keys {
			c := tx.open(key)
			count += oneIf(c.Delete())
		}
		return nil
	})
	return count, err
}

// Rename moves a key's contents and all their deadlines to another key, whatever
// that held. A missing key gives [ErrNotFound]. Subscribers hear that from was
// deleted.
//
// Redis: RENAME.
func (o *ops) Rename(from, to string) error {
	_, err := o.carry(from, to, move, always)
	return err
}

// RenameNX is Rename if to does not exist, and reports whether it renamed.
//
// Redis: RENAMENX.
func (o *ops) RenameNX(from, to string) (bool, error) {
	return o.carry(from, to, move, ifAbsent)
}

// Copy gives another key a copy of a key's contents and all their deadlines,
// whatever that held. A missing key gives [ErrNotFound], and copying a key to
// itself [ErrInvalidArgument].
//
// Redis: COPY REPLACE.
func (o *ops) Copy(from, to string) error {
	_, err := o.carry(from, to, duplicate, always)
	return err
}

// CopyNX is Copy if to does not exist, and reports whether it copied.
//
// Redis: COPY.
func (o *ops) CopyNX(from, to string) (bool, error) {
	return o.carry(from, to, duplicate, ifAbsent)
}

type carriage bool

const (
	move      carriage = false
	duplicate carriage = true
)

func (o *ops) carry(from, to string, how carriage, g guard) (carried bool, err error) {
	err = o.across([]string{from, to}, true, func(tx *transaction) error {
		if how == duplicate && from == to {
			return fmt.Errorf("%w: cannot copy a key to itself", ErrInvalidArgument)
		}
		source := tx.open(from)
		object := source.Object()
		if object == nil {
			return ErrNotFound
		}
		if target := tx.open(to); !g.holds(&target) {
			return nil
		}
		size := payload(max(len(to)-len(from), 0))
		if len(to) > MaxStringBytes {
			size = tooLarge
		} else if how == duplicate {
			size += payload(object.Bytes())
		}
		if _, err := tx.prepareAll(expiry.Keep(), size); err != nil {
			return err
		}
		// Looking for room may have replaced the object, if a Save has it frozen.
		source = tx.open(from)
		object, carried = source.Object(), true
		switch target := tx.open(to); {
		case how == duplicate:
			target.Verb = change.Copied
			target.Put(object.Copy(to), from)
		case from != to:
			target.Verb = change.Renamed
			target.Put(object.Clone(to), from)
			source = tx.open(from)
			source.Verb = change.Renamed
			source.Delete()
		}
		return nil
	})
	return carried, err
}
