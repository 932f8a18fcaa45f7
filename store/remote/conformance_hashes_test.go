package remote_test

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func numbered(n int) (names []string, all []store.Pair) {
	for i := range n {
		names = append(names, "f"+strconv.Itoa(i))
		all = append(all, store.Pair{Name: names[i], Value: strconv.Itoa(i)})
	}
	return names, all
}

var hashCases = map[string]func(scene){
	"a missing hash": func(s scene) {
		s.fails(store.ErrNotFound)(s.HGet(h, "f"))
		s.fails(store.ErrNotFound)(s.HGetEx(h, "f", never))
		s.fails(store.ErrNotFound)(s.HGetDel(h, "f"))
		s.is("[@NoKey]")(s.HMGet(h, "f"))
		s.is(false)(s.HExists(h, "f"))
		s.is(0)(s.HStrLen(h, "f"))
		s.is(0)(s.HLen(h))
		s.is("map[]")(s.HGetAll(h))
		s.is("[]")(s.HKeys(h))
		s.is("[]")(s.HVals(h))
		s.is("[]")(distinct(s.HScan(h, "*")))
		s.is("[]")(s.HRandFields(h, -3))
		s.is(0)(s.HDel(h, "f"))
		s.is("NoKey")(s.HExpire(h, "f", at(early), expiry.Always))
		s.is("NoKey")(s.HTTL(h, "f"))
		s.is("NoKey")(s.HPersist(h, "f"))
		s.is(false)(s.HSetXX(h, "f", "v", never))
		s.is(true)(s.HSet(h, "f", "v", past))
		s.is(0)(s.Exists(h))
	},
	"set and read fields": func(s scene) {
		s.is(true)(s.HSet(h, "f", "1", at(early)))
		s.is("[false true false true]")(s.HMSet(h, keep, pairs("f", "22", "g", "x", "g", "3", "\x00\r\n", "")...))
		s.is("22")(s.HGet(h, "f"))
		s.is("22", early)(s.HGetWithTTL(h, "f"))
		s.is("[3@NoDeadline @NoField @NoDeadline]")(s.HMGet(h, "g", "x", "\x00\r\n"))
		s.is(1)(s.HDel(h, "\x00\r\n", "x", "\x00\r\n"))
		s.is(true)(s.HExists(h, "f"))
		s.is(2)(s.HStrLen(h, "f"))
		s.is(2)(s.HLen(h))
		s.is("map[f:22 g:3]")(s.HGetAll(h))
		s.is("[f g]")(sorted(s.HKeys(h)))
		s.is("[22 3]")(sorted(s.HVals(h)))
		s.is("[{g 3}]")(distinct(s.HScan(h, "[^f]")))
		_, ttl, err := s.HGetWithTTL(h, "x")
		s.fails(store.ErrNotFound)(err)
		assert.True(s.t, ttl.NoField())
		s.is(false)(s.HSet(h, "f", "4", never))
		s.is("NoDeadline")(s.HTTL(h, "f"))
		s.is("[false true]")(s.HMSet(h, past, pairs("f", "5", "x", "6")...))
		s.is("map[g:3]")(s.HGetAll(h))
	},
	"conditional fields": func(s scene) {
		s.is(true)(s.HSetNX(h, "f", "1", at(early)))
		s.is(false)(s.HSetNX(h, "f", "2", never))
		s.is(true)(s.HSetXX(h, "f", "3", keep))
		s.is(false)(s.HMSetNX(h, never, pairs("g", "4", "f", "4")...))
		s.is(false)(s.HMSetXX(h, never, pairs("f", "5", "g", "5")...))
		s.is("[3@4102444800123 @NoField]")(s.HMGet(h, "f", "g"))
		s.is(true)(s.HMSetNX(h, never, pairs("g", "6", "x", "7")...))
		s.is(true)(s.HMSetXX(h, at(late), pairs("f", "8", "g", "9")...))
		s.is("[8@4202444800999 9@4202444800999 7@NoDeadline]")(s.HMGet(h, "f", "g", "x"))
	},
	"get and change fields": func(s scene) {
		s.ok(s.HMSet(h, at(early), pairs("f", "1", "g", "2", "x", "3", "y", "4")...))
		s.ok(s.Expire(h, at(late), expiry.Always))
		s.is("1")(s.HGetEx(h, "f", never))
		s.is("[1@NoDeadline 2@4102444800123 @NoField]")(s.HMGetEx(h, at(middle), "f", "g", "z"))
		s.is("[4102444800124 4102444800124 4102444800123 NoField]")(s.HMTTL(h, "f", "g", "x", "z"))
		s.is("1")(s.HGetDel(h, "f"))
		s.is("2")(s.HGetEx(h, "g", due))
		s.is("[3@4102444800123 @NoField 4@4102444800123]")(s.HMGetDel(h, "x", "x", "y"))
		s.is(0)(s.Exists(h))
		s.ok(s.HSet(h, "f", "1", never))
		s.is("NoDeadline")(s.TTL(h))
	},
	"field deadlines": func(s scene) {
		s.ok(s.HMSet(h, never, pairs("f", "1", "g", "2")...))
		s.is("[Updated NotMet NoField]")(s.HMExpire(h, at(early), expiry.NX, "f", "f", "x"))
		s.is("[Updated NoDeadline NoField]")(s.HMPersist(h, "f", "g", "x"))
		checkConditions(s, "NoField",
			func(when expiry.When) { s.ok(s.HSet(h, "f", "1", when)) },
			func(when expiry.When, cond expiry.Cond) (expiry.Result, error) { return s.HExpire(h, "f", when, cond) },
			func() (expiry.TTL, error) { return s.HTTL(h, "f") })
	},
	"no fields": func(s scene) {
		s.is("[]")(s.HMGet(h))
		s.is("[]")(s.HMGetEx(h, never))
		s.is("[]")(s.HMGetDel(h))
		s.is("[]")(s.HMSet(h, never))
		s.is(true)(s.HMSetNX(h, never))
		s.is(true)(s.HMSetXX(h, never))
		s.is(0)(s.HDel(h))
		s.is("[]")(s.HMExpire(h, never, expiry.Always))
		s.is("[]")(s.HMTTL(h))
		s.is("[]")(s.HMPersist(h))
		s.is(0)(s.Exists(h))
	},
	"hash calls on a string": func(s scene) {
		s.ok(s.Set(a, "1", never))
		wrong := s.fails(store.ErrWrongType)
		wrong(s.HGet(a, "f"))
		wrong(s.HGetWithTTL(a, "f"))
		wrong(s.HGetEx(a, "f", never))
		wrong(s.HGetDel(a, "f"))
		wrong(s.HMGet(a))
		wrong(s.HExists(a, "f"))
		wrong(s.HStrLen(a, "f"))
		wrong(s.HLen(a))
		wrong(s.HGetAll(a))
		wrong(s.HKeys(a))
		wrong(s.HVals(a))
		wrong(distinct(s.HScan(a, "*")))
		wrong(s.HRandFields(a, 0))
		wrong(s.HSet(a, "f", "", past))
		wrong(s.HSetXX(a, "f", "", never))
		wrong(s.HMSetNX(a, never))
		wrong(s.HDel(a))
		wrong(s.HIncrBy(a, "f", 1, never))
		wrong(s.HIncrByFloat(a, "f", 1, never))
		wrong(s.HMExpire(a, never, expiry.Always))
		wrong(s.HTTL(a, "f"))
		wrong(s.HPersist(a, "f"))
		s.is("1")(s.Get(a))
	},
	"random fields": func(s scene) {
		s.ok(s.HSet(h, "f", "1", never))
		s.is("[]")(s.HRandFields(h, 0))
		s.is("[{f 1}]")(s.HRandFields(h, math.MaxInt))
		s.is("[{f 1} {f 1} {f 1}]")(s.HRandFields(h, -3))
		s.fails(store.ErrTooLarge)(s.HRandFields(h, -store.MaxSample-1))
		s.fails(store.ErrTooLarge)(s.HRandFields(h, math.MinInt))
	},
	"more arguments than Lua can unpack": func(s scene) {
		const n = 9000
		names, all := numbered(n)
		s.is(slices.Repeat([]bool{true}, n))(s.HMSet(h, at(early), all...))
		s.is(slices.Repeat([]string{"Updated"}, n))(s.HMExpire(h, at(late), expiry.XX|expiry.GT, names...))
		items, err := s.HMGetEx(h, never, names...)
		s.ok(err)
		assert.Equal(s.t, "8999@4202444800999", show(items[n-1]))
		scanned, err := distinct(s.HScan(h, "*"))
		s.is(n)(len(scanned), err)
		s.is(n)(s.HDel(h, names...))
		for i := range all {
			names[i] = "{t}" + names[i]
			all[i].Name = names[i]
		}
		s.is(true)(s.MSetNX(at(early), all...))
		items, err = s.MGet(names...)
		s.ok(err)
		assert.Equal(s.t, "8999@4102444800123", show(items[n-1]))
		s.is(n)(s.Del(names...))
	},
}

