package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// row is a call, and the command that a user of a plain client would send for it.
type row struct {
	name           string
	prepare, plain command
	call           func(s store.Backend, key string) error

	bulky     bool // it carries 100 fields
	onBacklog bool
}

func (row) key(i int) string { return fmt.Sprintf("user:%07d", i) }

type command func(key string) []any

func on(name string, args ...any) command {
	return func(key string) []any { return slices.Concat([]any{name, key}, args) }
}

func hsetex(pairs []store.Pair) command {
	args := []any{"PX", hourMilli, "FIELDS", len(pairs)}
	for _, pair := range pairs {
		args = append(args, pair.Name, pair.Value)
	}
	return on("HSETEX", args...)
}

const (
	value     = "1000000000000000"
	field     = "field005"
	hourMilli = 3_600_000
)

func numbered(prefix string, first, end int) (pairs []store.Pair) {
	for i := first; i < end; i++ {
		pairs = append(pairs, store.Pair{Name: fmt.Sprintf("%s%03d", prefix, i), Value: value})
	}
	return pairs
}

var (
	hour     = expiry.After(time.Hour)
	hundred  = numbered("field", 0, 100)
	aString  = on("SET", value, "PX", hourMilli)
	tenField = hsetex(hundred[:10])
)

func errOf[T any](_ T, err error) error { return err }

func setHundred(s store.Backend, key string) error { return errOf(s.HMSet(key, hour, hundred...)) }

var rows = []row{
	{name: "Get", prepare: aString, plain: on("GET"),
		call: func(s store.Backend, key string) error { return errOf(s.Get(key)) }},
	{name: "Set", plain: aString,
		call: func(s store.Backend, key string) error { return s.Set(key, value, hour) }},
	{name: "SetNX", plain: on("SET", value, "NX", "PX", hourMilli),
		call: func(s store.Backend, key string) error { return errOf(s.SetNX(key, value, hour)) }},
	{name: "IncrBy", prepare: aString, plain: on("INCRBY", 1),
		call: func(s store.Backend, key string) error { return errOf(s.IncrBy(key, 1, hour)) }},
	{name: "Exists", prepare: aString, plain: on("EXISTS"), onBacklog: true,
		call: func(s store.Backend, key string) error { return errOf(s.Exists(key)) }},
	{name: "TTL", prepare: aString, plain: on("PTTL"),
		call: func(s store.Backend, key string) error { return errOf(s.TTL(key)) }},
	{name: "Expire", prepare: aString, plain: on("PEXPIRE", hourMilli),
		call: func(s store.Backend, key string) error { return errOf(s.Expire(key, hour, expiry.Always)) }},
	{name: "Del", prepare: aString, plain: on("UNLINK"),
		call: func(s store.Backend, key string) error { return errOf(s.Del(key)) }},
	{name: "HGet", prepare: tenField, plain: on("HGET", field),
		call: func(s store.Backend, key string) error { return errOf(s.HGet(key, field)) }},
	{name: "HGetEx", prepare: tenField, plain: on("HGETEX", "PX", hourMilli, "FIELDS", 1, field),
		call: func(s store.Backend, key string) error { return errOf(s.HGetEx(key, field, hour)) }},
	{name: "HSet", prepare: tenField, plain: hsetex(hundred[5:6]),
		call: func(s store.Backend, key string) error { return errOf(s.HSet(key, field, value, hour)) }},
	{name: "HSet, new field", prepare: tenField, plain: hsetex(hundred[99:]), onBacklog: true,
		call: func(s store.Backend, key string) error { return errOf(s.HSet(key, hundred[99].Name, value, hour)) }},
	{name: "HIncrBy", prepare: tenField, plain: on("HINCRBY", field, 1),
		call: func(s store.Backend, key string) error { return errOf(s.HIncrBy(key, field, 1, hour)) }},
	{name: "HExpire", prepare: tenField, plain: on("HPEXPIRE", hourMilli, "FIELDS", 1, field),
		call: func(s store.Backend, key string) error { return errOf(s.HExpire(key, field, hour, expiry.Always)) }},
	{name: "HTTL", prepare: tenField, plain: on("HPTTL", "FIELDS", 1, field), onBacklog: true,
		call: func(s store.Backend, key string) error { return errOf(s.HTTL(key, field)) }},
	{name: "HDel", prepare: tenField, plain: on("HDEL", field),
		call: func(s store.Backend, key string) error { return errOf(s.HDel(key, field)) }},
	{name: "HLen", prepare: tenField, plain: on("HLEN"), onBacklog: true,
		call: func(s store.Backend, key string) error { return errOf(s.HLen(key)) }},
	{name: "HMSet of 100", prepare: hsetex(hundred), plain: hsetex(hundred), bulky: true, call: setHundred},
	{name: "HMSet of 100, new", plain: hsetex(hundred), bulky: true, call: setHundred},
	{name: "HMSet of 100, half new", prepare: hsetex(hundred[:50]), plain: hsetex(hundred), bulky: true, call: setHundred},
	{name: "HGetWithTTL", prepare: tenField, plain: on("HGET", field),
		call: func(s store.Backend, key string) error {
			_, ttl, err := s.HGetWithTTL(key, field)
			return errOf(ttl, err)
		}},
	{name: "Atomically: HGet, HSet", prepare: tenField, plain: hsetex(hundred[5:6]), onBacklog: true,
		call: func(s store.Backend, key string) error {
			return s.Atomically([]string{key}, func(tx store.Commands) error {
				old, _ := tx.HGet(key, field) // a failure to read fails the transaction too
				return errOf(tx.HSet(key, field, old+"0", hour))
			})
		}},
}
