package store_test

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/glob"
	"github.com/wilt/wilt/store/internal/number"
)

// The reference's operations on strings and whole keys.

func (r *reference) entry(key string) refEntry {
	if k := r.keys[key]; k != nil {
		return k.refEntry
	}
	return refEntry{}
}

func (r *reference) GetWithTTL(key string) (string, expiry.TTL, error) {
	if err := r.refuse(key, store.TypeString, never); err != nil || r.keys[key] == nil {
		return "", expiry.TTL{}, cmp.Or(err, store.ErrNotFound)
	}
	return r.entry(key).value, r.ttl(r.entry(key).deadline), nil
}

func (r *reference) Get(key string) (string, error) { return r.GetEx(key, expiry.Keep()) }

func (r *reference) GetDel(key string) (string, error) { return r.GetEx(key, expiry.After(0)) }

func (r *reference) GetEx(key string, when expiry.When) (string, error) {
	if err := r.refuse(key, store.TypeString, when); err != nil || r.keys[key] == nil {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	value := r.entry(key).value
	must(r.Expire(key, when, expiry.Always))
	return value, nil
}

func (r *reference) MGet(keys ...string) (items []store.Item, _ error) {
	for _, key := range keys {
		value, ttl, _ := r.GetWithTTL(key)
		items = append(items, store.Item{Value: value, TTL: ttl})
	}
	return items, nil
}

func (r *reference) StrLen(key string) (int, error) {
	return len(r.entry(key).value), r.refuse(key, store.TypeString, never)
}

func (r *reference) setIf(holds bool, key, value string, want store.Type, when expiry.When) (bool, error) {
	if err := r.refuseValue(key, want, when); err != nil || !holds {
		return false, err
	}
	r.putString(key, value, r.resolve(when, r.entry(key).deadline))
	return true, nil
}

func (r *reference) holds(key, value string) bool {
	return r.keys[key] != nil && r.entry(key).value == value
}

func (r *reference) Set(key, value string, when expiry.When) error {
	return errOf(r.setIf(true, key, value, store.TypeNone, when))
}

func (r *reference) SetNX(key, value string, when expiry.When) (bool, error) {
	return r.setIf(r.keys[key] == nil, key, value, store.TypeNone, when)
}

func (r *reference) SetXX(key, value string, when expiry.When) (bool, error) {
	return r.setIf(r.keys[key] != nil, key, value, store.TypeNone, when)
}

func (r *reference) SetIfEqual(key, old, value string, when expiry.When) (bool, error) {
	return r.setIf(r.holds(key, old), key, value, store.TypeString, when)
}

func (r *reference) SetIfNotEqual(key, old, value string, when expiry.When) (bool, error) {
	return r.setIf(!r.holds(key, old), key, value, store.TypeString, when)
}

func (r *reference) GetSet(key, value string, when expiry.When) (string, bool, error) {
	old, existed := r.entry(key).value, r.keys[key] != nil
	if _, err := r.setIf(true, key, value, store.TypeString, when); err != nil {
		return "", false, err
	}
	return old, existed, nil
}

func (r *reference) MSet(when expiry.When, pairs ...store.Pair) error {
	for _, pair := range pairs {
		_ = r.Set(pair.Name, pair.Value, when)
	}
	return r.refusePairs("", store.TypeNone, when, pairs)
}

func (r *reference) MSetNX(when expiry.When, pairs ...store.Pair) (bool, error) {
	exists := slices.ContainsFunc(pairs, func(pair store.Pair) bool { return r.keys[pair.Name] != nil })
	if err := r.refusePairs("", store.TypeNone, when, pairs); err != nil || exists {
		return false, err
	}
	return true, r.MSet(when, pairs...)
}

func (r *reference) Append(key, suffix string) (int, error) {
	_, err := r.setIf(true, key, r.entry(key).value+suffix, store.TypeString, expiry.Keep())
	return len(r.entry(key).value), err
}

func (r *reference) DelIfEqual(key, value string) (bool, error) {
	err := r.refuse(key, store.TypeString, never)
	return err == nil && r.holds(key, value) && r.dropKey(key, store.Deleted), err
}

func (r *reference) DelIfNotEqual(key, value string) (bool, error) {
	err := r.refuse(key, store.TypeString, never)
	return err == nil && !r.holds(key, value) && r.dropKey(key, store.Deleted), err
}

// counter is how the reference adds: it returns the sum and the text to store.
type counter[N int64 | float64] func(stored string, delta N) (N, string, error)

func refAddInt(stored string, delta int64) (int64, string, error) {
	old, err := strconv.ParseInt(stored, 10, 64)
	if err != nil || strconv.FormatInt(old, 10) != stored {
		return 0, "", store.ErrNotInteger
	}
	sum := new(big.Int).Add(big.NewInt(old), big.NewInt(delta))
	if !sum.IsInt64() {
		return 0, "", store.ErrOverflow
	}
	return sum.Int64(), sum.String(), nil
}

// refAddFloat borrows the arithmetic of package number, which has its own proof.
func refAddFloat(stored string, delta float64) (float64, string, error) {
	old, ok := number.ParseFloat(stored)
	if !ok {
		return 0, "", store.ErrNotFloat
	}
	step, _ := number.FromFloat64(delta)
	sum, finite := old.Add(step)
	if !finite {
		return 0, "", store.ErrOverflow
	}
	return floatOf(sum), sum.String(), nil
}

func floatOf(n number.Float) float64 {
	f, _ := strconv.ParseFloat(n.String(), 64)
	return f
}

func (r *reference) counterText(key string) string {
	if r.keys[key] == nil {
		return "0"
	}
	return r.entry(key).value
}

func refIncr[N int64 | float64](r *reference, key string, delta N, when expiry.When, add counter[N]) (N, error) {
	sum, text, err := add(r.counterText(key), delta)
	if err = cmp.Or(r.refuseValue(key, store.TypeString, when), err); err != nil {
		return 0, err
	}
	if r.keys[key] != nil {
		when = expiry.Keep()
	}
	return sum, r.Set(key, text, when)
}

func (r *reference) IncrBy(key string, delta int64, ifNew expiry.When) (int64, error) {
	return refIncr(r, key, delta, ifNew, refAddInt)
}

func (r *reference) IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error) {
	return refIncr(r, key, delta, ifNew, refAddFloat)
}

