package store_test

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// target is what a Store, a Tx and the reference have in common.
type target interface {
	store.Commands
	ScanPage(cursor uint64, pattern string, count int, only store.Type) ([]string, uint64, error)
	HScanPage(key string, cursor uint64, pattern string, count int) ([]store.Pair, uint64, error)
}

// operation calls one method of a target.
type operation struct {
	name   string
	traits traits
	run    func(target, args) reply
}

type traits uint8

const (
	writes   traits = 1 << iota
	global          // names no key
	stepwise        // takes several calls, so it is not atomic
)

var operations = []operation{
	{"Get", 0, func(c target, a args) reply { return replyOf(c.Get(a.key)) }},
	{"GetWithTTL", 0, func(c target, a args) reply { return replyOf(c.GetWithTTL(a.key)) }},
	{"GetEx", writes, func(c target, a args) reply { return replyOf(c.GetEx(a.key, a.when)) }},
	{"GetDel", writes, func(c target, a args) reply { return replyOf(c.GetDel(a.key)) }},
	{"MGet", 0, func(c target, a args) reply { return replyOf(c.MGet(a.keys...)) }},
	{"StrLen", 0, func(c target, a args) reply { return replyOf(c.StrLen(a.key)) }},
	{"Set", writes, func(c target, a args) reply { return replyOf(c.Set(a.key, a.value, a.when)) }},
	{"SetNX", writes, func(c target, a args) reply { return replyOf(c.SetNX(a.key, a.value, a.when)) }},
	{"SetXX", writes, func(c target, a args) reply { return replyOf(c.SetXX(a.key, a.value, a.when)) }},
	{"SetIfEqual", writes, func(c target, a args) reply { return replyOf(c.SetIfEqual(a.key, a.old, a.value, a.when)) }},
	{"SetIfNotEqual", writes, func(c target, a args) reply { return replyOf(c.SetIfNotEqual(a.key, a.old, a.value, a.when)) }},
	{"GetSet", writes, func(c target, a args) reply { return replyOf(c.GetSet(a.key, a.value, a.when)) }},
	{"MSet", writes, func(c target, a args) reply { return replyOf(c.MSet(a.when, a.pairs(a.keys)...)) }},
	{"MSetNX", writes, func(c target, a args) reply { return replyOf(c.MSetNX(a.when, a.pairs(a.keys)...)) }},
	{"Append", writes, func(c target, a args) reply { return replyOf(c.Append(a.key, a.value)) }},
	{"DelIfEqual", writes, func(c target, a args) reply { return replyOf(c.DelIfEqual(a.key, a.old)) }},
	{"DelIfNotEqual", writes, func(c target, a args) reply { return replyOf(c.DelIfNotEqual(a.key, a.old)) }},
	{"IncrBy", writes, func(c target, a args) reply { return replyOf(c.IncrBy(a.key, a.delta, a.when)) }},
	{"IncrByFloat", writes, func(c target, a args) reply { return replyOf(c.IncrByFloat(a.key, a.fraction(), a.when)) }},
	{"IncrEx", writes, func(c target, a args) reply { return replyOf(c.IncrEx(a.key, a.delta, a.when, incrOptions[int64](a))) }},
	{"IncrExFloat", writes, func(c target, a args) reply {
		return replyOf(c.IncrExFloat(a.key, a.fraction(), a.when, incrOptions[float64](a)))
	}},
	{"HIncrBy", writes, func(c target, a args) reply { return replyOf(c.HIncrBy(a.key, a.field, a.delta, a.when)) }},
	{"HIncrByFloat", writes, func(c target, a args) reply { return replyOf(c.HIncrByFloat(a.key, a.field, a.fraction(), a.when)) }},
	{"Exists", 0, func(c target, a args) reply { return replyOf(c.Exists(a.keys...)) }},
	{"Type", 0, func(c target, a args) reply { return replyOf(c.Type(a.key)) }},
	{"Del", writes, func(c target, a args) reply { return replyOf(c.Del(a.keys...)) }},
	{"Rename", writes, func(c target, a args) reply { return replyOf(c.Rename(a.key, a.other)) }},
	{"RenameNX", writes, func(c target, a args) reply { return replyOf(c.RenameNX(a.key, a.other)) }},
	{"Copy", writes, func(c target, a args) reply { return replyOf(c.Copy(a.key, a.other)) }},
	{"CopyNX", writes, func(c target, a args) reply { return replyOf(c.CopyNX(a.key, a.other)) }},
	{"Keys", global, func(c target, a args) reply { return replyOf(inOrder(c.Keys(a.pattern))) }},
	{"Scan", global | stepwise, func(c target, a args) reply { return replyOf(inOrder(collect(c.Scan(a.pattern)))) }},
	{"ScanPage", global | stepwise, func(c target, a args) reply { return replyOf(scanPages(c, a)) }},
	{"RandomKey", global | stepwise, func(c target, _ args) reply { return replyOf(randomKeyExists(c)) }},
	{"DBSize", global, func(c target, _ args) reply { return replyOf(c.DBSize()) }},
	{"FlushAll", writes | global, func(c target, _ args) reply { return replyOf(c.FlushAll()) }},
	{"Expire", writes, func(c target, a args) reply { return replyOf(c.Expire(a.key, a.when, a.cond)) }},
	{"TTL", 0, func(c target, a args) reply { return replyOf(c.TTL(a.key)) }},
	{"Persist", writes, func(c target, a args) reply { return replyOf(c.Persist(a.key)) }},
	{"HGet", 0, func(c target, a args) reply { return replyOf(c.HGet(a.key, a.field)) }},
	{"HGetWithTTL", 0, func(c target, a args) reply { return replyOf(c.HGetWithTTL(a.key, a.field)) }},
	{"HGetEx", writes, func(c target, a args) reply { return replyOf(c.HGetEx(a.key, a.field, a.when)) }},
	{"HGetDel", writes, func(c target, a args) reply { return replyOf(c.HGetDel(a.key, a.field)) }},
	{"HMGet", 0, func(c target, a args) reply { return replyOf(c.HMGet(a.key, a.fields...)) }},
	{"HMGetEx", writes, func(c target, a args) reply { return replyOf(c.HMGetEx(a.key, a.when, a.fields...)) }},
	{"HMGetDel", writes, func(c target, a args) reply { return replyOf(c.HMGetDel(a.key, a.fields...)) }},
	{"HExists", 0, func(c target, a args) reply { return replyOf(c.HExists(a.key, a.field)) }},
	{"HStrLen", 0, func(c target, a args) reply { return replyOf(c.HStrLen(a.key, a.field)) }},
	{"HLen", 0, func(c target, a args) reply { return replyOf(c.HLen(a.key)) }},
	{"HGetAll", 0, func(c target, a args) reply { return replyOf(c.HGetAll(a.key)) }},
	{"HKeys", 0, func(c target, a args) reply { return replyOf(inOrder(c.HKeys(a.key))) }},
	{"HVals", 0, func(c target, a args) reply { return replyOf(inOrder(c.HVals(a.key))) }},
	{"HScan", 0, func(c target, a args) reply { return replyOf(pairsInOrder(collect(c.HScan(a.key, a.pattern)))) }},
	{"HScanPage", stepwise, func(c target, a args) reply { return replyOf(hashPages(c, a)) }},
	{"HRandFields", stepwise, func(c target, a args) reply { return replyOf(sampleOf(c, a)) }},
	{"HSet", writes, func(c target, a args) reply { return replyOf(c.HSet(a.key, a.field, a.value, a.when)) }},
	{"HSetNX", writes, func(c target, a args) reply { return replyOf(c.HSetNX(a.key, a.field, a.value, a.when)) }},
	{"HSetXX", writes, func(c target, a args) reply { return replyOf(c.HSetXX(a.key, a.field, a.value, a.when)) }},
	{"HMSet", writes, func(c target, a args) reply { return replyOf(c.HMSet(a.key, a.when, a.pairs(a.fields)...)) }},
	{"HMSetNX", writes, func(c target, a args) reply { return replyOf(c.HMSetNX(a.key, a.when, a.pairs(a.fields)...)) }},
	{"HMSetXX", writes, func(c target, a args) reply { return replyOf(c.HMSetXX(a.key, a.when, a.pairs(a.fields)...)) }},
	{"HDel", writes, func(c target, a args) reply { return replyOf(c.HDel(a.key, a.fields...)) }},
	{"HExpire", writes, func(c target, a args) reply { return replyOf(c.HExpire(a.key, a.field, a.when, a.cond)) }},
	{"HTTL", 0, func(c target, a args) reply { return replyOf(c.HTTL(a.key, a.field)) }},
	{"HPersist", writes, func(c target, a args) reply { return replyOf(c.HPersist(a.key, a.field)) }},
	{"HMExpire", writes, func(c target, a args) reply { return replyOf(c.HMExpire(a.key, a.when, a.cond, a.fields...)) }},
	{"HMTTL", 0, func(c target, a args) reply { return replyOf(c.HMTTL(a.key, a.fields...)) }},
	{"HMPersist", writes, func(c target, a args) reply { return replyOf(c.HMPersist(a.key, a.fields...)) }},
	{"HSoonest", 0, func(c target, a args) reply { return replyOf(c.HSoonest(a.key, a.count)) }},
	{"HLatest", 0, func(c target, a args) reply { return replyOf(c.HLatest(a.key, a.count)) }},
	{"HGetAllWithTTL", 0, func(c target, a args) reply { return replyOf(c.HGetAllWithTTL(a.key)) }},
	{"HSetIfEqual", writes, func(c target, a args) reply { return replyOf(c.HSetIfEqual(a.key, a.field, a.old, a.value, a.when)) }},
	{"HDelIfEqual", writes, func(c target, a args) reply { return replyOf(c.HDelIfEqual(a.key, a.field, a.old)) }},
}

