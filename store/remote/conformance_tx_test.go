package remote_test

import (
	"cmp"
	"strconv"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// logIn adds a device, and drops the oldest of those beyond three.
func logIn(backend store.Backend, device string) error {
	return backend.Atomically([]string{h}, func(tx store.Commands) error {
		devices, err := tx.HLen(h)
		if err != nil {
			return err
		}
		oldest, err := namesOf(tx.HSoonest(h, max(devices-2, 0)))
		return cmp.Or(err, errOf(tx.HDel(h, oldest...)), errOf(tx.HSet(h, device, "token", hour)))
	})
}

func together(n int, fn func(i int)) {
	var running sync.WaitGroup
	for i := range n {
		running.Go(func() { fn(i) })
	}
	running.Wait()
}

var transactionCases = map[string]func(scene){
	"twenty logins leave three devices": func(s scene) {
		together(20, func(i int) { assert.NoError(s.t, logIn(s.Commands.(store.Backend), strconv.Itoa(i))) })
		s.is(3)(s.HLen(h))
	},
	"a transaction reads its own writes, at one instant": func(s scene) {
		s.ok(s.Set(a, "1", at(lastKey)))
		var now time.Time
		s.ok(s.atomically(func(tx scene) {
			now, _ = tx.Time()
			tx.is(2)(tx.IncrBy(a, 1, never))
			tx.ok(tx.Rename(a, b))
			tx.is("2", lastKey)(tx.GetWithTTL(b))
			tx.ok(tx.HSet(a, "f", "3", hour))
			tx.is(now)(tx.Time())
		}, a, b, a))
		s.is("2", lastKey)(s.GetWithTTL(b))
		s.is("3", now.Add(time.Hour).UnixMilli())(s.HGetWithTTL(a, "f"))
		s.is("NoDeadline")(s.TTL(a))
	},
	"a transaction that fails writes nothing": func(s scene) {
		s.ok(s.HSet(h, "f", "1", never))
		backend := s.Commands.(store.Backend)
		change := func(tx store.Commands) error { return cmp.Or(errOf(tx.Del(h)), tx.Set(a, "1", never), errChangedMind) }
		assert.Same(s.t, errChangedMind, backend.Atomically([]string{a, h}, change))
		assert.PanicsWithValue(s.t, errChangedMind, func() {
			_ = backend.Atomically([]string{a, h}, func(tx store.Commands) error { panic(change(tx)) })
		})
		s.is([]string{h})(s.Keys("*"))
	},
	"a transaction's limits": func(s scene) {
		s.fails(store.ErrInvalidArgument)(s.Commands.(store.Backend).Atomically([]string{a}, nil))
		s.ok(s.atomically(func(tx scene) { tx.ok(tx.Time()) }))
		_, many := numbered(100)
		s.ok(s.HMSet(h, never, many...))
		var ended scene
		s.ok(s.atomically(func(tx scene) {
			ended = tx
			tx.fails(store.ErrUndeclaredKey)(tx.HSet(b, "f", "1", never))
			tx.fails(store.ErrUndeclaredKey)(tx.Rename(h, b))
			tx.fails(store.ErrUndeclaredKey)(tx.DBSize())
		}, h))
		s.fails(store.ErrTxDone)(ended.HGet(h, "f1"))
	},
	"a large hash ends with its last field, in a transaction too": func(s scene) {
		names, all := numbered(150)
		s.ok(s.HMSet(h, never, all...))
		s.ok(s.Expire(h, at(late), expiry.Always))
		s.ok(s.atomically(func(tx scene) {
			for _, name := range names {
				tx.is(late)(tx.TTL(h))
				tx.is(1)(tx.HDel(h, name))
			}
			tx.is(0)(tx.Exists(h))
			tx.ok(tx.HSet(h, "g", "1", never))
		}, h))
		s.is("map[g:1]")(s.HGetAll(h))
		s.is("NoDeadline")(s.TTL(h))
	},
	"the edges of a large hash follow a transaction's writes": func(s scene) {
		_, all := numbered(100)
		s.ok(s.HMSet(h, at(middle), all...))
		s.ok(s.atomically(func(tx scene) {
			tx.is(2)(tx.HDel(h, "f0", "f1"))
			tx.ok(tx.HExpire(h, "f10", at(late), expiry.Always))
			tx.ok(tx.HSet(h, "g", "", at(early)))
			tx.is("[g f11 f12]")(namesOf(tx.HSoonest(h, 3)))
			tx.is("[f10 f99]")(namesOf(tx.HLatest(h, 2)))
			tx.is(99)(tx.HLen(h))
		}, h))
	},
	"a transaction on more fields than Lua can unpack": func(s scene) {
		names, all := numbered(9000)
		s.ok(s.atomically(func(tx scene) { tx.ok(tx.HMSet(h, never, all...)) }, h))
		s.ok(s.atomically(func(tx scene) { tx.is(8999)(tx.HDel(h, names[1:]...)) }, h))
		s.is("map[f0:0]")(s.HGetAll(h))
	},
}
