package remote_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/transfer"
)

// The flights are the embedded store's, and are tested there on synctest's time.
// These tests are about what they need of a server.

// cached is the key "{t}k", or its field "f".
type cached struct {
	store.Backend
	isField bool
}

const cachedKey = "{t}k"

type loadAnswer struct {
	value string
	err   error
}

func (c cached) ask(ctx context.Context, load store.Loader) (a loadAnswer) {
	if c.isField {
		a.value, a.err = c.HGetOrLoad(ctx, cachedKey, "f", load)
	} else {
		a.value, a.err = c.GetOrLoad(ctx, cachedKey, load)
	}
	return a
}

// stored returns "" for a miss.
func (c cached) stored() (value string) {
	if c.isField {
		value, _ = c.HGet(cachedKey, "f")
	} else {
		value, _ = c.Get(cachedKey)
	}
	return value
}

func (c cached) write(value string, when expiry.When) error {
	if !c.isField {
		return c.Set(cachedKey, value, when)
	}
	return second(c.HSet(cachedKey, "f", value, when))
}

func second[T any](_ T, err error) error { return err }

func loader(value string, err error) store.Loader {
	return func(context.Context) (string, expiry.When, error) { return value, expiry.After(time.Hour), err }
}

// during returns a Loader that does something first.
func during(t *testing.T, do func() error, load store.Loader) store.Loader {
	return func(ctx context.Context) (string, expiry.When, error) {
		if err := do(); !errors.Is(err, store.ErrNotFound) {
			assert.NoError(t, err)
		}
		return load(ctx)
	}
}

var (
	loadsAbsent = loader("", store.Absent(time.Hour))
	wasAbsent   = loadAnswer{err: store.ErrNotFound}
)

func TestLoadsAreAlikeOnEveryBackend(t *testing.T) {
	cases := backendtest.Cases{"neighbours": aFieldsLoadOutlastsWritesToOthers}
	for name, test := range map[string]func(t *testing.T, c, other cached){
		"shared": aCrowdSharesALoad, "stalled": aStalledLoadGetsARival, "failed": aFailureIsNotKept,
		"written": anyonesWriteWins, "deleted": anyonesDeletionEndsALoadAndAnAbsence, "outdated": nobodyJoinsALoadFromBeforeADeletion,
		"invisible": aLoadShowsInNoListOfKeys, "raced": noAnswerIsOlderThanTheLastDeletion,
	} {
		for suffix, isField := range map[string]bool{" key": false, " field": true} {
			cases[name+suffix] = func(t *testing.T, b backendtest.Replicas) { test(t, cached{b[0], isField}, cached{b[1], isField}) }
		}
	}
	backendtest.Run(t, cases)
}

func aCrowdSharesALoad(t *testing.T, c, _ cached) {
	var loads atomic.Int64
	backendtest.Together(200, func(int) {
		bound := cached{c.Bind(t.Context()), c.isField}
		assert.Equal(t, loadAnswer{value: "v"}, bound.ask(t.Context(), during(t, func() error { loads.Add(1); return nil }, loader("v", nil))))
	})
	assert.EqualValues(t, 1, loads.Load())
	assert.Equal(t, "v", c.stored())
}

func aStalledLoadGetsARival(t *testing.T, c, _ cached) {
	ctx, giveUp := context.WithCancel(t.Context())
	hang := make(chan struct{})
	defer close(hang)
	assert.ErrorIs(t, c.ask(ctx, during(t, func() error { giveUp(); <-hang; return nil }, loader("late", nil))).err, context.Canceled)
	assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), loader("v", nil)))
}

func aFailureIsNotKept(t *testing.T, c, _ cached) {
	for want, load := range map[error]store.Loader{
		store.ErrNotFound:        loader("v", store.ErrNotFound),
		store.ErrInvalidArgument: nil,
		store.ErrLoadPanicked:    func(context.Context) (string, expiry.When, error) { panic("out of tea") },
		store.ErrInvalidExpiry:   func(context.Context) (string, expiry.When, error) { return "v", expiry.After(-1), nil },
	} {
		assert.ErrorIs(t, c.ask(t.Context(), load).err, want)
	}
	assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), loader("v", nil)))
	assert.ErrorIs(t, cached{c.Backend, !c.isField}.ask(t.Context(), loader("v", nil)).err, store.ErrWrongType)
}