// Nothing is swept in these cases. Each check has a key of its own, since one
// call may clear away what the next was to stumble on.
var lapseCases = map[string]func(scene){
	"an expired field is absent": func(s scene) {
		s.eachLapsed([]string{"f"},
			func(k string) { s.fails(store.ErrNotFound)(s.HGet(k, "f")) },
			func(k string) { s.is(false)(s.HExists(k, "f")) },
			func(k string) { s.is(0)(s.HStrLen(k, "f")) },
			func(k string) { s.is(1)(s.HLen(k)) },
			func(k string) { s.is("map[g:2]")(s.HGetAll(k)) },
			func(k string) { s.is("[g]")(s.HKeys(k)) },
			func(k string) { s.is("[2]")(s.HVals(k)) },
			func(k string) { s.is("[{g 2}]")(distinct(s.HScan(k, "*"))) },
			func(k string) { s.is("[{g 2}]")(s.HRandFields(k, 2)) },
			func(k string) { s.is("[@NoField]")(s.HMGetEx(k, never, "f")) },
			func(k string) { s.is(0)(s.HDel(k, "f")) },
			func(k string) { s.is(0)(s.HDel(k, "f", "x")) },
			func(k string) { s.is(false)(s.HDelIfEqual(k, "f", "1")) },
			func(k string) { s.is(false)(s.HSetIfEqual(k, "f", "1", "3", never)) },
			func(k string) { s.is("[g=2@NoDeadline]")(s.HSoonest(k, 2)) },
			func(k string) { s.is("map[g:2@NoDeadline]")(s.HGetAllWithTTL(k)) },
			func(k string) { s.fails(store.ErrNotFound)(s.HGetEx(k, "f", hour)) },
			func(k string) { s.is("NoField")(s.HExpire(k, "f", hour, expiry.Always)) },
			func(k string) { s.is(true)(s.HSet(k, "f", "3", hour)) },
			func(k string) { s.is("[false true]")(s.HMSet(k, hour, pairs("g", "3", "f", "3")...)) },
			func(k string) { s.ok(s.atomically(func(tx scene) { tx.is(true)(tx.HSetNX(k, "f", "3", keep)) }, k)) },
			func(k string) { s.is("NoField")(s.HExpire(k, "f", at(late), expiry.Always)) },
			func(k string) { s.is("NoField")(s.HPersist(k, "f")) },
			func(k string) { s.is(false)(s.HSetXX(k, "f", "3", never)) },
			func(k string) { s.is(true)(s.HSetNX(k, "f", "3", never)) },
			func(k string) {
				s.is(true)(s.HSet(k, "f", "3", keep))
				s.is("3", "NoDeadline")(s.HGetWithTTL(k, "f"))
				s.is(late)(s.TTL(k))
			},
			func(k string) {
				s.is(5)(s.HIncrBy(k, "f", 5, at(early)))
				s.is("5", early)(s.HGetWithTTL(k, "f"))
			})
	},
	"a hash ends with its last field": func(s scene) {
		s.eachLapsed([]string{"f", "g"},
			func(k string) { s.is(0)(s.Exists(k)) },
			func(k string) { s.is("none")(s.Type(k)) },
			func(k string) { s.is(0)(s.Del(k)) },
			func(k string) { s.is(0)(s.HLen(k)) },
			func(k string) { s.is("NoKey")(s.TTL(k)) },
			func(k string) { s.is("NoKey")(s.HTTL(k, "f")) },
			func(k string) { s.is("NoKey")(s.Expire(k, never, expiry.Always)) },
			func(k string) { s.is("NoKey")(s.Persist(k)) },
			func(k string) { s.fails(store.ErrNotFound)(s.Get(k)) },
			func(k string) { s.fails(store.ErrNotFound)(s.Rename(k, c)) },
			func(k string) { s.fails(store.ErrNotFound)(s.Copy(k, c)) },
			func(k string) { s.is(1)(s.Append(k, "x")) },
			func(k string) { s.is(1)(s.IncrBy(k, 1, never)) },
			func(k string) { s.is(true)(s.SetNX(k, "x", never)) },
			func(k string) {
				s.ok(s.Set(k, "x", keep))
				s.is("NoDeadline")(s.TTL(k))
			},
			func(k string) {
				s.is(true)(s.HSet(k, "x", "1", hour))
				s.is("NoDeadline")(s.TTL(k))
			},
			func(k string) {
				s.is(1)(s.HIncrBy(k, "x", 1, never))
				s.is("NoDeadline")(s.TTL(k))
			},
			func(k string) {
				s.ok(s.atomically(func(tx scene) { tx.is(true)(tx.HSet(k, "f", "3", keep)) }, k))
				s.is("[f=3@NoDeadline]")(s.HSoonest(k, 2))
				s.is("NoDeadline")(s.TTL(k))
			},
			func(k string) { s.is(0)(s.StrLen(k)) },
			func(k string) { s.is(false)(s.SetXX(k, "x", never)) },
			func(k string) { s.is("NoKey")(s.Expire(k, hour, expiry.Always)) })
	},
	"one living field among many expired": func(s scene) {
		names, all := numbered(3000)
		s.ok(s.HMSet(h, never, all...))
		s.lapse(h, names[1:]...)
		s.is(1)(s.Exists(h))
		s.is("[{f0 0}]")(s.HRandFields(h, 2))
		s.is("[{f0 0} {f0 0}]")(s.HRandFields(h, -2))
	},
	"a large hash is counted without its expired fields": func(s scene) {
		names, all := numbered(5000)
		for _, check := range []func(){
			func() { s.is(100)(s.HLen(h)) },
			func() { s.ok(s.atomically(func(tx scene) { tx.is(100)(tx.HLen(h)) }, h)) },
			func() {
				s.ok(s.atomically(func(tx scene) {
					tx.is(100)(tx.HDel(h, names[:100]...))
					tx.is(0)(tx.Exists(h))
				}, h))
			},
		} {
			s.ok(s.HMSet(h, never, all...))
			s.lapse(h, names[100:]...)
			check()
		}
	},
	"a large hash ends with its last field": func(s scene) {
		names, all := numbered(5000)
		for _, check := range []func(){
			func() { s.is(0)(s.Exists(h)) },
			func() { s.is("NoKey")(s.HTTL(h, "f1")) },
			func() { s.ok(s.atomically(func(tx scene) { tx.is("none")(tx.Type(h)) }, h)) },
			func() { s.is(true)(s.SetNX(h, "v", never)) },
		} {
			s.ok(s.HMSet(h, never, all...))
			s.lapse(h, names...)
			check()
		}
	},
	"a hash that has ended is in no list of keys": func(s scene) {
		s.eachLapsed([]string{"f", "g"},
			func(string) { s.is("[]")(s.Keys("*")) },
			func(string) { s.is("[]")(distinct(s.Scan("*"))) },
			func(string) { s.is(0)(s.DBSize()) },
			func(string) { s.fails(store.ErrNotFound)(s.RandomKey()) },
			func(string) {
				s.ok(s.Set(a, "", never))
				s.is(a)(s.RandomKey())
			})
	},
	"an expired key is absent": func(s scene) {
		s.ok(s.Set(a, "1", expiry.After(time.Millisecond)))
		s.ok(s.HSet(h, "f", "1", at(late)))
		s.ok(s.Expire(h, expiry.After(time.Millisecond), expiry.Always))
		s.wait(time.Millisecond)
		s.is(0)(s.DBSize())
		s.is("[]")(s.Keys("*"))
		s.fails(store.ErrNotFound)(s.Get(a))
		s.is("NoKey")(s.HTTL(h, "f"))
	},
}

// eachLapsed gives each check a hash {f:1 g:2} with the key deadline late, in
// which these fields have expired.
func (s scene) eachLapsed(fields []string, checks ...func(key string)) {
	const ttl = 5 * time.Millisecond
	for i := range checks {
		key := h + strconv.Itoa(i)
		s.ok(s.HMSet(key, never, pairs("f", "1", "g", "2")...))
		s.ok(s.Expire(key, at(late), expiry.Always))
		s.ok(s.HMExpire(key, expiry.After(ttl), expiry.Always, fields...))
	}
	s.wait(ttl)
	for i, check := range checks {
		check(h + strconv.Itoa(i))
	}
}
