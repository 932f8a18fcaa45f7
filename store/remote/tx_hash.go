package remote

import (
	"iter"
	"math"
	"slices"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// The calls of a transaction that need fields. Each says which, and then runs in
// the scratch store. The other calls go there directly.

func (t *transaction) HLen(key string) (int, error) {
	k := t.partial(key)
	if k == nil || k.all != nil {
		return t.withAll(key).HLen(key)
	}
	if k.count == 0 {
		count, err := t.server.HLen(key)
		if k.count = count; t.reread(err) && count == 0 {
			t.failure = errStale
		}
	}
	here, err := t.scratch().HLen(key)
	if err != nil {
		return 0, err
	}
	return k.count - k.living + here - 1, nil // without rest
}

func (t *transaction) HSoonest(key string, n int) ([]store.Field, error) {
	return t.fromEdge(key, soonest, n, store.Commands.HSoonest)
}

func (t *transaction) HLatest(key string, n int) ([]store.Field, error) {
	return t.fromEdge(key, latest, n, store.Commands.HLatest)
}

func (t *transaction) fromEdge(key string, e edge, n int, call func(store.Commands, string, int) ([]store.Field, error)) ([]store.Field, error) {
	k := t.partial(key)
	if k == nil || n <= 0 {
		return call(t.scratch(), key, n)
	}
	if k.all != nil || n > math.MaxInt32/2 {
		return call(t.withAll(key), key, n)
	}
	// Those that were lent may have moved or gone, so as many more are needed.
	read := edgeRead{edge: e, n: n + k.living}
	fields, err := t.server.fromEdge(key, e, read.n)
	if t.reread(err) {
		for _, f := range fields {
			read.names = append(read.names, f.Name)
		}
		k.edges = append(k.edges, read)
		t.lend(key, k, itemsOf(fields))
	}
	fields, err = call(t.scratch(), key, n+1)
	fields = slices.DeleteFunc(fields, func(f store.Field) bool { return f.Name == rest })
	return fields[:min(n, len(fields))], err
}

func namesOf(pairs []store.Pair) []string {
	names := make([]string, len(pairs))
	for i, pair := range pairs {
		names[i] = pair.Name
	}
	return names
}

func (t *transaction) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	return t.with(key, field).HIncrBy(key, field, delta, ifNew)
}

func (t *transaction) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	return t.with(key, field).HIncrByFloat(key, field, delta, ifNew)
}

func (t *transaction) Rename(from, to string) error {
	return t.withAll(from).Rename(from, to)
}

func (t *transaction) RenameNX(from, to string) (bool, error) {
	return t.withAll(from).RenameNX(from, to)
}

func (t *transaction) Copy(from, to string) error {
	return t.withAll(from).Copy(from, to)
}

func (t *transaction) CopyNX(from, to string) (bool, error) {
	return t.withAll(from).CopyNX(from, to)
}

func (t *transaction) HGet(key, field string) (string, error) {
	return t.with(key, field).HGet(key, field)
}

func (t *transaction) HGetWithTTL(key, field string) (string, expiry.TTL, error) {
	return t.with(key, field).HGetWithTTL(key, field)
}

func (t *transaction) HGetEx(key, field string, when expiry.When) (string, error) {
	return t.changing(when, key).with(key, field).HGetEx(key, field, when)
}

func (t *transaction) HGetDel(key, field string) (string, error) {
	return t.deleting(key).with(key, field).HGetDel(key, field)
}

func (t *transaction) HMGet(key string, fields ...string) ([]store.Item, error) {
	return t.with(key, fields...).HMGet(key, fields...)
}

func (t *transaction) HMGetEx(key string, when expiry.When, fields ...string) ([]store.Item, error) {
	return t.changing(when, key).with(key, fields...).HMGetEx(key, when, fields...)
}

func (t *transaction) HMGetDel(key string, fields ...string) ([]store.Item, error) {
	return t.deleting(key).with(key, fields...).HMGetDel(key, fields...)
}

func (t *transaction) HExists(key, field string) (bool, error) {
	return t.with(key, field).HExists(key, field)
}

func (t *transaction) HStrLen(key, field string) (int, error) {
	return t.with(key, field).HStrLen(key, field)
}

func (t *transaction) HGetAll(key string) (map[string]string, error) {
	return t.withAll(key).HGetAll(key)
}

func (t *transaction) HGetAllWithTTL(key string) (map[string]store.Item, error) {
	return t.withAll(key).HGetAllWithTTL(key)
}

func (t *transaction) HKeys(key string) ([]string, error) {
	return t.withAll(key).HKeys(key)
}

func (t *transaction) HVals(key string) ([]string, error) {
	return t.withAll(key).HVals(key)
}

func (t *transaction) HScan(key, pattern string) iter.Seq2[store.Pair, error] {
	return t.withAll(key).HScan(key, pattern)
}

func (t *transaction) HRandFields(key string, count int) ([]store.Pair, error) {
	return t.withAll(key).HRandFields(key, count)
}

func (t *transaction) HSet(key, field, value string, when expiry.When) (bool, error) {
	return t.changing(when, key).with(key, field).HSet(key, field, value, when)
}

func (t *transaction) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	return t.with(key, field).HSetNX(key, field, value, when)
}

func (t *transaction) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	return t.with(key, field).HSetXX(key, field, value, when)
}

func (t *transaction) HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error) {
	return t.with(key, field).HSetIfEqual(key, field, old, value, when)
}

func (t *transaction) HMSet(key string, when expiry.When, pairs ...store.Pair) ([]bool, error) {
	return t.changing(when, key).with(key, namesOf(pairs)...).HMSet(key, when, pairs...)
}

func (t *transaction) HMSetNX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	return t.with(key, namesOf(pairs)...).HMSetNX(key, when, pairs...)
}

func (t *transaction) HMSetXX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	return t.with(key, namesOf(pairs)...).HMSetXX(key, when, pairs...)
}

func (t *transaction) HDel(key string, fields ...string) (int, error) {
	return t.deleting(key).with(key, fields...).HDel(key, fields...)
}

func (t *transaction) HDelIfEqual(key, field, value string) (bool, error) {
	return t.with(key, field).HDelIfEqual(key, field, value)
}

func (t *transaction) HExpire(key, field string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	return t.changing(when, key).with(key, field).HExpire(key, field, when, cond)
}

func (t *transaction) HTTL(key, field string) (expiry.TTL, error) {
	return t.with(key, field).HTTL(key, field)
}

func (t *transaction) HPersist(key, field string) (expiry.Result, error) {
	return t.with(key, field).HPersist(key, field)
}

func (t *transaction) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) ([]expiry.Result, error) {
	return t.changing(when, key).with(key, fields...).HMExpire(key, when, cond, fields...)
}

func (t *transaction) HMTTL(key string, fields ...string) ([]expiry.TTL, error) {
	return t.with(key, fields...).HMTTL(key, fields...)
}

func (t *transaction) HMPersist(key string, fields ...string) ([]expiry.Result, error) {
	return t.with(key, fields...).HMPersist(key, fields...)
}
