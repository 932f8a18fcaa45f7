package store_test

import (
	"cmp"
	"iter"
	"slices"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/glob"
)

// The reference's operations on fields. The forms for one field are those for
// several, given one.

func sole[T any](results []T, err error) (result T, _ error) {
	if err != nil {
		return result, err
	}
	return results[0], nil
}

func valueOf(item store.Item, err error) (string, error) {
	if err == nil && !item.Found() {
		err = store.ErrNotFound
	}
	return item.Value, err
}

func (r *reference) absence(key string) expiry.Result {
	if r.keys[key] == nil {
		return expiry.NoKey
	}
	return expiry.NoField
}

func (r *reference) HMGetEx(key string, when expiry.When, fields ...string) (items []store.Item, _ error) {
	if err := r.refuse(key, store.TypeHash, when); err != nil {
		return nil, err
	}
	absent := store.Item{TTL: expiry.TTLWithout(r.absence(key))}
	for _, name := range fields {
		item := absent
		if f, found := r.field(key, name); found {
			item = store.Item{Value: f.value, TTL: r.ttl(f.deadline)}
			must(r.HExpire(key, name, when, expiry.Always))
		}
		items = append(items, item)
	}
	return items, nil
}

func (r *reference) HMGet(key string, fields ...string) ([]store.Item, error) {
	return r.HMGetEx(key, expiry.Keep(), fields...)
}

func (r *reference) HMGetDel(key string, fields ...string) ([]store.Item, error) {
	return r.HMGetEx(key, expiry.After(0), fields...)
}

func (r *reference) HGetEx(key, field string, when expiry.When) (string, error) {
	return valueOf(sole(r.HMGetEx(key, when, field)))
}

func (r *reference) HGet(key, field string) (string, error) {
	return valueOf(sole(r.HMGet(key, field)))
}

func (r *reference) HGetDel(key, field string) (string, error) {
	return valueOf(sole(r.HMGetDel(key, field)))
}

func (r *reference) HGetWithTTL(key, field string) (string, expiry.TTL, error) {
	item, err := sole(r.HMGet(key, field))
	value, err := valueOf(item, err)
	return value, item.TTL, err
}

func (r *reference) HExists(key, field string) (bool, error) {
	item, err := sole(r.HMGet(key, field))
	return item.Found(), err
}

func (r *reference) HStrLen(key, field string) (int, error) {
	item, err := sole(r.HMGet(key, field))
	return len(item.Value), err
}

func (r *reference) HScanPage(key string, _ uint64, pattern string, _ int) (pairs []store.Pair, _ uint64, _ error) {
	if k := r.keys[key]; k != nil {
		for _, name := range k.order {
			if glob.Match(pattern, name) {
				pairs = append(pairs, store.Pair{Name: name, Value: k.fields[name].value})
			}
		}
	}
	return pairs, 0, r.refuse(key, store.TypeHash, never)
}

func (r *reference) HScan(key, pattern string) iter.Seq2[store.Pair, error] {
	pairs, _, err := r.HScanPage(key, 0, pattern, 0)
	return yielding(pairs, err)
}

func (r *reference) HKeys(key string) (names []string, _ error) {
	if k := r.keys[key]; k != nil {
		names = slices.Clone(k.order)
	}
	return names, r.refuse(key, store.TypeHash, never)
}

func (r *reference) HVals(key string) (values []string, _ error) {
	pairs, _, err := r.HScanPage(key, 0, "*", 0)
	for _, pair := range pairs {
		values = append(values, pair.Value)
	}
	return values, err
}

func (r *reference) HLen(key string) (int, error) {
	names, err := r.HKeys(key)
	return len(names), err
}

func (r *reference) HGetAll(key string) (all map[string]string, _ error) {
	if k := r.keys[key]; k != nil {
		all = k.values()
	}
	return all, r.refuse(key, store.TypeHash, never)
}

func (r *reference) HRandFields(key string, count int) ([]store.Pair, error) {
	pairs, _, err := r.HScanPage(key, 0, "*", 0)
	if count < 0 && len(pairs) > 0 {
		return slices.Repeat(pairs[:1], -count), nil
	}
	return pairs[:max(min(count, len(pairs)), 0)], err
}

