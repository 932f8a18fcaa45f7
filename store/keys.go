package store

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// Exists counts the keys that exist. A key named twice counts twice.
//
// Redis: EXISTS.
func (o *ops) Exists(keys ...string) (count int, err error) {
	if len(keys) == 1 {
		held, err := o.Type(keys[0])
		return oneIf(held != TypeNone), err
	}
	err = o.caller.Atomically(engine.Scope{Keys: keys, ReadOnly: true}, func(tx *engine.Transaction) error {
		count = countExisting(tx, keys)
		return nil
	})
	return count, err
}

func countExisting(tx *engine.Transaction, keys []string) (count int) {
	for _, key := range keys {
		k := tx.Open(key)
		count += oneIf(k.Exists())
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
	k, err := o.caller.Read(key, engine.Any)
	if err != nil {
		return TypeNone, err
	}
	defer k.Release()
	switch {
	case !k.Exists():
		return TypeNone, nil
	case k.IsString():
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
		deleted, err := o.delIf(keys[0], engine.Any, always)
		return oneIf(deleted), err
	}
	err = o.caller.Atomically(engine.Scope{Keys: keys}, func(tx *engine.Transaction) error {
		for _, key := range keys {
			k := tx.Open(key)
			count += oneIf(k.Delete())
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
	_, err := o.transfer(from, to, move, always)
	return err
}

// RenameNX is Rename if to does not exist, and reports whether it renamed.
//
// Redis: RENAMENX.
func (o *ops) RenameNX(from, to string) (bool, error) {
	return o.transfer(from, to, move, ifAbsent)
}

// Copy gives another key a copy of a key's contents and all their deadlines,
// whatever that held. A missing key gives [ErrNotFound], and copying a key to
// itself [ErrInvalidArgument].
//
// Redis: COPY REPLACE.
func (o *ops) Copy(from, to string) error {
	_, err := o.transfer(from, to, duplicate, always)
	return err
}

// CopyNX is Copy if to does not exist, and reports whether it copied.
//
// Redis: COPY.
func (o *ops) CopyNX(from, to string) (bool, error) {
	return o.transfer(from, to, duplicate, ifAbsent)
}

type transferKind bool

const (
	move      transferKind = false
	duplicate transferKind = true
)

func (o *ops) transfer(from, to string, how transferKind, g *guard) (done bool, err error) {
	err = o.caller.Atomically(engine.Scope{Keys: []string{from, to}}, func(tx *engine.Transaction) error {
		if how == duplicate && from == to {
			return fmt.Errorf("%w: cannot copy a key to itself", ErrInvalidArgument)
		}
		source := tx.Open(from)
		object := source.Object()
		if object == nil {
			return ErrNotFound
		}
		if target := tx.Open(to); !g.allowsKey(&target) {
			return nil
		}
		size := engine.Size(max(len(to)-len(from), 0))
		if len(to) > MaxStringBytes {
			size = engine.TooLarge
		} else if how == duplicate {
			size += engine.Size(object.Bytes())
		}
		if _, err := tx.Admit(expiry.Keep(), size, to); err != nil {
			return err
		}
		// Looking for room may have replaced the object, if a Save has it frozen.
		source = tx.Open(from)
		object, done = source.Object(), true
		switch target := tx.Open(to); {
		case how == duplicate:
			target.Verb = change.Copied
			target.Put(object.Copy(to), from)
		case from != to:
			target.Verb = change.Renamed
			target.Put(object.Clone(to), from)
			source = tx.Open(from)
			source.Verb = change.Renamed
			source.Delete()
		}
		return nil
	})
	return done, err
}
