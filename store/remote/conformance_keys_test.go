package remote_test

import (
	"fmt"
	"iter"
	"slices"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// conditions gives, for each Cond, whether it is met (y) by an entry with no
// deadline and by one at middle, for each of early, middle, late, Never, Keep
// and a time that is past.
var conditions = map[expiry.Cond][2]string{
	expiry.Always:         {"yyyyyy", "yyyyyy"},
	expiry.NX:             {"yyyyyy", "------"},
	expiry.XX:             {"------", "yyyyyy"},
	expiry.GT:             {"------", "--yy--"},
	expiry.LT:             {"yyy--y", "y----y"},
	expiry.XX | expiry.GT: {"------", "--yy--"},
	expiry.XX | expiry.LT: {"------", "y----y"},
}

// checkConditions runs the table on one entry, which reads as gone once deleted.
func checkConditions(s scene, gone string, set func(expiry.When),
	expire func(expiry.When, expiry.Cond) (expiry.Result, error), ttl func() (expiry.TTL, error),
) {
	for cond, rows := range conditions {
		for row, start := range []expiry.When{never, at(middle)} {
			before := []string{"NoDeadline", "4102444800124"}[row]
			after := []string{"4102444800123", "4102444800124", "4202444800999", "NoDeadline", before, gone}
			for column, when := range []expiry.When{at(early), at(middle), at(late), never, keep, past} {
				want := "NotMet " + before
				if rows[row][column] == 'y' {
					want = map[bool]string{false: "Updated ", true: "Deleted "}[when == past] + after[column]
				}
				set(start)
				result, err := expire(when, cond)
				s.ok(err)
				left, err := ttl()
				s.ok(err)
				assert.Equal(s.t, want, show(result, left), "from %v to %v if %v", start, when, cond)
			}
		}
	}
}

// distinct collects a scan, sorted and without repeats.
func distinct[T any](scan iter.Seq2[T, error]) ([]string, error) {
	all := []string{}
	for entry, err := range scan {
		if err != nil {
			return nil, err
		}
		all = append(all, fmt.Sprint(entry))
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func sorted(words []string, err error) ([]string, error) {
	slices.Sort(words)
	return words, err
}

var keyCases = map[string]func(scene){
	"exists, type, del": func(s scene) {
		s.ok(s.Set(a, "1", never))
		s.ok(s.HSet(h, "f", "1", never))
		s.is(3)(s.Exists(a, a, b, h))
		s.is("string")(s.Type(a))
		s.is("hash")(s.Type(h))
		s.is("none")(s.Type(b))
		s.is(0)(s.Exists())
		s.is(0)(s.Del())
		s.is(2)(s.Del(a, a, b, h))
		s.is(0)(s.DBSize())
	},
	"rename": func(s scene) {
		s.fails(store.ErrNotFound)(s.Rename(a, b))
		s.fails(store.ErrNotFound)(s.RenameNX(a, a))
		s.ok(s.Set(a, "1", at(middle)))
		s.ok(s.HSet(h, "f", "v", at(early)))
		s.ok(s.Expire(h, at(late), expiry.Always))
		s.ok(s.Rename(a, a))
		s.is(false)(s.RenameNX(a, a))
		s.is(false)(s.RenameNX(h, a))
		s.is(true)(s.RenameNX(a, b))
		s.is("[@NoKey 1@4102444800124]")(s.MGet(a, b))
		s.ok(s.Rename(h, b))
		s.is(late)(s.TTL(b))
		s.is("v", early)(s.HGetWithTTL(b, "f"))
		s.is(0)(s.Exists(h))
	},
	"copy": func(s scene) {
		s.fails(store.ErrNotFound)(s.Copy(a, b))
		s.fails(store.ErrNotFound)(s.CopyNX(a, b))
		s.fails(store.ErrInvalidArgument)(s.Copy(a, a))
		s.fails(store.ErrInvalidArgument)(s.CopyNX(a, a))
		s.ok(s.Set(a, "1", at(middle)))
		s.ok(s.HSet(h, "f", "v", at(early)))
		s.is(true)(s.CopyNX(a, b))
		s.is(false)(s.CopyNX(h, b))
		s.is("1", middle)(s.GetWithTTL(b))
		s.ok(s.Copy(h, b))
		s.is(1)(s.HDel(h, "f"))
		s.is("NoDeadline")(s.TTL(b))
		s.is("v", early)(s.HGetWithTTL(b, "f"))
	},
	"the whole keyspace": func(s scene) {
		s.fails(store.ErrNotFound)(s.RandomKey())
		s.is("[]")(s.Keys("*"))
		s.ok(s.Set("k0", "", never))
		for range 10 {
			s.is("k0")(s.RandomKey())
		}
		for i := range 2000 {
			s.ok(s.Set("k"+strconv.Itoa(i), "", never))
		}
		s.is(2000)(s.DBSize())
		s.is("[k1990 k1991 k1992 k990 k991 k992]")(sorted(s.Keys("k*99[0-2]")))
		s.is("[k1990 k1991 k1992 k990 k991 k992]")(distinct(s.Scan("k*99[0-2]")))
		s.is("[]")(distinct(s.Scan("")))
		all, err := distinct(s.Scan("*"))
		s.is(2000)(len(all), err)
		for key, err := range s.Scan("*") {
			s.ok(err)
			s.is(1)(s.Del(key))
			break
		}
		s.is(1999)(s.DBSize())
		s.ok(s.FlushAll())
		s.is(0)(s.DBSize())
	},
	"key deadlines": func(s scene) {
		s.is("NoKey")(s.Expire(a, at(early), expiry.XX))
		s.is("NoKey")(s.Persist(a))
		s.is("NoKey")(s.TTL(a))
		s.ok(s.Set(a, "1", at(early)))
		s.is("Updated")(s.Persist(a))
		s.is("NoDeadline")(s.Persist(a))
		checkConditions(s, "NoKey",
			func(when expiry.When) { s.ok(s.Set(a, "1", when)) },
			func(when expiry.When, cond expiry.Cond) (expiry.Result, error) { return s.Expire(a, when, cond) },
			func() (expiry.TTL, error) { return s.TTL(a) })
	},
	"relative deadlines": func(s scene) {
		for _, milli := range []int64{time.Hour.Milliseconds(), 1<<45 - 1, 1 << 45} {
			when, before := expiry.AfterMilli(milli), time.Now().UnixMilli()
			s.ok(s.Set(a, "", when))
			s.ok(s.IncrBy(b, 1, when))
			s.ok(s.HSet(h, "f", "", when))
			keys, err := s.MGet(a, b)
			s.ok(err)
			fields, err := s.HMGet(h, "f")
			s.ok(err)
			after := time.Now().UnixMilli()
			for _, item := range append(keys, fields...) {
				assert.WithinRange(s.t, item.TTL.Deadline(), time.UnixMilli(before+milli), time.UnixMilli(after+milli))
				assert.WithinRange(s.t, time.UnixMilli(item.TTL.RemainingMilli()), time.UnixMilli(milli+before-after), time.UnixMilli(milli))
			}
			s.ok(s.Del(b))
		}
	},
	"the last deadlines are exact": func(s scene) {
		for _, deadline := range []int64{1<<53 - 1, 1 << 53, 1<<53 + 1, lastKey - 1} {
			s.is(true)(s.SetNX(a, "v", at(deadline)))
			s.is(deadline)(s.TTL(a))
			s.is("v", deadline)(s.GetWithTTL(a))
			s.is("NotMet")(s.Expire(a, at(deadline), expiry.GT))
			s.is("Updated")(s.Expire(a, at(deadline+1), expiry.GT))
			s.is(fmt.Sprintf("[@NoKey v@%d]", deadline+1))(s.MGet(b, a))
			ttl, err := s.TTL(a)
			s.ok(err)
			assert.WithinDuration(s.t, time.Now(), time.UnixMilli(deadline+1-ttl.RemainingMilli()), patience)
			s.ok(s.Del(a))
		}
		s.ok(s.HSet(h, "f", "1", at(lastField)))
		s.ok(s.HSet(h, "f", "2", keep))
		s.is("2", lastField)(s.HGetWithTTL(h, "f"))
	},
}