func (r *reference) HMSet(key string, when expiry.When, pairs ...store.Pair) (created []bool, _ error) {
	if err := r.refusePairs(key, store.TypeHash, when, pairs); err != nil {
		return nil, err
	}
	for _, pair := range pairs {
		old, found := r.field(key, pair.Name)
		created = append(created, !found)
		r.putField(key, pair.Name, pair.Value, r.resolve(when, old.deadline))
	}
	return created, nil
}

func (r *reference) setFieldsIf(exist bool, key string, when expiry.When, pairs []store.Pair) (bool, error) {
	for _, pair := range pairs {
		if _, found := r.field(key, pair.Name); found != exist {
			return false, r.refuseValue(key, store.TypeHash, when)
		}
	}
	_, err := r.HMSet(key, when, pairs...)
	return err == nil, err
}

func (r *reference) HMSetNX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	return r.setFieldsIf(false, key, when, pairs)
}

func (r *reference) HMSetXX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	return r.setFieldsIf(true, key, when, pairs)
}

func (r *reference) HSet(key, field, value string, when expiry.When) (bool, error) {
	return sole(r.HMSet(key, when, store.Pair{Name: field, Value: value}))
}

func (r *reference) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	return r.HMSetNX(key, when, store.Pair{Name: field, Value: value})
}

func (r *reference) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	return r.HMSetXX(key, when, store.Pair{Name: field, Value: value})
}

func (r *reference) HDel(key string, fields ...string) (count int, _ error) {
	for _, name := range fields {
		if r.dropField(key, name, store.Deleted) {
			count++
		}
	}
	return count, r.refuse(key, store.TypeHash, never)
}

func refHIncr[N int64 | float64](r *reference, key, field string, delta N, when expiry.When, add counter[N]) (N, error) {
	f, found := r.field(key, field)
	if !found {
		f.value = "0"
	}
	sum, text, err := add(f.value, delta)
	if err = cmp.Or(r.refuseValue(key, store.TypeHash, when), err); err != nil {
		return 0, err
	}
	if found {
		when = expiry.Keep()
	}
	return sum, errOf(r.HSet(key, field, text, when))
}

func (r *reference) HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error) {
	return refHIncr(r, key, field, delta, ifNew, refAddInt)
}

func (r *reference) HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error) {
	return refHIncr(r, key, field, delta, ifNew, refAddFloat)
}

func (r *reference) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) (results []expiry.Result, _ error) {
	if err := cmp.Or(cond.Err(), r.refuse(key, store.TypeHash, when)); err != nil {
		return nil, err
	}
	absent := r.absence(key)
	for _, name := range fields {
		f, found := r.field(key, name)
		result, next := absent, r.resolve(when, f.deadline)
		if found {
			result = r.judge(cond, f.deadline, next)
		}
		switch result {
		case expiry.Deleted:
			r.dropField(key, name, store.Deleted)
		case expiry.Updated:
			r.keys[key].fields[name] = refEntry{f.value, next}
		}
		results = append(results, result)
	}
	return results, nil
}

func (r *reference) HExpire(key, field string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	return sole(r.HMExpire(key, when, cond, field))
}

func (r *reference) HMTTL(key string, fields ...string) (ttls []expiry.TTL, _ error) {
	items, err := r.HMGet(key, fields...)
	for _, item := range items {
		ttls = append(ttls, item.TTL)
	}
	return ttls, err
}

func (r *reference) HTTL(key, field string) (expiry.TTL, error) { return sole(r.HMTTL(key, field)) }

func (r *reference) HMPersist(key string, fields ...string) (results []expiry.Result, _ error) {
	for _, name := range fields {
		result, err := r.HPersist(key, name)
		if err != nil {
			return nil, err
		}
		results = append(results, result)
	}
	return results, r.refuse(key, store.TypeHash, never)
}

func (r *reference) HPersist(key, field string) (expiry.Result, error) {
	if f, found := r.field(key, field); found && f.deadline.IsZero() {
		return expiry.NoDeadline, nil
	}
	return r.HExpire(key, field, never, expiry.Always)
}
