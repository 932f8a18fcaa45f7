package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// HSetIfEqual is HSet if the field holds old, and reports whether it set it. It
// renews a lease that HSetNX took, unless that has run out or passed to another
// holder. A missing key or field gives false.
func (o *ops) HSetIfEqual(key, field, old, value string, when expiry.When) (_ bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, when, sizeOf(key, field, value)); err != nil {
		return false, err
	}
	var f shard.Field
	if c.Find(&f, field); !f.Found() || c.ValueOf(&f) != old {
		return false, nil
	}
	c.putField(&f, value)
	return true, nil
}

// HDelIfEqual deletes a field if it holds value, and reports whether it did. It
// gives up a lease only for its holder. A string gives [ErrWrongType].
func (o *ops) HDelIfEqual(key, field, value string) (_ bool, err error) {
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeHash, expiry.Keep(), 0); err != nil {
		return false, err
	}
	var f shard.Field
	c.Find(&f, field)
	return f.Found() && c.ValueOf(&f) == value && c.DeleteField(&f), nil
}
