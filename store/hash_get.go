package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// fetch finds a field, and counts the hit or the miss.
func (c *call) fetch(f *shard.Field, field string) error {
	if c.Find(f, field); !f.Found() {
		c.CountRead(false)
		return ErrNotFound
	}
	c.Hit(f)
	return nil
}

// fieldItem reads a field, and then gives it the call's When.
func (c *call) fieldItem(field string) Item {
	var f shard.Field
	if c.fetch(&f, field) != nil {
		item := Item{TTL: expiry.TTLWithout(c.absence())}
		if c.deletes() {
			c.DeleteField(&f)
		}
		return item
	}
	item := Item{c.ValueOf(&f), c.ttl(f.Deadline)}
	if until := c.deadlineFor(f.Deadline); until != f.Deadline {
		c.SetFieldDeadline(&f, until)
	}
	return item
}

func (c *call) fieldItems(fields []string) []Item {
	absent := Item{TTL: expiry.TTLWithout(c.absence())}
	items := make([]Item, len(fields))
	for i, field := range fields {
		if items[i] = c.fieldItem(field); !items[i].Found() {
			items[i] = absent // as the hash was when the call began
		}
	}
	return items
}

// HGet returns a field's value. A missing key or field gives [ErrNotFound], and
// a string [ErrWrongType].
//
// Redis: HGET.
func (o *ops) HGet(key, field string) (string, error) {
	var c call
	if value, _, sight := o.glance(&c, key, field, true, true); sight != shard.Unsure {
		return value, c.missIf(sight == shard.Absent)
	}
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return "", err
	}
	var f shard.Field
	err := c.fetch(&f, field)
	return c.ValueOf(&f), err
}

// HGetWithTTL is HGet and HTTL in one step.
//
// Redis: HGET with HPTTL or HPEXPIRETIME.
func (o *ops) HGetWithTTL(key, field string) (string, expiry.TTL, error) {
	var c call
	if value, until, sight := o.glance(&c, key, field, true, true); sight == shard.Alive {
		return value, c.ttl(until), nil
	}
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return "", expiry.TTL{}, err
	}
	return c.fieldItem(field).unpack()
}

// HGetEx is HGet, and gives the field a new deadline if it exists. It makes a
// sliding TTL in one call. A when that is already due deletes the field, whose
// value is still returned.
//
// Redis: HGETEX.
func (o *ops) HGetEx(key, field string, when expiry.When) (_ string, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, 0); err != nil {
		return "", err
	}
	value, _, err := c.fieldItem(field).unpack()
	return value, err
}

// HGetDel is HGet, and deletes the field.
//
// Redis: HGETDEL.
func (o *ops) HGetDel(key, field string) (string, error) {
	return o.HGetEx(key, field, expiry.After(0))
}

// HMGetEx is HMGet, and gives each field that exists a new deadline.
//
// Redis: HGETEX.
func (o *ops) HMGetEx(key string, when expiry.When, fields ...string) (_ []Item, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, 0); err != nil {
		return nil, err
	}
	return c.fieldItems(fields), nil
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
