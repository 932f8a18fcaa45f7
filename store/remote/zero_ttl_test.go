package remote_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
)

func TestATTLOfZero(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"is refused with a value": func(t *testing.T, r backendtest.Replicas) {
			s := scene{r[0], t}
			s.ok(s.Set(a, "1", never))
			s.ok(s.HSet(h, "f", "1", never))
			writeWithZeroTTL(s)
			s.ok(s.atomically(writeWithZeroTTL, a, b, h))
			s.is("1", "NoDeadline")(s.GetWithTTL(a))
			s.is(map[string]string{"f": "1@NoDeadline"})(s.HGetAllWithTTL(h))
			s.is(0)(s.Exists(b))
		},
		"deletes as a new deadline": func(t *testing.T, r backendtest.Replicas) {
			s := scene{r[0], t}
			s.ok(s.MSet(never, pairs(a, "1", b, "2", c, "3")...))
			s.ok(s.HMSet(h, never, pairs("f", "1", "g", "2")...))
			s.is(expiry.Deleted)(s.Expire(a, due, expiry.Always))
			s.is("2")(s.GetEx(b, due))
			s.is(expiry.Deleted)(s.HExpire(h, "f", due, expiry.Always))
			s.is("2")(s.HGetEx(h, "g", due))
			s.ok(s.Set(c, "4", expiry.TTL{}.When()))
			s.is(0)(s.Exists(a, b, c, h))
		},
		"keeps nothing of a load": func(t *testing.T, r backendtest.Replicas) {
			s := scene{r[0], t}
			load := func(context.Context) (string, expiry.When, error) { return "loaded", due, nil }
			s.is("loaded")(r[0].GetOrLoad(t.Context(), a, load))
			s.is("loaded")(r[0].HGetOrLoad(t.Context(), h, "f", load))
			s.is(0)(s.Exists(a, h))
		},
	})
}

func writeWithZeroTTL(s scene) {
	refused := s.fails(store.ErrInvalidExpiry)
	for _, key := range []string{a, b} {
		refused(s.Set(key, "2", due))
		refused(s.SetNX(key, "2", due))
		refused(s.SetXX(key, "2", due))
		refused(s.SetIfEqual(key, "1", "2", due))
		refused(s.SetIfNotEqual(key, "0", "2", due))
		refused(s.GetSet(key, "2", due))
		refused(s.MSet(due, pairs(key, "2")...))
		refused(s.MSetNX(due, pairs(key, "2")...))
		refused(s.IncrBy(key, 1, due))
		refused(s.IncrByFloat(key, 1, due))
		refused(s.IncrEx(key, 1, due, intOptions{KeepDeadline: true}))
		refused(s.IncrExFloat(key, 1, due, store.IncrOptions[float64]{}))
	}
	for _, field := range []string{"f", "g"} {
		refused(s.HSet(h, field, "2", due))
		refused(s.HSetNX(h, field, "2", due))
		refused(s.HSetXX(h, field, "2", due))
		refused(s.HSetIfEqual(h, field, "1", "2", due))
		refused(s.HMSet(h, due, pairs(field, "2")...))
		refused(s.HMSetNX(h, due, pairs(field, "2")...))
		refused(s.HMSetXX(h, due, pairs(field, "2")...))
		refused(s.HIncrBy(h, field, 1, due))
		refused(s.HIncrByFloat(h, field, 1, due))
	}
	assert.NoError(s.t, s.MSet(due), "there is no value to refuse")
	s.ok(s.HMSet(h, due))
}
