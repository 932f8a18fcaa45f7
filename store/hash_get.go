package store

import (
	"slices"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/engine"
)

// fieldItem reads a field, and then gives it the When of a write.
func fieldItem(k *engine.Key, field string) Item {
	f := k.Find(field)
	value, err := k.GetField(&f)
	if err != nil {
		item := Item{TTL: expiry.TTLWithout(absence(k))}
		if k.Deletes() {
			k.DeleteField(&f)
		}
		return item
	}
	item := Item{value, k.TTL(f.Deadline)}
	if until := k.DeadlineFor(f.Deadline); until != f.Deadline {
		k.SetFieldDeadline(&f, until)
	}
	return item
}

// absentItems returns the items of fields that the hash, as it is when the call begins, lacks.
func absentItems(k *engine.Key, fields []string) []Item {
	return slices.Repeat([]Item{{TTL: expiry.TTLWithout(absence(k))}}, len(fields))
}

// readFields is fieldItem for each field. It leaves the item of one that is not found as it is.
func readFields(k *engine.Key, fields []string, items []Item) []Item {
	for i, field := range fields {
		if item := fieldItem(k, field); item.Found() {
			items[i] = item
		}
	}
	return items
}

// HGet returns a field's value. A missing key or field gives [ErrNotFound], and
// a string [ErrWrongType].
//
// Redis: HGET.
func (o *ops) HGet(key, field string) (string, error) { return o.caller.Get(key, field, true) }

// HGetWithTTL is HGet and HTTL in one step.
//
// Redis: HGET with HPTTL or HPEXPIRETIME.
func (o *ops) HGetWithTTL(key, field string) (string, expiry.TTL, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return "", expiry.TTL{}, err
	}
	defer k.Release()
	return fieldItem(k, field).unpack()
}

// HGetEx is HGet, and gives the field a new deadline if it exists. It makes a
// sliding TTL in one call. A when that is already due deletes the field, whose
// value is still returned.
//
// Redis: HGETEX.
func (o *ops) HGetEx(key, field string, when expiry.When) (_ string, err error) {
	k, err := o.caller.Write(key, engine.Hash, when, 0)
	if err != nil {
		return "", err
	}
	defer k.Commit(&err)
	value, _, err := fieldItem(k, field).unpack()
	return value, err
}

// HGetDel is HGet, and deletes the field.
//
// Redis: HGETDEL.
func (o *ops) HGetDel(key, field string) (string, error) {
	return o.HGetEx(key, field, expiry.After(0))
}

// HMGet returns an item for each field, in order and in one step. A string gives
// [ErrWrongType].
//
// Redis: HMGET.
func (o *ops) HMGet(key string, fields ...string) ([]Item, error) {
	k, err := o.caller.Read(key, engine.Hash)
	if err != nil {
		return nil, err
	}
	defer k.Release()
	items := absentItems(k, fields)
	if !k.TryGetFields(fields, func(i int, value string, until deadline.Time) { items[i] = Item{value, k.TTL(until)} }) {
		readFields(k, fields, items)
	}
	return items, nil
}

// HMGetEx is HMGet, and gives each field that exists a new deadline.
//
// Redis: HGETEX.
func (o *ops) HMGetEx(key string, when expiry.When, fields ...string) (_ []Item, err error) {
	k, err := o.caller.Write(key, engine.Hash, when, 0)
	if err != nil {
		return nil, err
	}
	defer k.Commit(&err)
	return readFields(k, fields, absentItems(k, fields)), nil
}

// HMGetDel is HMGet, and deletes the fields.
//
// Redis: HGETDEL.
func (o *ops) HMGetDel(key string, fields ...string) ([]Item, error) {
	return o.HMGetEx(key, expiry.After(0), fields...)
}

// HExists reports whether a field exists. A string gives [ErrWrongType].
//
// Redis: HEXISTS.
func (o *ops) HExists(key, field string) (bool, error) {
	_, err := o.HGet(key, field)
	return err == nil, unlessNotFound(err)
}

// HStrLen returns the length of a field's value in bytes. A missing key or field
// gives 0, and a string [ErrWrongType].
//
// Redis: HSTRLEN.
func (o *ops) HStrLen(key, field string) (int, error) {
	value, err := o.HGet(key, field)
	return len(value), unlessNotFound(err)
}