func (r *reference) storeCounter(key, text string, when expiry.When, keepDeadline bool) error {
	if keepDeadline && !r.entry(key).deadline.IsZero() {
		when = expiry.Keep()
	}
	return r.Set(key, text, when)
}

func (r *reference) IncrEx(key string, delta int64, when expiry.When, opts store.IncrOptions[int64]) (value, added int64, err error) {
	old, _, err := refAddInt(r.counterText(key), 0)
	if err = cmp.Or(r.refuseValue(key, store.TypeString, when), err); err != nil {
		return 0, 0, err
	}
	low, high := int64(math.MinInt64), int64(math.MaxInt64)
	low, high = *cmp.Or(opts.Min, &low), *cmp.Or(opts.Max, &high)
	sum := new(big.Int).Add(big.NewInt(old), big.NewInt(delta))
	switch below := sum.Cmp(big.NewInt(low)) < 0; {
	case !below && sum.Cmp(big.NewInt(high)) <= 0:
	case !opts.Saturate:
		return old, 0, nil
	case below:
		sum.SetInt64(low)
	default:
		sum.SetInt64(high)
	}
	step := new(big.Int).Sub(sum, big.NewInt(old))
	if !step.IsInt64() {
		return 0, 0, store.ErrOverflow
	}
	return sum.Int64(), step.Int64(), r.storeCounter(key, sum.String(), when, opts.KeepDeadline)
}