func anyonesWriteWins(t *testing.T, c, other cached) {
	write, written := func() error { return other.write("written", expiry.Never()) }, loadAnswer{value: "written"}
	for _, load := range []store.Loader{loader("v", nil), loadsAbsent} {
		assert.Equal(t, written, c.ask(t.Context(), during(t, write, load)))
		assert.Equal(t, "written", c.stored())
		require.NoError(t, other.FlushAll())
	}
	assert.Equal(t, wasAbsent, c.ask(t.Context(), loadsAbsent))
	assert.Equal(t, wasAbsent, c.ask(t.Context(), loader("v", nil)))
	keys, err := c.Keys("*")
	require.NoError(t, err)
	assert.Empty(t, keys)
	require.NoError(t, write())
	assert.Equal(t, written, c.ask(t.Context(), loadsAbsent))
	require.NoError(t, other.FlushAll())
	assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), loader("v", nil)))
}

// removals is the ways to delete the entry of c, whether it is there or not.
func removals(t *testing.T, c cached) map[string]func() error {
	inTx := func(fn func(tx store.Commands) error) func() error {
		return func() error { return c.Atomically([]string{cachedKey}, fn) }
	}
	removals := map[string]func() error{
		"Del":                 func() error { return second(c.Del("{t}other", cachedKey)) },
		"FlushAll":            c.FlushAll,
		"Expire":              func() error { return second(c.Expire(cachedKey, due, expiry.Always)) },
		"a due write":         func() error { return c.write("v", past) },
		"HDel":                func() error { return second(c.HDel(cachedKey, "other", "f")) },
		"HGetDel":             func() error { return second(c.HGetDel(cachedKey, "f")) },
		"HExpire":             func() error { return second(c.HExpire(cachedKey, "f", due, expiry.Always)) },
		"Del in a tx":         func() error { return deleteInTx(c) },
		"only Del in a tx":    inTx(func(tx store.Commands) error { return second(tx.Del(cachedKey)) }),
		"only HDel in a tx":   inTx(func(tx store.Commands) error { return second(tx.HDel(cachedKey, "f")) }),
		"only Expire in a tx": inTx(func(tx store.Commands) error { return second(tx.Expire(cachedKey, past, expiry.Always)) }),
		"a write that expires": func() error {
			defer scene{c.Backend, t}.wait(time.Millisecond)
			return c.write("v", expiry.AfterMilli(1))
		},
		"a write that is renamed": func() error {
			return errors.Join(c.write("v", never), c.Rename(cachedKey, "{t}renamed"))
		},
		"Del, bound": func() error { return second(c.Bind(t.Context()).Del(cachedKey)) },
	}
	if !c.isField {
		removals["GetDel"] = func() error { return second(c.GetDel(cachedKey)) }
	}
	return removals
}

func anyonesDeletionEndsALoadAndAnAbsence(t *testing.T, c, other cached) {
	checkRemovals(t, c, removals(t, c))
	checkRemovals(t, c, removals(t, other))
}

func checkRemovals(t *testing.T, c cached, removals map[string]func() error) {
	for name, remove := range removals {
		assert.Equal(t, loadAnswer{value: "stale"}, c.ask(t.Context(), during(t, remove, loader("stale", nil))), name)
		assert.Equal(t, wasAbsent, c.ask(t.Context(), during(t, remove, loadsAbsent)), name)
		assert.Equal(t, loadAnswer{err: errors.ErrUnsupported}, c.ask(t.Context(), loader("", errors.ErrUnsupported)), name)
		assert.Equal(t, wasAbsent, c.ask(t.Context(), loadsAbsent), name)
		_ = remove()
		assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), loader("v", nil)), name)
		require.NoError(t, c.FlushAll())
	}
}

func nobodyJoinsALoadFromBeforeADeletion(t *testing.T, c, other cached) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	c.ask(ctx, during(t, func() error {
		err := second(other.Del(cachedKey))
		assert.Equal(t, loadAnswer{value: "fresh"}, c.ask(ctx, loader("fresh", nil)))
		return err
	}, loader("stale", nil)))
	assert.Equal(t, "fresh", other.stored())
}

// The source counts up, and has nothing at every third count.
func noAnswerIsOlderThanTheLastDeletion(t *testing.T, c, other cached) {
	const last = 100
	var source, invalidated atomic.Int64
	load := func(context.Context) (string, expiry.When, error) {
		n := source.Load()
		runtime.Gosched()
		if n%3 == 0 {
			return "", never, store.Absent(time.Hour)
		}
		return strconv.FormatInt(n, 10), hour, nil
	}
	backendtest.Together(5, func(i int) {
		if i == 0 {
			for n := int64(1); n <= last; n++ {
				source.Store(n)
				assert.NoError(t, second(other.Del(cachedKey)))
				invalidated.Store(n)
				other.ask(t.Context(), load)
			}
			return
		}
		for oldest := int64(0); oldest < last; {
			oldest = invalidated.Load()
			answer := []cached{c, other}[i%2].ask(t.Context(), load)
			n, _ := strconv.ParseInt(answer.value, 10, 64)
			if answer == wasAbsent {
				n = source.Load() / 3 * 3
			}
			if !assert.GreaterOrEqual(t, n, oldest, answer) {
				return
			}
		}
	})
}

