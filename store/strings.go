package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// Get returns a key's string. A missing key gives [ErrNotFound], and a hash
// [ErrWrongType].
//
// Redis: GET.
func (o *ops) Get(key string) (string, error) { return o.caller.Get(key, "", false) }

// GetWithTTL is Get and TTL in one step.
//
// Redis: GET with PTTL or PEXPIRETIME.
func (o *ops) GetWithTTL(key string) (string, expiry.TTL, error) {
	k, err := o.caller.Read(key, engine.String)
	if err != nil {
		return "", expiry.TTL{}, err
	}
	defer k.Release()
	value, err := k.Get()
	if err != nil {
		return "", expiry.TTL{}, err
	}
	return value, k.TTL(k.Deadline()), nil
}

// MGet returns an item for each key, in order. A key that is missing or holds a
// hash gives one that is not found.
//
// Redis: MGET.
func (o *ops) MGet(keys ...string) ([]Item, error) {
	items := make([]Item, len(keys))
	if err := o.caller.GetStrings(keys, func(i int, value string, ttl expiry.TTL) { items[i] = Item{value, ttl} }); err != nil {
		return nil, err
	}
	return items, nil
}

// GetEx is Get, and gives the key a new deadline if it exists. A when that is
// already due deletes the key, whose string is still returned.
//
// Redis: GETEX.
func (o *ops) GetEx(key string, when expiry.When) (_ string, err error) {
	k, err := o.caller.Write(key, engine.String, when, 0)
	if err != nil {
		return "", err
	}
	defer k.Commit(&err)
	value, err := k.Get()
	if until := k.DeadlineFor(k.Deadline()); k.Deletes() || err == nil && until != k.Deadline() {
		k.SetDeadline(until)
	}
	return value, err
}

// GetDel is Get, and deletes the key.
//
// Redis: GETDEL.
func (o *ops) GetDel(key string) (string, error) { return o.GetEx(key, expiry.After(0)) }

// StrLen returns the length of a key's string in bytes. A missing key gives 0,
// and a hash [ErrWrongType].
//
// Redis: STRLEN.
func (o *ops) StrLen(key string) (int, error) {
	value, err := o.Get(key)
	return len(value), unlessNotFound(err)
}

// Set makes key hold value until when, whatever it held before. A deadline that has
// passed deletes the key; the conditional forms count that as setting it. A TTL of zero
// gives [ErrInvalidExpiry].
//
// Redis: SET (with EX, PX, EXAT, PXAT or KEEPTTL), SETEX, PSETEX.
func (o *ops) Set(key, value string, when expiry.When) error {
	_, err := o.setIf(key, value, when, engine.Any, always)
	return err
}

// SetNX is Set if the key does not exist, and reports whether it set it.
//
// Redis: SET NX, SETNX.
func (o *ops) SetNX(key, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, engine.Any, ifAbsent)
}

// SetXX is Set if the key exists, and reports whether it set it.
//
// Redis: SET XX.
func (o *ops) SetXX(key, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, engine.Any, ifPresent)
}

// SetIfEqual is Set if the key holds old, and reports whether it set it. A
// missing key gives false, and a hash [ErrWrongType].
//
// Redis: SET IFEQ.
func (o *ops) SetIfEqual(key, old, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, engine.String, &guard{old: old, equal: true})
}

// SetIfNotEqual is Set unless the key holds old, and reports whether it set it.
// A missing key is set, and a hash gives [ErrWrongType].
//
// Redis: SET IFNE.
func (o *ops) SetIfNotEqual(key, old, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, engine.String, &guard{old: old, absent: true, different: true})
}

func (o *ops) setIf(key, value string, when expiry.When, want engine.Type, g *guard) (_ bool, err error) {
	k, err := o.caller.Write(key, want, when, engine.SizeOf(key, "", value))
	if err != nil {
		return false, err
	}
	defer k.Commit(&err)
	if !g.allowsKey(k) {
		return false, nil
	}
	k.Set(value)
	return true, nil
}

// GetSet is Set, and returns the string that the key held. A hash gives
// [ErrWrongType].
//
// Redis: GETSET, SET GET.
func (o *ops) GetSet(key, value string, when expiry.When) (old string, existed bool, err error) {
	k, err := o.caller.Write(key, engine.String, when, engine.SizeOf(key, "", value))
	if err != nil {
		return "", false, err
	}
	defer k.Commit(&err)
	old, missing := k.Get()
	k.Set(value)
	return old, missing == nil, nil
}

// MSet is Set for each pair, in order and in one step.
//
// Redis: MSET.
func (o *ops) MSet(when expiry.When, pairs ...Pair) error {
	_, err := o.setAll(when, pairs, false)
	return err
}

// MSetNX is MSet if none of the keys exists, and reports whether it set them.
//
// Redis: MSETNX.
func (o *ops) MSetNX(when expiry.When, pairs ...Pair) (bool, error) {
	return o.setAll(when, pairs, true)
}

func (o *ops) setAll(when expiry.When, pairs []Pair, onlyNew bool) (set bool, err error) {
	keys := names(pairs)
	const keyOverhead = 32 // what a key takes more than a field; it matters only by the thousand
	err = o.caller.Atomically(engine.Scope{Keys: keys}, func(tx *engine.Transaction) error {
		until, err := tx.Admit(when, sizeOfPairs("", pairs, keyOverhead), keys...)
		if err != nil || onlyNew && countExisting(tx, keys) > 0 {
			return err
		}
		for _, pair := range pairs {
			k := tx.Open(pair.Name)
			k.Until = until
			k.Set(pair.Value)
		}
		set = true
		return nil
	})
	return set, err
}

// Append adds suffix to a key's string, keeps its deadline, and returns the new
// length. A missing key is created, and a hash gives [ErrWrongType].
//
// Redis: APPEND.
func (o *ops) Append(key, suffix string) (_ int, err error) {
	k, err := o.caller.Write(key, engine.String, expiry.Keep(), engine.SizeOf(key, "", suffix))
	if err != nil {
		return 0, err
	}
	defer k.Commit(&err)
	switch {
	case !k.IsString():
		k.Verb = change.Appended
		k.Set(suffix)
	case len(k.PeekValue())+len(suffix) > MaxStringBytes:
		return 0, engine.ErrStringTooLarge
	case o.caller.Outweighs(engine.SizeOf(key, k.PeekValue(), suffix)):
		return 0, ErrFull
	default:
		k.Append(suffix)
	}
	return len(k.PeekValue()), nil
}

// DelIfEqual deletes a key if it holds value, and reports whether it did. A
// hash gives [ErrWrongType].
//
// Redis: DELEX IFEQ.
func (o *ops) DelIfEqual(key, value string) (bool, error) {
	return o.delIf(key, engine.String, &guard{old: value, equal: true})
}

// DelIfNotEqual deletes a key if it holds another string than value, and
// reports whether it did. A hash gives [ErrWrongType].
//
// Redis: DELEX IFNE.
func (o *ops) DelIfNotEqual(key, value string) (bool, error) {
	return o.delIf(key, engine.String, &guard{old: value, different: true})
}

func (o *ops) delIf(key string, want engine.Type, g *guard) (_ bool, err error) {
	k, err := o.caller.Write(key, want, expiry.Keep(), 0)
	if err != nil {
		return false, err
	}
	defer k.Commit(&err)
	return g.allowsKey(k) && k.Delete(), nil
}
