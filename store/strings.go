package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/shard"
)

// missIf counts a miss, and returns its error, if there was one.
func (c *call) missIf(missed bool) error {
	if !missed {
		return nil
	}
	c.CountRead(false)
	return ErrNotFound
}

// item reads the key's string, and counts the hit or the miss.
func (c *call) item() Item {
	if !c.IsString() {
		c.CountRead(false)
		return Item{}
	}
	c.Hit(nil)
	return Item{c.Value(), c.ttl(c.Deadline())}
}

// value is item without the deadline.
func (c *call) value() (string, error) {
	if !c.IsString() {
		c.CountRead(false)
		return "", ErrNotFound
	}
	c.Hit(nil)
	return c.Value(), nil
}

// put makes the key a string, with the call's When.
func (c *call) put(value string) {
	c.Purge() // a hash that has lost its last field has no deadline to keep
	c.PutString(value, c.deadlineFor(c.Deadline()))
}

// Get returns a key's string. A missing key gives [ErrNotFound], and a hash
// [ErrWrongType].
//
// Redis: GET.
func (o *ops) Get(key string) (string, error) {
	var c call
	if value, _, sight := o.glance(&c, key, "", false, true); sight != shard.Unsure {
		return value, c.missIf(sight == shard.Absent)
	}
	defer c.unlock()
	if err := o.read(&c, key, TypeString); err != nil {
		return "", err
	}
	return c.value()
}

// GetWithTTL is Get and TTL in one step.
//
// Redis: GET with PTTL or PEXPIRETIME.
func (o *ops) GetWithTTL(key string) (string, expiry.TTL, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeString); err != nil {
		return "", expiry.TTL{}, err
	}
	return c.item().unpack()
}

// GetEx is Get, and gives the key a new deadline if it exists. A when that is
// already due deletes the key, whose string is still returned.
//
// Redis: GETEX.
func (o *ops) GetEx(key string, when expiry.When) (_ string, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, when, 0); err != nil {
		return "", err
	}
	value, err := c.value()
	if until := c.deadlineFor(c.Deadline()); c.deletes() || err == nil && until != c.Deadline() {
		c.SetDeadline(until)
	}
	return value, err
}

// GetDel is Get, and deletes the key.
//
// Redis: GETDEL.
func (o *ops) GetDel(key string) (_ string, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, expiry.Keep(), 0); err != nil {
		return "", err
	}
	value, err := c.value()
	c.Delete()
	return value, err
}

// StrLen returns the length of a key's string in bytes. A missing key gives 0,
// and a hash [ErrWrongType].
//
// Redis: STRLEN.
func (o *ops) StrLen(key string) (int, error) {
	value, err := o.Get(key)
	return len(value), unlessNotFound(err)
}

// Set makes key hold value until when, whatever it held before. A when that is
// already due deletes the key; the conditional forms count that as setting it.
//
// Redis: SET (with EX, PX, EXAT, PXAT or KEEPTTL), SETEX, PSETEX.
func (o *ops) Set(key, value string, when expiry.When) error {
	_, err := o.setIf(key, value, when, TypeNone, always)
	return err
}

// SetNX is Set if the key does not exist, and reports whether it set it.
//
// Redis: SET NX, SETNX.
func (o *ops) SetNX(key, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, TypeNone, ifAbsent)
}

// SetXX is Set if the key exists, and reports whether it set it.
//
// Redis: SET XX.
func (o *ops) SetXX(key, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, TypeNone, ifPresent)
}

// SetIfEqual is Set if the key holds old, and reports whether it set it. A
// missing key gives false, and a hash [ErrWrongType].
//
// Redis: SET IFEQ.
func (o *ops) SetIfEqual(key, old, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, TypeString, guard{old: old, equal: true})
}

// SetIfNotEqual is Set unless the key holds old, and reports whether it set it.
// A missing key is set, and a hash gives [ErrWrongType].
//
// Redis: SET IFNE.
func (o *ops) SetIfNotEqual(key, old, value string, when expiry.When) (bool, error) {
	return o.setIf(key, value, when, TypeString, guard{old: old, absent: true, different: true})
}

// guard lists the states of a key or a field in which a write goes ahead.
type guard struct {
	old                      string
	absent, equal, different bool
}

var (
	always    = guard{absent: true, equal: true, different: true}
	ifAbsent  = guard{absent: true}
	ifPresent = guard{equal: true, different: true}
)

func (g guard) holds(c *call) bool {
	switch {
	case !c.Resolve():
		return g.absent
	case g.equal == g.different:
		return g.equal
	default:
		return g.equal == (c.Value() == g.old)
	}
}

func (o *ops) setIf(key, value string, when expiry.When, want Type, g guard) (_ bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, want, when, sizeOf(key, "", value)); err != nil {
		return false, err
	}
	if !g.holds(&c) {
		return false, nil
	}
	c.put(value)
	return true, nil
}

// GetSet is Set, and returns the string that the key held. A hash gives
// [ErrWrongType].
//
// Redis: GETSET, SET GET.
func (o *ops) GetSet(key, value string, when expiry.When) (old string, existed bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, when, sizeOf(key, "", value)); err != nil {
		return "", false, err
	}
	item := c.item()
	c.put(value)
	return item.Value, item.Found(), nil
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
	err = o.across(keys, true, func(tx *transaction) error {
		all, err := tx.prepareAll(when, sizeOfPairs("", pairs, keyOverhead))
		if err != nil || onlyNew && tx.countExisting(keys) > 0 {
			return err
		}
		for _, pair := range pairs {
			c := tx.open(pair.Name)
			c.until = all.until
			c.put(pair.Value)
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
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeString, expiry.Keep(), sizeOf(key, "", suffix)); err != nil {
		return 0, err
	}
	switch {
	case !c.IsString():
		c.Verb = change.Appended
		c.put(suffix)
	case len(c.Value())+len(suffix) > MaxStringBytes:
		return 0, errTooLarge
	case o.store.cap != nil && o.store.cap.Outweighs(int64(sizeOf(key, c.Value(), suffix))):
		return 0, ErrFull
	default:
		c.Append(suffix)
	}
	return len(c.Value()), nil
}

// DelIfEqual deletes a key if it holds value, and reports whether it did. A
// hash gives [ErrWrongType].
//
// Redis: DELEX IFEQ.
func (o *ops) DelIfEqual(key, value string) (bool, error) {
	return o.delIf(key, TypeString, guard{old: value, equal: true})
}

// DelIfNotEqual deletes a key if it holds another string than value, and
// reports whether it did. A hash gives [ErrWrongType].
//
// Redis: DELEX IFNE.
func (o *ops) DelIfNotEqual(key, value string) (bool, error) {
	return o.delIf(key, TypeString, guard{old: value, different: true})
}

func (o *ops) delIf(key string, want Type, g guard) (_ bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, want, expiry.Keep(), 0); err != nil {
		return false, err
	}
	return g.holds(&c) && c.Delete(), nil
}
