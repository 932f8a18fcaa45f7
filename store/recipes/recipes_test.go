package recipes_test

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRecipesOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"twenty logins": twentyLoginsLeaveThreeDevices, "logout": noRequestUndoesALogout,
		"cache": featuresAreFetchedOnce, "lock": oneOfTwentyGetsTheLock,
	})
}

func oneOfTwentyGetsTheLock(t *testing.T, b backendtest.Replicas) {
	unlocks := make(chan func() (bool, error), 20)
	backendtest.Together(20, func(i int) {
		if unlock, err := TryLock(b[i%2], "report", time.Hour); err == nil {
			unlocks <- unlock
		} else {
			assert.ErrorIs(t, err, ErrBusy)
		}
	})
	require.Len(t, unlocks, 1)
	assert.True(t, must((<-unlocks)()))
	must(TryLock(b[1], "report", time.Hour))
}

func twentyLoginsLeaveThreeDevices(t *testing.T, b backendtest.Replicas) {
	for _, user := range backendtest.OddNames[:4] {
		backendtest.Together(20, func(i int) { assert.NoError(t, LogIn(b[i%2], user, fmt.Sprint("device", i), "token")) })
		devices := must(b[0].HKeys("logins:" + user))
		require.Len(t, devices, 3)
		require.NoError(t, LogIn(b[0], user, devices[1], "new token"))
		assert.ElementsMatch(t, devices, must(b[1].HKeys("logins:"+user)), "a known device needs no free place")
		assert.ErrorIs(t, Authenticate(b[1], user, devices[1], "token"), ErrNotLoggedIn)
		assert.NoError(t, Authenticate(b[1], user, devices[1], "new token"))
	}
}

func noRequestUndoesALogout(t *testing.T, b backendtest.Replicas) {
	require.NoError(t, LogIn(b[0], "ada", "phone", "token"))
	assert.ErrorIs(t, Authenticate(b[1], "ada", "phone", must(b[1].HGet("logins:ada", "phone"))), ErrNotLoggedIn, "what is stored is no token")
	if s, ok := b[0].(*durable.Store); ok {
		require.NoError(t, LogOut(s, "ada", "phone"))
		assert.Zero(t, s.DiskStats().UnsyncedBytes)
	} else {
		must(b[0].HDel("logins:ada", "phone"))
	}
	assert.ErrorIs(t, Authenticate(b[1], "ada", "phone", "token"), ErrNotLoggedIn)
	assert.ErrorIs(t, Authenticate(b[0], "ada", "phone", ""), ErrNotLoggedIn)
	assert.Zero(t, must(b[0].Exists("logins:ada")))
}

func featuresAreFetchedOnce(t *testing.T, b backendtest.Replicas) {
	var fetches atomic.Int64
	features := Features{cache: b[0], fetch: func(context.Context, string, string) (string, error) {
		if n := fetches.Add(1); n > 1 {
			return fmt.Sprint("v", n), nil
		}
		return "", sql.ErrNoRows
	}}
	type answer struct {
		value string
		err   error
	}
	for _, want := range []answer{{err: store.ErrNotFound}, {value: "v2"}, {value: "v3"}} {
		backendtest.Together(20, func(int) {
			value, err := features.Get(t.Context(), "ada", "score")
			assert.Equal(t, want, answer{value, err})
		})
		require.NoError(t, features.Invalidate(t.Context(), "ada", "score"))
	}
}

func TestRecipeExtendsALoginOnlyForItsToken(t *testing.T) {
	s, now := open(t)
	require.NoError(t, LogIn(s, "ada", "phone", "token"))
	for range 3 {
		now.Add(idleTimeout - time.Millisecond)
		require.NoError(t, Authenticate(s, "ada", "phone", "token"))
	}
	now.Add(idleTimeout - time.Millisecond)
	require.ErrorIs(t, Authenticate(s, "ada", "phone", "a guess"), ErrNotLoggedIn)
	now.Add(time.Millisecond)
	require.ErrorIs(t, Authenticate(s, "ada", "phone", "token"), ErrNotLoggedIn)
}

func TestRecipeReportsPresenceAsItIsNow(t *testing.T) {
	s, now := open(t)
	var reports []bool
	presence := NewPresence(s, func(_ string, online bool) { reports = append(reports, online) })

	require.NoError(t, presence.Heartbeat("ada"))
	now.Add(time.Minute)
	require.NoError(t, presence.Heartbeat("ada")) // finds the expiry, whose event thus comes late
	s.Sweep()
	require.Equal(t, []bool{true, true, true}, reports)

	require.NoError(t, presence.Leave("ada"))
	s.Sweep()
	require.Equal(t, []bool{true, true, true, false}, reports)
}