func TestOperationsCoverEveryMethod(t *testing.T) {
	methods := reflect.TypeFor[target]()
	for i := range methods.NumMethod() {
		if method := methods.Method(i); method.IsExported() && method.Name != "Time" { // which touches no data
			assert.Equal(t, method.Name, operationNamed(method.Name).name)
		}
	}
}

func operationNamed(name string) operation {
	for _, op := range operations {
		if op.name == name {
			return op
		}
	}
	return operation{}
}

// operationsWithout returns the operations that have none of the traits.
func operationsWithout(unwanted traits) []operation {
	return slices.DeleteFunc(slices.Clone(operations), func(op operation) bool { return op.traits&unwanted != 0 })
}

// reply is a call's results in a form that can be compared.
type reply struct {
	values string
	err    error // the sentinel, without the detail
}

func (r reply) String() string { return fmt.Sprintf("%s error %v", r.values, r.err) }

func replyOf(results ...any) reply {
	last := len(results) - 1
	err, _ := results[last].(error)
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	var values []byte
	for _, result := range results[:last] {
		switch result := result.(type) {
		case []string, []store.Pair, map[string]string:
			values = fmt.Appendf(values, "%q ", result)
		case expiry.TTL:
			values = fmt.Appendf(values, "%#v ", result)
		default:
			values = fmt.Appendf(values, "%v ", result)
		}
	}
	return reply{string(values), err}
}

