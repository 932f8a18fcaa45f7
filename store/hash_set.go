package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// putField gives a field a value, with the call's When.
func (c *call) putField(f *shard.Field, value string) {
	c.PutField(f, value, c.deadlineFor(f.Deadline))
}

func (g guard) holdsFor(f *shard.Field) bool { return f.Found() && g.equal || !f.Found() && g.absent }

// HSet makes a field hold value until when, and reports whether the field is
// new. A missing key is created, and a string gives [ErrWrongType]. A when that
// is already due deletes the field, and the result is as if it had been set. The
// key's own deadline stays as it is.
//
// Redis: HSET, HSETEX (with EX, PX, EXAT, PXAT or KEEPTTL).
func (o *ops) HSet(key, field, value string, when expiry.When) (created bool, err error) {
	existed, err := o.setFieldIf(key, field, value, when, always)
	return err == nil && !existed, err
}

// HSetNX is HSet if the field does not exist, and reports whether it set it.
//
// Redis: HSETNX, HSETEX FNX.
func (o *ops) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	existed, err := o.setFieldIf(key, field, value, when, ifAbsent)
	return err == nil && !existed, err
}

// HSetXX is HSet if the field exists, and reports whether it set it.
//
// Redis: HSETEX FXX.
func (o *ops) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	return o.setFieldIf(key, field, value, when, ifPresent)
}

func (o *ops) setFieldIf(key, field, value string, when expiry.When, g guard) (existed bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, sizeOf(key, field, value)); err != nil {
		return false, err
	}
	var f shard.Field
	c.Find(&f, field)
	existed = f.Found()
	if g.holdsFor(&f) {
		c.putField(&f, value)
	}
	return existed, nil
}

// HMSet is HSet for each pair, in order and in one step.
//
// Redis: HSET, HMSET, HSETEX.
func (o *ops) HMSet(key string, when expiry.When, pairs ...Pair) (created []bool, err error) {
	return o.setFieldsIf(key, when, pairs, always)
}

// HMSetNX is HMSet if none of the fields exists, and reports whether it set them.
//
// Redis: HSETEX FNX.
func (o *ops) HMSetNX(key string, when expiry.When, pairs ...Pair) (bool, error) {
	created, err := o.setFieldsIf(key, when, pairs, ifAbsent)
	return created != nil, err
}

// HMSetXX is HMSet if all the fields exist, and reports whether it set them.
//
// Redis: HSETEX FXX.
func (o *ops) HMSetXX(key string, when expiry.When, pairs ...Pair) (bool, error) {
	created, err := o.setFieldsIf(key, when, pairs, ifPresent)
	return created != nil, err
}

// setFieldsIf returns nil unless g holds for every field.
func (o *ops) setFieldsIf(key string, when expiry.When, pairs []Pair, g guard) (created []bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, sizeOfPairs(key, pairs, 0)); err != nil {
		return nil, err
	}
	var f shard.Field
	if g != always {
		for _, pair := range pairs {
			if c.Find(&f, pair.Name); !g.holdsFor(&f) {
				return nil, nil
			}
		}
	}
	created = make([]bool, len(pairs))
	for i, pair := range pairs {
		c.Find(&f, pair.Name)
		created[i] = !f.Found()
		c.putField(&f, pair.Value)
	}
	return created, nil
}

// HDel deletes fields, and counts those that existed. A hash ends with its last
// field. A string gives [ErrWrongType].
//
// Redis: HDEL.
func (o *ops) HDel(key string, fields ...string) (_ int, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, expiry.Keep(), 0); err != nil {
		return 0, err
	}
	var f shard.Field
	count := 0
	for _, field := range fields {
		c.Find(&f, field)
		count += oneIf(c.DeleteField(&f))
	}
	return count, nil
}
