package remote_test

import (
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var stringCases = map[string]func(scene){
	"set and get": func(s scene) {
		s.fails(store.ErrNotFound)(s.Get(a))
		s.is(0)(s.StrLen(a))
		for _, text := range []string{"", "v", "\x00\xff\r\n$-1 ü", "never"} {
			s.ok(s.Set(text, text, never))
			s.is(text)(s.Get(text))
			s.is(text, "NoDeadline")(s.GetWithTTL(text))
			s.is(len(text))(s.StrLen(text))
		}
		_, ttl, err := s.GetWithTTL(a)
		s.fails(store.ErrNotFound)(err)
		assert.True(s.t, ttl.NoKey())
	},
	"set decides the deadline": func(s scene) {
		s.ok(s.Set(a, "1", at(early)))
		s.ok(s.Set(a, "2", keep))
		s.is("2", early)(s.GetWithTTL(a))
		s.is(3)(s.Append(a, "xy"))
		s.is("2xy", early)(s.GetWithTTL(a))
		s.ok(s.Set(a, "3", never))
		s.is("3", "NoDeadline")(s.GetWithTTL(a))
		for _, when := range []expiry.When{past, at(0)} {
			s.is(1)(s.Append(b, "x"))
			s.ok(s.Set(b, "4", when))
			s.is(0)(s.Exists(b))
		}
	},
	"conditional set": func(s scene) {
		s.is(false)(s.SetXX(a, "1", never))
		s.is(false)(s.SetIfEqual(a, "", "1", never))
		s.is(true)(s.SetNX(a, "2", at(early)))
		s.is(false)(s.SetNX(a, "3", never))
		s.is(true)(s.SetXX(a, "4", keep))
		s.is(false)(s.SetIfEqual(a, "04", "5", never))
		s.is(false)(s.SetIfNotEqual(a, "4", "5", never))
		s.is("4", early)(s.GetWithTTL(a))
		s.is(true)(s.SetIfEqual(a, "4", "6", at(late)))
		s.is(true)(s.SetIfNotEqual(a, "4", "7", keep))
		s.is("7", late)(s.GetWithTTL(a))
		s.is(true)(s.SetIfNotEqual(b, "", "8", never))
		s.is(true)(s.SetNX(c, "9", past))
		s.is(0)(s.Exists(c))
	},
	"get and change": func(s scene) {
		s.fails(store.ErrNotFound)(s.GetEx(a, at(early)))
		s.fails(store.ErrNotFound)(s.GetDel(a))
		s.is("", false)(s.GetSet(a, "", at(early)))
		s.is("", true)(s.GetSet(a, "1", keep))
		s.is("1")(s.GetEx(a, keep))
		s.is(early)(s.TTL(a))
		s.is("1")(s.GetEx(a, at(late)))
		s.is(late)(s.TTL(a))
		s.is("1")(s.GetEx(a, never))
		s.is("NoDeadline")(s.TTL(a))
		s.is("1")(s.GetEx(a, due))
		s.is("", false)(s.GetSet(a, "2", never))
		s.is("2")(s.GetDel(a))
		s.is(0)(s.Exists(a))
	},
	"conditional delete": func(s scene) {
		s.is(false)(s.DelIfEqual(a, ""))
		s.is(false)(s.DelIfNotEqual(a, "x"))
		s.ok(s.MSet(never, pairs(a, "1", b, "2")...))
		s.is(false)(s.DelIfEqual(a, "2"))
		s.is(false)(s.DelIfNotEqual(b, "2"))
		s.is(true)(s.DelIfEqual(a, "1"))
		s.is(true)(s.DelIfNotEqual(b, "1"))
		s.is(0)(s.Exists(a, b))
	},
	"several keys": func(s scene) {
		s.ok(s.MSet(at(early), pairs(a, "0", a, "1")...))
		s.ok(s.HSet(h, "f", "v", never))
		s.is(false)(s.MSetNX(never, pairs(b, "2", h, "x")...))
		s.is("[1@4102444800123 @NoKey @NoKey]")(s.MGet(a, b, h))
		s.is(true)(s.MSetNX(never, pairs(b, "2", c, "")...))
		s.ok(s.MSet(keep, pairs(a, "3", b, "4")...))
		s.is("[3@4102444800123 4@NoDeadline @NoDeadline]")(s.MGet(a, b, c))
		s.is("[]")(s.MGet())
		s.ok(s.MSet(never))
		s.is(true)(s.MSetNX(never))
	},
	"string calls on a hash": func(s scene) {
		s.ok(s.HSet(h, "f", "1", never))
		wrong := s.fails(store.ErrWrongType)
		wrong(s.Get(h))
		wrong(s.GetWithTTL(h))
		wrong(s.GetEx(h, due))
		wrong(s.GetDel(h))
		wrong(s.StrLen(h))
		wrong(s.SetIfEqual(h, "", "", never))
		wrong(s.SetIfNotEqual(h, "", "", never))
		wrong(s.GetSet(h, "", never))
		wrong(s.Append(h, "x"))
		wrong(s.DelIfEqual(h, ""))
		wrong(s.DelIfNotEqual(h, ""))
		wrong(s.IncrBy(h, 1, never))
		wrong(s.IncrByFloat(h, 1, never))
		wrong(s.IncrEx(h, 1, never, intOptions{}))
		wrong(s.IncrExFloat(h, 1, never, floatOptions{}))
		s.is(false)(s.SetNX(h, "x", never))
		s.is("map[f:1]")(s.HGetAll(h))
		s.is(true)(s.SetXX(h, "x", never))
		s.is("x")(s.Get(h))
	},
	"invalid expiry comes first and changes nothing": func(s scene) {
		s.ok(s.Set(a, "1", at(early)))
		s.ok(s.HSet(h, "f", "1", at(early)))
		invalid := s.fails(store.ErrInvalidExpiry)
		bad := []expiry.When{expiry.After(-1), expiry.At(time.Time{}), expiry.AfterMilli(math.MaxInt64)}
		for _, key := range []string{a, h, c} {
			for _, when := range bad {
				invalid(s.Set(key, "2", when))
				invalid(s.SetNX(key, "2", when))
				invalid(s.SetIfEqual(key, "1", "2", when))
				invalid(s.GetSet(key, "2", when))
				invalid(s.GetEx(key, when))
				invalid(s.MSet(when, pairs(key, "2")...))
				invalid(s.IncrBy(key, 1, when))
				invalid(s.IncrByFloat(key, 1, when))
				invalid(s.IncrEx(key, 1, when, intOptions{}))
				invalid(s.IncrExFloat(key, 1, when, floatOptions{}))
				invalid(s.Expire(key, when, expiry.Always))
			}
			for _, when := range append(bad, at(lastField+1), expiry.AfterMilli(lastField)) {
				invalid(s.HSet(key, "f", "2", when))
				invalid(s.HMSetXX(key, when))
				invalid(s.HGetEx(key, "f", when))
				invalid(s.HIncrBy(key, "g", 1, when))
				invalid(s.HIncrByFloat(key, "g", 1, when))
				invalid(s.HExpire(key, "f", when, expiry.Always))
			}
			invalid(s.Expire(key, due, expiry.NX|expiry.GT))
			invalid(s.HExpire(key, "f", due, expiry.GT|expiry.LT))
		}
		s.is("[1@4102444800123 @NoKey]")(s.MGet(a, c))
		s.is("[1@4102444800123 @NoField]")(s.HMGet(h, "f", "g"))
	},
}

type (
	intOptions   = store.IncrOptions[int64]
	floatOptions = store.IncrOptions[float64]
)

func ref[N int64 | float64](n N) *N { return &n }

const maxInt, minInt int64 = math.MaxInt64, math.MinInt64

var counterCases = map[string]func(scene){
	"ifNew applies once": func(s scene) {
		s.is(5)(s.IncrBy(a, 5, at(early)))
		s.is(3)(s.IncrBy(a, -2, past))
		s.is(3.5)(s.IncrByFloat(a, 0.5, never))
		s.is("3.5", early)(s.GetWithTTL(a))
		s.is(0.1)(s.IncrByFloat(b, 0.1, at(late)))
		s.is(0.3)(s.IncrByFloat(b, 0.2, at(early)))
		s.is("0.3", late)(s.GetWithTTL(b))
		s.is(7)(s.IncrBy(c, 7, past))
		s.is(0)(s.Exists(c))

		s.is(5)(s.HIncrBy(h, "f", 5, at(early)))
		s.is(3)(s.HIncrBy(h, "f", -2, past))
		s.is(3.5)(s.HIncrByFloat(h, "f", 0.5, never))
		s.is(0.25)(s.HIncrByFloat(h, "g", 0.25, at(late)))
		s.is(7)(s.HIncrBy(h, "x", 7, past))
		s.is("[3.5@4102444800123 0.25@4202444800999 @NoField]")(s.HMGet(h, "f", "g", "x"))
	},
	"all of int64": func(s scene) {
		s.is(maxInt - 1)(s.IncrBy(a, maxInt-1, never))
		s.is(maxInt)(s.IncrBy(a, 1, never))
		s.fails(store.ErrOverflow)(s.IncrBy(a, 1, never))
		s.is(-1)(s.IncrBy(a, minInt, never))
		s.is(minInt + 1)(s.HIncrBy(h, "f", minInt+1, never))
		s.fails(store.ErrOverflow)(s.HIncrBy(h, "f", -2, never))
		s.is(minInt)(s.HIncrBy(h, "f", -1, never))
	},
	"not a number": func(s scene) {
		for _, text := range []string{"", "x", "1.5", " 1", "01", "+1", "-0", "1\x00", "9223372036854775808", "-9223372036854775809"} {
			s.ok(s.Set(a, text, never))
			s.ok(s.HSet(h, "f", text, never))
			s.fails(store.ErrNotInteger)(s.IncrBy(a, 1, never))
			s.fails(store.ErrNotInteger)(s.IncrEx(a, 1, never, intOptions{Max: ref[int64](-5), Saturate: true}))
			s.fails(store.ErrNotInteger)(s.HIncrBy(h, "f", 1, never))
			s.is(text)(s.Get(a))
		}
		s.ok(s.Set(a, "x", never))
		s.ok(s.HSet(h, "f", "x", never))
		s.fails(store.ErrNotFloat)(s.IncrByFloat(a, 1, never))
		s.fails(store.ErrNotFloat)(s.IncrExFloat(a, 1, never, floatOptions{}))
		s.fails(store.ErrNotFloat)(s.HIncrByFloat(h, "f", 1, never))
	},
	"not finite": func(s scene) {
		for delta, want := range map[float64]error{math.Inf(1): store.ErrOverflow, math.Inf(-1): store.ErrOverflow, math.NaN(): store.ErrNotFloat} {
			s.fails(want)(s.IncrByFloat(a, delta, never))
			s.fails(want)(s.HIncrByFloat(h, "f", delta, never))
		}
		s.is(0)(s.Exists(a, h))
		s.ok(s.Set(a, "inf", never))
		s.fails(store.ErrOverflow)(s.IncrByFloat(a, 1, never))
		s.fails(store.ErrOverflow)(s.IncrExFloat(a, 1, never, floatOptions{}))
	},
	"bounded": func(s scene) {
		limit := intOptions{Max: ref[int64](10), KeepDeadline: true}
		s.is(0, 0)(s.IncrEx(a, 11, at(early), limit))
		s.is(0)(s.Exists(a))
		s.is(6, 6)(s.IncrEx(a, 6, at(early), limit))
		s.is(10, 4)(s.IncrEx(a, 4, at(late), limit))
		s.is(10, 0)(s.IncrEx(a, 1, never, intOptions{Max: limit.Max}))
		s.is("10", early)(s.GetWithTTL(a))
		s.is(5, -5)(s.IncrEx(a, -1, at(late), intOptions{Max: ref[int64](5), Saturate: true}))
		s.is(-3, -8)(s.IncrEx(a, -100, keep, intOptions{Min: ref[int64](-3), Saturate: true}))
		s.is("-3", late)(s.GetWithTTL(a))
		s.is(-2, 1)(s.IncrEx(a, 1, never, intOptions{}))
		s.is("NoDeadline")(s.TTL(a))
		s.is(-1, 1)(s.IncrEx(a, 1, past, intOptions{}))
		s.is(0)(s.Exists(a))
		s.fails(store.ErrInvalidArgument)(s.IncrEx(a, 1, never, intOptions{Min: ref[int64](2), Max: ref[int64](1)}))
	},
	"bounded by int64": func(s scene) {
		s.is(maxInt-1, maxInt-1)(s.IncrEx(a, maxInt-1, never, intOptions{}))
		s.is(maxInt-1, 0)(s.IncrEx(a, 2, never, intOptions{}))
		s.is(maxInt, 1)(s.IncrEx(a, 2, never, intOptions{Saturate: true}))
		s.fails(store.ErrOverflow)(s.IncrEx(a, 0, never, intOptions{Max: ref[int64](-2), Saturate: true}))
		s.is(-1, minInt)(s.IncrEx(a, 0, never, intOptions{Max: ref[int64](-1), Saturate: true}))
		s.is(minInt, minInt+1)(s.IncrEx(a, minInt, never, intOptions{Saturate: true}))
		s.fails(store.ErrOverflow)(s.IncrEx(a, 0, never, intOptions{Min: ref[int64](0), Saturate: true}))
		s.is(-1, maxInt)(s.IncrEx(a, 0, never, intOptions{Min: ref[int64](-1), Saturate: true}))
	},
	"bounded float": func(s scene) {
		limit := floatOptions{Max: ref(1.5), KeepDeadline: true}
		s.is(0, 0)(s.IncrExFloat(a, 2, at(early), limit))
		s.is(0)(s.Exists(a))
		s.is(0.1, 0.1)(s.IncrExFloat(a, 0.1, at(early), limit))
		limit.Saturate = true
		s.is(0.3, 0.2)(s.IncrExFloat(a, 0.2, at(late), limit))
		s.is(1.5, 1.2)(s.IncrExFloat(a, 9, at(late), limit))
		s.is("1.5", early)(s.GetWithTTL(a))
		s.is(1.5, 0)(s.IncrExFloat(a, -2, never, floatOptions{Min: ref(0.0)}))
		s.is(1, -0.5)(s.IncrExFloat(a, -0.5, keep, floatOptions{}))
		s.is(early)(s.TTL(a))
		s.is(0, -1)(s.IncrExFloat(a, -2, never, floatOptions{Min: ref(0.0), Saturate: true}))
		s.is("0", "NoDeadline")(s.GetWithTTL(a))
		s.fails(store.ErrInvalidArgument)(s.IncrExFloat(a, 1, never, floatOptions{Min: ref(2.0), Max: ref(1.0)}))
		s.fails(store.ErrInvalidArgument)(s.IncrExFloat(a, 1, never, floatOptions{Min: ref(math.NaN())}))
		s.fails(store.ErrInvalidArgument)(s.IncrExFloat(a, 1, never, floatOptions{Min: ref(math.Inf(1))}))
		s.fails(store.ErrInvalidArgument)(s.IncrExFloat(a, 1, never, floatOptions{Max: ref(math.Inf(-1))}))
	},
	"calls are atomic": func(s scene) {
		var workers sync.WaitGroup
		for worker := range 8 {
			workers.Go(func() {
				for range 25 {
					_, _, err := s.IncrEx(a, 1, never, intOptions{Max: ref[int64](150)})
					assert.NoError(s.t, err)
					_, _, err = s.IncrExFloat(b, 0.5, never, floatOptions{})
					assert.NoError(s.t, err)
					own := strconv.Itoa(worker)
					_, err = s.HMSet(h, never, pairs("x", own, "y", own)...)
					assert.NoError(s.t, err)
					if items, err := s.HMGet(h, "x", "y"); assert.NoError(s.t, err) {
						assert.Equal(s.t, items[0], items[1])
					}
				}
			})
		}
		workers.Wait()
		s.is("[150@NoDeadline 100@NoDeadline]")(s.MGet(a, b))
	},
}
