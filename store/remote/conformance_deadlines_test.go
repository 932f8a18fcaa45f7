package remote_test

import (
	"math"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func namesOf(fields []store.Field, err error) (names []string, _ error) {
	for _, f := range fields {
		names = append(names, f.Name)
	}
	return names, err
}

var deadlineCases = map[string]func(scene){
	"reads by deadline": func(s scene) {
		s.is("[]")(s.HSoonest(h, 1))
		s.is("map[]")(s.HGetAllWithTTL(h))
		s.ok(s.HMSet(h, never, pairs("y", "1", "x", "2")...))
		s.ok(s.HSet(h, "l", "3", at(late)))
		s.ok(s.HSet(h, "z", "4", at(early)))
		s.is("[z=4@4102444800123 l=3@4202444800999 x=2@NoDeadline]")(s.HSoonest(h, 3))
		s.is("[y x l z]")(namesOf(s.HLatest(h, math.MaxInt)))
		s.is("[]")(s.HLatest(h, 0))
		s.is("map[l:3@4202444800999 x:2@NoDeadline y:1@NoDeadline z:4@4102444800123]")(s.HGetAllWithTTL(h))
		s.fails(store.ErrInvalidArgument)(s.HSoonest(h, -1))
		s.ok(s.Set(a, "1", never))
		s.fails(store.ErrWrongType)(s.HLatest(a, 0))
		s.fails(store.ErrWrongType)(s.HGetAllWithTTL(a))
	},
	"ties go by the bytes of the names": func(s scene) {
		inOrder := []string{"", "\x00", "\x00a", "B", "a", "a\x00", "b", "é", "\xff"}
		for _, i := range []int{4, 8, 0, 6, 2, 7, 1, 5, 3} {
			s.ok(s.HSet(h, inOrder[i], "", at(early)))
		}
		s.is(inOrder)(namesOf(s.HSoonest(h, 9)))
		s.is([]string{"\xff", "é"})(namesOf(s.HLatest(h, 2)))
	},
	"the edges of a large hash": func(s scene) {
		_, all := numbered(2500)
		s.ok(s.HMSet(h, at(middle), all...))
		s.ok(s.HMExpire(h, at(early), expiry.Always, "f2400", "f7"))
		s.ok(s.HExpire(h, "f1234", at(late), expiry.Always))
		s.is("[f2400 f7 f0 f1]")(namesOf(s.HSoonest(h, 4)))
		s.is("[f1234 f999]")(namesOf(s.HLatest(h, 2)))
	},
	"a lease on a field": func(s scene) {
		s.is(false)(s.HSetIfEqual(h, "job", "", "ada", never))
		s.is(false)(s.HDelIfEqual(h, "job", ""))
		s.is(true)(s.HSetNX(h, "job", "ada", at(early)))
		s.is(false)(s.HSetIfEqual(h, "job", "bob", "bob", at(late)))
		s.is(false)(s.HDelIfEqual(h, "job", "bob"))
		s.is(true)(s.HSetIfEqual(h, "job", "ada", "bob", keep))
		s.is("bob", early)(s.HGetWithTTL(h, "job"))
		s.is(true)(s.HSetIfEqual(h, "job", "bob", "bob", at(late)))
		s.is("bob", late)(s.HGetWithTTL(h, "job"))
		s.is(true)(s.HDelIfEqual(h, "job", "bob"))
		s.is(0)(s.Exists(h))
		s.ok(s.Set(a, "1", never))
		s.fails(store.ErrWrongType)(s.HSetIfEqual(a, "f", "1", "2", never))
		s.fails(store.ErrWrongType)(s.HDelIfEqual(a, "f", "1"))
	},
	"a TTL counts from the store's time": func(s scene) {
		for name, set := range map[string]func() error{
			"HSet, new":   func() error { return errOf(s.HSet(h, "g", "1", hour)) },
			"HSet":        func() error { return errOf(s.HSet(h, "f", "1", hour)) },
			"HGetEx":      func() error { return errOf(s.HGetEx(h, "f", hour)) },
			"HExpire":     func() error { return errOf(s.HExpire(h, "f", hour, expiry.Always)) },
			"HSetIfEqual": func() error { return errOf(s.HSetIfEqual(h, "f", "1", "1", hour)) },
		} {
			s.ok(s.Del(h))
			s.ok(s.HSet(h, "f", "1", never))
			before, err := s.Time()
			s.ok(err)
			s.ok(set())
			fields, err := s.HSoonest(h, 1)
			s.ok(err)
			ttl, err := s.HTTL(h, fields[0].Name)
			s.ok(err)
			after, err := s.Time()
			s.ok(err)
			assert.WithinRange(s.t, ttl.Deadline().Add(-time.Hour), before, after, name)
			assert.WithinRange(s.t, ttl.Deadline().Add(-ttl.Remaining()), before, after, name)
		}
	},
}

func errOf[T any](_ T, err error) error { return err }
