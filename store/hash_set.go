package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/engine"
)

// HSet makes a field hold value until when, and reports whether the field is
// new. A missing key is created, and a string gives [ErrWrongType]. A deadline that
// has passed deletes the field, and the result is as if it had been set. A TTL of
// zero gives [ErrInvalidExpiry]. The key's own deadline stays as it is.
//
// Redis: HSET, HSETEX (with EX, PX, EXAT, PXAT or KEEPTTL).
func (o *ops) HSet(key, field, value string, when expiry.When) (created bool, err error) {
	_, created, err = o.setFieldIf(key, field, value, when, always)
	return created, err
}

// HSetNX is HSet if the field does not exist, and reports whether it set it.
//
// Redis: HSETNX, HSETEX FNX.
func (o *ops) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	set, _, err := o.setFieldIf(key, field, value, when, ifAbsent)
	return set, err
}

// HSetXX is HSet if the field exists, and reports whether it set it.
//
// Redis: HSETEX FXX.
func (o *ops) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	set, _, err := o.setFieldIf(key, field, value, when, ifPresent)
	return set, err
}

func (o *ops) setFieldIf(key, field, value string, when expiry.When, g *guard) (set, created bool, err error) {
	k, err := o.caller.Write(key, engine.Hash, when, engine.SizeOf(key, field, value))
	if err != nil {
		return false, false, err
	}
	defer k.Commit(&err)
	f := k.Find(field)
	if !g.allowsField(k, &f) {
		return false, false, nil
	}
	created = !f.Found()
	k.SetField(&f, value)
	return true, created, nil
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

// setFieldsIf returns nil unless the guard allows every field.
func (o *ops) setFieldsIf(key string, when expiry.When, pairs []Pair, g *guard) (created []bool, err error) {
	k, err := o.caller.Write(key, engine.Hash, when, sizeOfPairs(key, pairs, 0))
	if err != nil {
		return nil, err
	}
	defer k.Commit(&err)
	if g != always {
		for _, pair := range pairs {
			if f := k.Find(pair.Name); !g.allowsField(k, &f) {
				return nil, nil
			}
		}
	}
	created = make([]bool, len(pairs))
	for i, pair := range pairs {
		f := k.Find(pair.Name)
		created[i] = !f.Found()
		k.SetField(&f, pair.Value)
	}
	return created, nil
}

// HDel deletes fields, and counts those that existed. A hash ends with its last
// field. A string gives [ErrWrongType].
//
// Redis: HDEL.
func (o *ops) HDel(key string, fields ...string) (_ int, err error) {
	k, err := o.caller.Write(key, engine.Hash, expiry.Keep(), 0)
	if err != nil {
		return 0, err
	}
	defer k.Commit(&err)
	count := 0
	for _, field := range fields {
		f := k.Find(field)
		count += oneIf(k.DeleteField(&f))
	}
	return count, nil
}

// HSetIfEqual is HSet if the field holds old, and reports whether it set it. It
// renews a lease that HSetNX took, unless that has run out or passed to another
// holder. A missing key or field gives false.
func (o *ops) HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error) {
	set, _, err := o.setFieldIf(key, field, value, when, &guard{old: old, equal: true})
	return set, err
}

// HDelIfEqual deletes a field if it holds value, and reports whether it did. It
// gives up a lease only for its holder. A string gives [ErrWrongType].
func (o *ops) HDelIfEqual(key, field, value string) (_ bool, err error) {
	k, err := o.caller.Write(key, engine.Hash, expiry.Keep(), 0)
	if err != nil {
		return false, err
	}
	defer k.Commit(&err)
	f := k.Find(field)
	return f.Found() && k.PeekValueOf(&f) == value && k.DeleteField(&f), nil
}
