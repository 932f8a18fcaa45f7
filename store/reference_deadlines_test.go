package store_test

import (
	"slices"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// The reference's reads by deadline, and its leases.

func (r *reference) HGetAllWithTTL(key string) (map[string]store.Item, error) {
	names, err := r.HKeys(key)
	items := map[string]store.Item{}
	for _, name := range names {
		f, _ := r.field(key, name)
		items[name] = store.Item{Value: f.value, TTL: r.ttl(f.deadline)}
	}
	return items, err
}

func (r *reference) HSoonest(key string, n int) ([]store.Field, error) {
	return r.byDeadline(key, n, func([]store.Field) {})
}

func (r *reference) HLatest(key string, n int) ([]store.Field, error) {
	return r.byDeadline(key, n, slices.Reverse)
}

func (r *reference) byDeadline(key string, n int, turn func([]store.Field)) (fields []store.Field, _ error) {
	if n < 0 {
		return nil, store.ErrInvalidArgument
	}
	names, err := inOrder(r.HKeys(key))
	for _, name := range names {
		f, _ := r.field(key, name)
		place := len(fields)
		for place > 0 && later(fields[place-1].TTL.Deadline(), f.deadline) {
			place--
		}
		fields = slices.Insert(fields, place, store.Field{Name: name, Value: f.value, TTL: r.ttl(f.deadline)})
	}
	turn(fields)
	return fields[:min(n, len(fields))], err
}

func (r *reference) HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error) {
	if err := r.refuseValue(key, store.TypeHash, when); err != nil {
		return false, err
	}
	if f, found := r.field(key, field); !found || f.value != old {
		return false, nil
	}
	return r.HSetXX(key, field, value, when)
}

func (r *reference) HDelIfEqual(key, field, value string) (bool, error) {
	if f, found := r.field(key, field); !found || f.value != value {
		return false, r.refuse(key, store.TypeHash, never)
	}
	deleted, err := r.HDel(key, field)
	return deleted == 1, err
}