func aLoadShowsInNoListOfKeys(t *testing.T, c, other cached) {
	c.ask(t.Context(), during(t, func() error {
		s := scene{other, t}
		s.is("[]")(s.Keys("*"))
		s.is(0)(s.DBSize())
		s.fails(store.ErrNotFound)(s.RandomKey())
		s.is(transfer.Totals{})(transfer.Copy(t.Context(), embedded(t), other.Backend, transfer.Options{}))
		return nil
	}, loader("v", nil)))
}

func deleteInTx(b store.Backend) error {
	return b.Atomically([]string{cachedKey, "{t}other"}, func(tx store.Commands) error {
		return errors.Join(second(tx.Del(cachedKey)), second(tx.IncrBy("{t}other", 1, expiry.Never())))
	})
}

func aFieldsLoadOutlastsWritesToOthers(t *testing.T, b backendtest.Replicas) {
	loading, c := cached{b[0], true}, b[1]
	loading.ask(t.Context(), during(t, func() error {
		return errors.Join(
			second(c.HSet(cachedKey, "a", "1", hour)), second(c.HIncrBy(cachedKey, "a", 1, hour)),
			second(c.HSetIfEqual(cachedKey, "a", "2", "3", hour)), second(c.HExpire(cachedKey, "a", hour, expiry.Always)),
			second(c.HGetEx(cachedKey, "a", hour)), second(c.HGetEx(cachedKey, "a", expiry.Never())),
			second(c.HDelIfEqual(cachedKey, "a", "2")), second(c.HMGetDel(cachedKey, "a")), second(c.HDel(cachedKey, "a")),
			second(c.HGetOrLoad(t.Context(), cachedKey, "b", loader("f", nil))), second(c.Del("f")))
	}, loader("v", nil)))
	assert.Equal(t, "v", loading.stored())
}

// refreshAndWait hits, and returns when the refresh that it starts has ended.
func refreshAndWait(t *testing.T, c cached, load store.Loader) {
	started := make(chan context.Context, 1)
	require.Equal(t, loadAnswer{value: "old"}, c.ask(t.Context(), func(ctx context.Context) (string, expiry.When, error) {
		started <- ctx
		return load(ctx)
	}))
	<-(<-started).Done()
}

func TestRefreshAhead(t *testing.T) {
	for _, program := range programs {
		addr := redistest.Start(t, program).Addr
		for _, isField := range []bool{false, true} {
			c := cached{open(t, dial(t, addr)).WithRefreshAhead(10 * time.Minute).Bind(t.Context()), isField}
			other, fresh, soon := cached{open(t, dial(t, addr)), isField}, loader("new", nil), expiry.After(9*time.Minute)
			for _, step := range []struct {
				load store.Loader
				want string
			}{
				{fresh, "new"},
				{loadsAbsent, ""},
				{during(t, other.FlushAll, fresh), ""},
				{during(t, func() error { return other.write("written", expiry.Keep()) }, fresh), "written"},
				{during(t, func() error { return other.write("old", expiry.Never()) }, fresh), "old"},
				{loader("", errors.ErrUnsupported), "old"},
			} {
				require.NoError(t, c.write("old", soon))
				refreshAndWait(t, c, step.load)
				assert.Equal(t, step.want, c.stored(), "%s, field: %v", program, isField)
			}

			// The failure holds off a refresh, and the other store makes none.
			unwanted := during(t, func() error { return errors.New("refreshed") }, fresh)
			assert.Equal(t, loadAnswer{value: "old"}, c.ask(t.Context(), unwanted))
			assert.Equal(t, loadAnswer{value: "old"}, other.ask(t.Context(), unwanted))
			require.NoError(t, c.FlushAll())
		}
	}
}

func TestAFullServerStillAnswersWithTheLoad(t *testing.T) {
	s := open(t, dial(t, redistest.Start(t, redistest.Redis, "--maxmemory", "1").Addr))
	for _, isField := range []bool{false, true} {
		assert.Equal(t, loadAnswer{value: "v"}, cached{s, isField}.ask(t.Context(), loader("v", nil)))
	}
}
