package typed_test

import (
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/typed"
)

type cart struct {
	Items []string
	Total int
}

var (
	inHour   = expiry.After(time.Hour)
	errAbort = errors.New("abort")
)

// is returns a check of a call's results.
func is[T any](t *testing.T, want T) func(T, error) {
	return func(got T, err error) {
		t.Helper()
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
}

func errOf[T any](_ T, err error) error { return err }

func loads[T any](value T, err error) typed.Loader[T] {
	return func(context.Context) (T, expiry.When, error) { return value, inHour, err }
}

func addOne(old int, _ bool) (int, error) { return old + 1, nil }

// hex is a codec that looks its values up, and so has misses of its own.
type hex struct{}

func (hex) Encode(n int64) (string, error) { return strconv.FormatInt(n, 16), nil }

func (hex) Decode(stored string) (int64, error) {
	if stored == "unknown" {
		return 0, store.ErrNotFound
	}
	return strconv.ParseInt(stored, 16, 64)
}

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"keys": keysHoldValues, "hashes": fieldsHoldValues, "codecs": codecsAreUsedBothWays, "loads": loadsAreTyped,
		"undecodable": whatDoesNotDecodeIsNoMiss, "updates": updatesAreAtomic, "transactions": callsJoinATransaction,
		"SetNX and Del": oneSetNXWinsUntilDel, "Keep": keepMakesNoEntry, "refusals": aRefusedValueIsNotWritten,
		"expiry in Update": anEntryThatExpiresDuringUpdateIsNotKeptForEver,
	})
}

func keysHoldValues(t *testing.T, b backendtest.Replicas) {
	ctx, carts, tea := t.Context(), typed.NewKeys[cart](b[0], nil), cart{[]string{"tea"}, 3}
	assert.ErrorIs(t, errOf(carts.Get(ctx, "k")), store.ErrNotFound)
	require.NoError(t, carts.Set(ctx, "k", tea, inHour))
	is(t, tea)(carts.Get(ctx, "k"))
	stored, ttl, err := b[1].GetWithTTL("k")
	is(t, `{"Items":["tea"],"Total":3}`)(stored, err)
	assert.True(t, ttl.HasDeadline())
	assert.ErrorIs(t, errOf(typed.NewHashes[cart](b[0], nil).Get(ctx, "k", "")), store.ErrWrongType)
}

func fieldsHoldValues(t *testing.T, b backendtest.Replicas) {
	ctx, counts := t.Context(), typed.NewHashes[int](b[0], nil)
	is(t, map[string]int{})(counts.GetAll(ctx, "k"))
	require.NoError(t, counts.Set(ctx, "k", "", 1, expiry.Never()))
	require.NoError(t, counts.Set(ctx, "k", "f", 2, inHour))
	is(t, 2)(counts.Get(ctx, "k", "f"))
	is(t, map[string]int{"": 1, "f": 2})(counts.GetAll(ctx, "k"))
	assert.ErrorIs(t, errOf(counts.Get(ctx, "k", "other")), store.ErrNotFound)
	ttl, err := b[1].HTTL("k", "f")
	is(t, true)(ttl.HasDeadline(), err)
}

func codecsAreUsedBothWays(t *testing.T, b backendtest.Replicas) {
	ctx, numbers := t.Context(), typed.NewKeys(b[0], hex{})
	require.NoError(t, numbers.Set(ctx, "k", 255, inHour))
	is(t, "ff")(b[0].Get("k"))
	is[int64](t, 255)(numbers.Get(ctx, "k"))

	bigs := typed.NewKeys[big.Int](b[0], nil) // its methods for JSON are on the pointer
	require.NoError(t, bigs.Set(ctx, "big", *big.NewInt(7), inHour))
	is(t, *big.NewInt(7))(bigs.Get(ctx, "big"))

	floats := typed.NewKeys[float64](b[0], nil)
	assert.ErrorContains(t, floats.Set(ctx, "nan", math.NaN(), inHour), `key "nan"`)
	assert.ErrorContains(t, errOf(floats.GetOrLoad(ctx, "nan", loads(math.NaN(), nil))), `key "nan"`)
	is(t, 0)(b[0].Exists("nan"))
}

