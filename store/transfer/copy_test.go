package transfer_test

import (
	"context"
	"errors"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/transfer"
)

// The tests against real servers are in package remote, which can start them.

var errBroken = errors.New("broken")

func newStore(t *testing.T, c clock.Clock) *store.Store {
	s := must(store.New(store.Options{Clock: c, ManualSweep: true}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func fillHash(s store.Commands, key string, fields int, when expiry.When) {
	for i := range fields {
		must(s.HSet(key, strconv.Itoa(i), "v", when))
	}
}

func TestCopyGoesInBatchesAndStopsBetweenThem(t *testing.T) {
	src, dst := newStore(t, nil), newStore(t, nil)
	fillHash(src, "huge", 10_000, expiry.Never())
	must(src.SetNX("left out", "", expiry.Never()))
	must(dst.SetNX("other", "", expiry.Never()))

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	totals, err := transfer.Copy(ctx, dst, src, transfer.Options{Pattern: "h*", Progress: func(transfer.Totals) { cancel() }})
	require.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, transfer.Totals{Keys: 1, Fields: 4096}, totals)
	assert.Equal(t, 4096, must(dst.HLen("huge")))

	var progress []int64
	must(transfer.Copy(t.Context(), dst, src, transfer.Options{
		Pattern:  "h*",
		Progress: func(t transfer.Totals) { progress = append(progress, t.Fields) },
	}))
	assert.Equal(t, []int64{4096, 8192, 10_000}, progress)
	assert.Equal(t, 10_000, must(dst.HLen("huge")))
	assert.ElementsMatch(t, []string{"huge", "other"}, must(dst.Keys("*")))
}

// slow is a source whose clock jumps between listing a key and reading it.
type slow struct {
	store.Commands
	clock *clock.Mock
}

func (s slow) Type(key string) (store.Type, error) {
	defer s.clock.Add(time.Second)
	return s.Commands.Type(key)
}

func (s slow) HMGet(key string, fields ...string) ([]store.Item, error) {
	s.clock.Add(time.Second)
	return s.Commands.HMGet(key, fields...)
}

func (s slow) TTL(key string) (expiry.TTL, error) {
	s.clock.Add(time.Second)
	return s.Commands.TTL(key)
}

func TestCopyDropsWhatExpiresBetweenAnyTwoReads(t *testing.T) {
	for seconds := range time.Duration(3) {
		when := expiry.After((seconds + 1) * time.Second)
		for name, fill := range map[string]func(*store.Store){
			"string": func(s *store.Store) { must(s.SetNX("k", "v", expiry.After(time.Second))) },
			"field":  func(s *store.Store) { fillHash(s, "k", 1, when) },
			"hash": func(s *store.Store) {
				fillHash(s, "k", 1, expiry.Never())
				must(s.Expire("k", when, expiry.Always))
			},
		} {
			mock := clock.NewMock()
			src, dst := newStore(t, mock), newStore(t, clock.NewMock())
			fill(src)
			totals := must(transfer.Copy(t.Context(), dst, slow{src, mock}, transfer.Options{}))
			assert.Equal(t, transfer.Totals{Dropped: 1}, totals, "%s %v", name, when)
			assert.Zero(t, must(dst.DBSize()), "%s %v", name, when)
		}
	}
}

// failing is a destination that takes only so many writes.
type failing struct {
	store.Commands
	left int
}

func (f *failing) spent() bool {
	f.left--
	return f.left < 0
}

func (f *failing) HMSet(key string, when expiry.When, pairs ...store.Pair) ([]bool, error) {
	if f.spent() {
		return nil, errBroken
	}
	return f.Commands.HMSet(key, when, pairs...)
}

func (f *failing) Expire(key string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	if f.spent() {
		return 0, errBroken
	}
	return f.Commands.Expire(key, when, cond)
}

func (f *failing) HMExpire(key string, when expiry.When, cond expiry.Cond, fields ...string) ([]expiry.Result, error) {
	if f.spent() {
		return nil, errBroken
	}
	return f.Commands.HMExpire(key, when, cond, fields...)
}

func TestACopyCutShortLeavesNothingPermanent(t *testing.T) {
	src := newStore(t, clock.NewMock())
	must(src.HSet("h", "forever", "v", expiry.Never()))
	must(src.HSet("h", "earlier", "v", expiry.After(time.Second)))
	must(src.HSet("h", "later", "v", expiry.After(time.Hour)))
	must(src.Expire("h", expiry.After(time.Minute), expiry.Always))

	const writes = 6
	for allowed := range writes + 1 {
		mock := clock.NewMock()
		dst := newStore(t, mock)
		_, err := transfer.Copy(t.Context(), &failing{dst, allowed}, src, transfer.Options{})
		if allowed < writes {
			require.ErrorIs(t, err, errBroken)
		} else {
			require.NoError(t, err)
			assert.Equal(t, must(src.HMGet("h", "forever", "earlier", "later")), must(dst.HMGet("h", "forever", "earlier", "later")))
		}
		mock.Add(time.Minute)
		assert.Zero(t, must(dst.DBSize()), "after %d writes", allowed)
	}
}

func TestCopyReportsAClosedStore(t *testing.T) {
	open, closed := newStore(t, nil), newStore(t, nil)
	fillHash(open, "h", 1, expiry.Never())
	require.NoError(t, closed.Close())
	_, err := transfer.Copy(t.Context(), open, closed, transfer.Options{})
	assert.ErrorIs(t, err, store.ErrClosed)
	_, err = transfer.Copy(t.Context(), closed, open, transfer.Options{})
	assert.ErrorIs(t, err, store.ErrClosed)
}
