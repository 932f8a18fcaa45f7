package store

import (
	"iter"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/engine"
)

// Limits on a call's arguments. Past them it fails with [ErrTooLarge].
const (
	// MaxStringBytes is the most bytes in a key, a field name or a value.
	MaxStringBytes = engine.MaxStringBytes
	// MaxSample is the most fields that HRandFields returns with repeats.
	MaxSample = 1 << 20
)

// Commands is the data operations, which [*Store], [*Tx] and the store of
// package remote all have, with the same results and errors. Code that takes a
// Commands runs unchanged in one process and on a Redis cluster. The methods
// are described on [Store]. [Backend] adds transactions and loading; events,
// snapshots, stats and the scans by cursor stay with the embedded store.
//
// Later releases may add methods, so it cannot be implemented from scratch. To wrap one,
// embed it.
type Commands interface {
	engine.Linked

	// The clock.
	Time() (time.Time, error)

	// Strings.
	Get(key string) (string, error)
	GetWithTTL(key string) (string, expiry.TTL, error)
	GetEx(key string, when expiry.When) (string, error)
	GetDel(key string) (string, error)
	MGet(keys ...string) ([]Item, error)
	StrLen(key string) (int, error)
	Set(key, value string, when expiry.When) error
	SetNX(key, value string, when expiry.When) (bool, error)
	SetXX(key, value string, when expiry.When) (bool, error)
	SetIfEqual(key, old, value string, when expiry.When) (bool, error)
	SetIfNotEqual(key, old, value string, when expiry.When) (bool, error)
	GetSet(key, value string, when expiry.When) (old string, existed bool, err error)
	MSet(when expiry.When, pairs ...Pair) error
	MSetNX(when expiry.When, pairs ...Pair) (bool, error)
	Append(key, suffix string) (int, error)
	DelIfEqual(key, value string) (bool, error)
	DelIfNotEqual(key, value string) (bool, error)

	// Counters.
	IncrBy(key string, delta int64, ifNew expiry.When) (int64, error)
	IncrByFloat(key string, delta float64, ifNew expiry.When) (float64, error)
	IncrEx(key string, delta int64, when expiry.When, opts IncrOptions[int64]) (value, added int64, err error)
	IncrExFloat(key string, delta float64, when expiry.When, opts IncrOptions[float64]) (value, added float64, err error)
	HIncrBy(key, field string, delta int64, ifNew expiry.When) (int64, error)
	HIncrByFloat(key, field string, delta float64, ifNew expiry.When) (float64, error)

	// Keys.
	Exists(keys ...string) (int, error)
	Type(key string) (Type, error)
	Del(keys ...string) (int, error)
	Rename(from, to string) error
	RenameNX(from, to string) (bool, error)
	Copy(from, to string) error
	CopyNX(from, to string) (bool, error)
	Keys(pattern string) ([]string, error)
	Scan(pattern string) iter.Seq2[string, error]
	RandomKey() (string, error)
	DBSize() (int, error)
	FlushAll() error

	// Key deadlines.
	Expire(key string, when expiry.When, cond expiry.Cond) (expiry.Result, error)
	TTL(key string) (expiry.TTL, error)
	Persist(key string) (expiry.Result, error)

	// Hashes.
	HGet(key, field string) (string, error)
	HGetWithTTL(key, field string) (string, expiry.TTL, error)
	HGetEx(key, field string, when expiry.When) (string, error)
	HGetDel(key, field string) (string, error)
	HMGet(key string, fields ...string) ([]Item, error)
	HMGetEx(key string, when expiry.When, fields ...string) ([]Item, error)
	HMGetDel(key string, fields ...string) ([]Item, error)
	HExists(key, field string) (bool, error)
	HStrLen(key, field string) (int, error)
	HLen(key string) (int, error)
	HGetAll(key string) (map[string]string, error)
	HGetAllWithTTL(key string) (map[string]Item, error)
	HKeys(key string) ([]string, error)
	HVals(key string) ([]string, error)
	HScan(key, pattern string) iter.Seq2[Pair, error]
	HRandFields(key string, count int) ([]Pair, error)
	HSet(key, field, value string, when expiry.When) (created bool, err error)
	HSetNX(key, field, value string, when expiry.When) (bool, error)
	HSetXX(key, field, value string, when expiry.When) (bool, error)
	HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error)
	HMSet(key string, when expiry.When, pairs ...Pair) (created []bool, err error)
	HMSetNX(key string, when expiry.When, pairs ...Pair) (bool, error)
	HMSetXX(key string, when expiry.When, pairs ...Pair) (bool, error)
	HDel(key string, fields ...string) (int, error)
	HDelIfEqual(key, field, value string) (bool, error)

	// Field deadlines.
	HExpire(key, field string, when expiry.When, cond expiry.Cond) (expiry.Result, error)
	HTTL(key, field string) (expiry.TTL, error)
	HPersist(key, field string) (expiry.Result, error)
	HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) ([]expiry.Result, error)
	HMTTL(key string, fields ...string) ([]expiry.TTL, error)
	HMPersist(key string, fields ...string) ([]expiry.Result, error)
	HSoonest(key string, n int) ([]Field, error)
	HLatest(key string, n int) ([]Field, error)
}

// Pair is a key or a field, with its value.
type Pair struct {
	Name  string
	Value string
}

func names(pairs []Pair) []string {
	names := make([]string, len(pairs))
	for i, pair := range pairs {
		names[i] = pair.Name
	}
	return names
}

// sizeOfPairs is engine.SizeOf for the fields of a hash, or for strings with their overhead.
func sizeOfPairs(key string, pairs []Pair, overhead engine.Size) (total engine.Size) {
	for _, pair := range pairs {
		size := engine.SizeOf(key, pair.Name, pair.Value)
		if size == engine.TooLarge {
			return size
		}
		total, key = total+size+overhead, ""
	}
	return total
}

// Item is one answer of a call that reads several keys or fields.
type Item struct {
	Value string
	// TTL is the deadline that the entry had when it was read. It also tells a
	// missing key from a missing field.
	TTL expiry.TTL
}

// Found reports whether the key or field exists.
func (i Item) Found() bool { return i.TTL.Exists() }

func (i Item) unpack() (string, expiry.TTL, error) {
	if !i.Found() {
		return "", i.TTL, ErrNotFound
	}
	return i.Value, i.TTL, nil
}

// Field is one answer of a read by deadline.
type Field struct {
	Name  string
	Value string
	TTL   expiry.TTL // the field's own deadline
}

// Type is what a key holds.
type Type uint8

// The types of a key.
const (
	TypeNone Type = iota // the key does not exist
	TypeString
	TypeHash
)

// String returns the name that the TYPE command gives.
func (t Type) String() string {
	switch t {
	case TypeString:
		return "string"
	case TypeHash:
		return "hash"
	default:
		return "none"
	}
}