func loadsAreTyped(t *testing.T, b backendtest.Replicas) {
	ctx, keys, hashes := t.Context(), typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	assert.ErrorIs(t, errOf(keys.GetOrLoad(ctx, "k", nil)), store.ErrInvalidArgument)
	assert.ErrorIs(t, errOf(keys.GetOrLoad(ctx, "k", loads(1, errAbort))), errAbort)
	for _, loaded := range []int{2, 3} {
		is(t, 2)(keys.GetOrLoad(ctx, "k", loads(loaded, nil)))
		is(t, 2)(hashes.GetOrLoad(ctx, "h", "f", loads(loaded, nil)))
	}
	is(t, "2")(b[1].HGet("h", "f"))
}

func whatDoesNotDecodeIsNoMiss(t *testing.T, b backendtest.Replicas) {
	ctx, keys, hashes := t.Context(), typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	for _, stored := range []string{"", "{", `"text"`, "1 2", "unknown"} {
		require.NoError(t, b[0].Set("k", stored, inHour))
		require.NoError(t, errOf(b[0].HSet("h", "f", stored, inHour)))
		for name, errs := range map[string][]error{
			`key "k"`: {
				errOf(keys.Get(ctx, "k")), errOf(keys.GetOrLoad(ctx, "k", loads(1, nil))),
				errOf(keys.Update(ctx, "k", inHour, addOne)), errOf(typed.NewKeys(b[0], hex{}).Get(ctx, "k")),
			},
			`field "f" of key "h"`: {
				errOf(hashes.Get(ctx, "h", "f")), errOf(hashes.GetOrLoad(ctx, "h", "f", loads(1, nil))),
				errOf(hashes.Update(ctx, "h", "f", inHour, addOne)), errOf(hashes.GetAll(ctx, "h")),
			},
		} {
			for _, err := range errs {
				assert.ErrorIs(t, err, typed.ErrDecode)
				assert.NotErrorIs(t, err, store.ErrNotFound)
				assert.ErrorContains(t, err, name)
			}
		}
		is(t, stored)(b[0].Get("k"))
	}
	assert.ErrorAs(t, errOf(keys.Get(ctx, "k")), new(*json.SyntaxError))
}

func updatesAreAtomic(t *testing.T, b backendtest.Replicas) {
	ctx, keys := t.Context(), typed.NewKeys[int](b[0], nil)
	backendtest.Together(20, func(i int) {
		assert.NoError(t, errOf(typed.NewKeys[int](b[i%2], nil).Update(ctx, "k", inHour, addOne)))
		assert.NoError(t, errOf(typed.NewHashes[int](b[i%2], nil).Update(ctx, "h", "f", inHour, addOne)))
	})
	is(t, "20")(b[0].HGet("h", "f"))
	assert.ErrorIs(t, errOf(keys.Update(ctx, "k", inHour, func(int, bool) (int, error) { return 1, errAbort })), errAbort)
	assert.ErrorIs(t, errOf(keys.Update(ctx, "k", inHour, nil)), store.ErrInvalidArgument)
	is(t, 20)(keys.Get(ctx, "k"))
	for _, want := range []bool{false, true} {
		is(t, 0)(keys.Update(ctx, "zero", inHour, func(old int, found bool) (int, error) {
			assert.Equal(t, want, found)
			return old, nil
		}))
	}
}

func callsJoinATransaction(t *testing.T, b backendtest.Replicas) {
	keys, hashes := typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	for written, outcome := range []error{errAbort, nil} {
		assert.ErrorIs(t, b[0].Atomically([]string{"{t}k", "{t}h"}, func(tx store.Commands) error {
			require.NoError(t, keys.SetIn(tx, "{t}k", 1, inHour))
			require.NoError(t, hashes.SetIn(tx, "{t}h", "f", 2, inHour))
			is(t, 1)(keys.GetIn(tx, "{t}k"))
			is(t, 2)(hashes.GetIn(tx, "{t}h", "f"))
			return outcome
		}), outcome)
		is(t, 2*written)(b[1].Exists("{t}k", "{t}h"))
	}
}