func (r *reference) IncrExFloat(key string, delta float64, when expiry.When, opts store.IncrOptions[float64]) (value, added float64, err error) {
	sum, _, err := refAddFloat(r.counterText(key), delta)
	if err = cmp.Or(r.refuseValue(key, store.TypeString, when), err); err != nil {
		return 0, 0, err
	}
	old, _ := number.ParseFloat(r.counterText(key))
	step, _ := number.FromFloat64(delta)
	exact, _ := old.Add(step)
	if within := min(max(sum, *cmp.Or(opts.Min, &sum)), *cmp.Or(opts.Max, &sum)); within != sum {
		if !opts.Saturate {
			return floatOf(old), 0, nil
		}
		exact, _ = number.FromFloat64(within)
	}
	step, _ = exact.Add(old.Neg())
	return floatOf(exact), floatOf(step), r.storeCounter(key, exact.String(), when, opts.KeepDeadline)
}

func (r *reference) Exists(keys ...string) (count int, _ error) {
	for _, key := range keys {
		if r.keys[key] != nil {
			count++
		}
	}
	return count, nil
}

func (r *reference) Type(key string) (store.Type, error) { return r.typeOf(key), nil }

func (r *reference) Del(keys ...string) (count int, _ error) {
	for _, key := range keys {
		if r.dropKey(key, store.Deleted) {
			count++
		}
	}
	return count, nil
}

func (r *reference) Rename(from, to string) error {
	if r.keys[from] == nil {
		return store.ErrNotFound
	}
	if from == to {
		return nil
	}
	err := r.Copy(from, to)
	r.dropKey(from, store.Deleted)
	return err
}

func (r *reference) RenameNX(from, to string) (bool, error) {
	if r.keys[from] != nil && r.keys[to] != nil {
		return false, nil
	}
	err := r.Rename(from, to)
	return err == nil, err
}

func (r *reference) Copy(from, to string) error {
	if from == to {
		return store.ErrInvalidArgument
	}
	if r.keys[from] == nil {
		return store.ErrNotFound
	}
	r.dropKey(to, store.Replaced)
	r.keys[to] = r.keys[from].clone()
	return nil
}

func (r *reference) CopyNX(from, to string) (bool, error) {
	if from != to && r.keys[from] != nil && r.keys[to] != nil {
		return false, nil
	}
	err := r.Copy(from, to)
	return err == nil, err
}

func (r *reference) Keys(pattern string) ([]string, error) {
	keys, _, err := r.ScanPage(0, pattern, 0, store.TypeNone)
	return keys, err
}

func (r *reference) Scan(pattern string) iter.Seq2[string, error] { return yielding(r.Keys(pattern)) }

func (r *reference) ScanPage(_ uint64, pattern string, _ int, only store.Type) (keys []string, _ uint64, _ error) {
	for key := range r.keys {
		if glob.Match(pattern, key) && (only == store.TypeNone || only == r.typeOf(key)) {
			keys = append(keys, key)
		}
	}
	return keys, 0, nil
}

func (r *reference) RandomKey() (string, error) {
	for key := range r.keys {
		return key, nil
	}
	return "", store.ErrNotFound
}

func (r *reference) DBSize() (int, error) { return len(r.keys), nil }

func (r *reference) FlushAll() error { return errOf(r.Del(slices.Sorted(maps.Keys(r.keys))...)) }

func (r *reference) Expire(key string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	k := r.keys[key]
	if err := cmp.Or(cond.Err(), r.refuse(key, store.TypeNone, when)); err != nil || k == nil {
		return expiry.NoKey, err
	}
	next := r.resolve(when, k.deadline)
	result := r.judge(cond, k.deadline, next)
	switch result {
	case expiry.Deleted:
		r.dropKey(key, store.Deleted)
	case expiry.Updated:
		k.deadline = next
	}
	return result, nil
}

func (r *reference) TTL(key string) (expiry.TTL, error) {
	if r.keys[key] == nil {
		return expiry.TTL{}, nil
	}
	return r.ttl(r.entry(key).deadline), nil
}

func (r *reference) Persist(key string) (expiry.Result, error) {
	if r.keys[key] != nil && r.entry(key).deadline.IsZero() {
		return expiry.NoDeadline, nil
	}
	return r.Expire(key, never, expiry.Always)
}