func inOrder(items []string, err error) ([]string, error) {
	slices.Sort(items)
	return items, err
}

func pairsInOrder(pairs []store.Pair, err error) ([]store.Pair, error) {
	slices.SortFunc(pairs, func(a, b store.Pair) int { return cmp.Compare(a.Name, b.Name) })
	return pairs, err
}

func collect[E string | store.Pair](seq iter.Seq2[E, error]) (items []E, _ error) {
	for item, err := range seq {
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func allPages[E string | store.Pair](fetch func(cursor uint64) ([]E, uint64, error)) (all []E, _ error) {
	for cursor := uint64(0); ; {
		items, next, err := fetch(cursor)
		if all, cursor = append(all, items...), next; err != nil || next == 0 {
			return all, err
		}
	}
}

func scanPages(c target, a args) ([]string, error) {
	return inOrder(allPages(func(cursor uint64) ([]string, uint64, error) {
		return c.ScanPage(cursor, a.pattern, a.count, store.Type(a.bits%3))
	}))
}

func hashPages(c target, a args) ([]store.Pair, error) {
	return pairsInOrder(allPages(func(cursor uint64) ([]store.Pair, uint64, error) {
		return c.HScanPage(a.key, cursor, a.pattern, a.count)
	}))
}

func randomKeyExists(c target) (int, error) {
	key, err := c.RandomKey()
	if err != nil {
		return 0, err
	}
	return c.Exists(key)
}

// sampleOf counts what HRandFields returns, and how much of that is right.
func sampleOf(c target, a args) (returned, right int, _ error) {
	pairs, err := c.HRandFields(a.key, a.count)
	for i, pair := range pairs {
		value, err := c.HGet(a.key, pair.Name)
		if err == nil && value == pair.Value && (a.count < 0 || !slices.Contains(pairs[:i], pair)) {
			right++
		}
	}
	return len(pairs), right, err
}