func oneSetNXWinsUntilDel(t *testing.T, b backendtest.Replicas) {
	ctx, keys, hashes := t.Context(), typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	for round := range 2 {
		for i, wins := range []bool{true, false} {
			is(t, wins)(keys.SetNX(ctx, "k", round+i, inHour))
			is(t, wins)(hashes.SetNX(ctx, "h", "f", round+i, inHour))
		}
		is(t, round)(keys.Get(ctx, "k"))
		is(t, round)(hashes.Get(ctx, "h", "f"))
		ttl, err := b[1].HTTL("h", "f")
		is(t, true)(ttl.HasDeadline(), err)
		is(t, 1)(keys.Del(ctx, "k", "{k}missing"))
		is(t, 1)(hashes.Del(ctx, "h", "f", "missing"))
	}
}

func keepMakesNoEntry(t *testing.T, b backendtest.Replicas) {
	ctx, keys, hashes := t.Context(), typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	require.NoError(t, keys.Set(ctx, "k", 1, inHour))
	require.NoError(t, hashes.Set(ctx, "h", "f", 1, inHour))
	is(t, 2)(keys.Update(ctx, "k", expiry.Keep(), addOne))
	is(t, 2)(hashes.Update(ctx, "h", "f", expiry.Keep(), addOne))
	ttl, err := b[1].TTL("k")
	is(t, true)(ttl.HasDeadline(), err)

	past := expiry.At(time.Unix(1, 0))
	is(t, expiry.Deleted)(b[1].Expire("k", past, expiry.Always))
	is(t, expiry.Deleted)(b[1].HExpire("h", "f", past, expiry.Always))
	assert.ErrorIs(t, errOf(keys.Update(ctx, "k", expiry.Keep(), addOne)), store.ErrNotFound)
	assert.ErrorIs(t, errOf(hashes.Update(ctx, "h", "f", expiry.Keep(), addOne)), store.ErrNotFound)
	is(t, 0)(b[1].DBSize())
}

// Redis has no mock clock, so the function has to outlast a real deadline.
func anEntryThatExpiresDuringUpdateIsNotKeptForEver(t *testing.T, b backendtest.Replicas) {
	const life = 50 * time.Millisecond
	ctx, keys, hashes := t.Context(), typed.NewKeys[int](b[0], nil), typed.NewHashes[int](b[0], nil)
	slowly := func(old int, _ bool) (int, error) {
		time.Sleep(life + 2*time.Millisecond)
		return old + 1, nil
	}
	require.NoError(t, keys.Set(ctx, "k", 1, expiry.After(life)))
	_, keyErr := keys.Update(ctx, "k", expiry.Keep(), slowly)
	require.NoError(t, hashes.Set(ctx, "h", "other", 1, inHour))
	require.NoError(t, hashes.Set(ctx, "h", "f", 1, expiry.After(life)))
	_, fieldErr := hashes.Update(ctx, "h", "f", expiry.Keep(), slowly)
	for _, err := range []error{keyErr, fieldErr} {
		if err != nil {
			assert.ErrorIs(t, err, store.ErrNotFound)
		}
	}
	is(t, 0)(b[1].Exists("k"))
	is(t, []string{"other"})(b[1].HKeys("h"))
}

func aRefusedValueIsNotWritten(t *testing.T, b backendtest.Replicas) {
	const latin1 = "caf\xe9"
	ctx, keys, hashes := t.Context(), typed.NewKeys[string](b[0], nil), typed.NewHashes[string](b[0], nil)
	for _, err := range []error{
		keys.Set(ctx, "k", latin1, inHour), errOf(keys.SetNX(ctx, "k", latin1, inHour)),
		hashes.Set(ctx, "k", "f", latin1, inHour), errOf(keys.GetOrLoad(ctx, "k", loads(latin1, nil))),
		errOf(keys.Update(ctx, "k", inHour, func(string, bool) (string, error) { return latin1, nil })),
	} {
		assert.ErrorIs(t, err, typed.ErrEncode)
		assert.ErrorContains(t, err, `key "k"`)
	}
	is(t, 0)(b[1].Exists("k"))
}
