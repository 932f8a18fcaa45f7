package store_test

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// countAdmitted starts 64 attempts together, and counts those that report true.
func countAdmitted(attempt func(i int) bool) int {
	var (
		admitted atomic.Int64
		done     sync.WaitGroup
	)
	start := make(chan struct{})
	for i := range 64 {
		done.Go(func() {
			<-start
			if attempt(i) {
				admitted.Add(1)
			}
		})
	}
	close(start)
	done.Wait()
	return int(admitted.Load())
}

// openContended is a store whose calls give way to other goroutines while they
// hold their lock, so that racing callers interleave even on one core.
func openContended(t *testing.T) (*store.Store, *handClock) {
	t.Helper()
	now := newHandClock(epoch)
	return open(t, store.Options{Clock: yieldingClock{now}}), now
}

func TestRecipeAdmitsFiveOfManyDevices(t *testing.T) {
	s, now := openContended(t)
	for range 50 {
		require.Equal(t, maxDevices, countAdmitted(func(i int) bool {
			err := LogIn(s, "ada", numbered("device", i), "token")
			if err != nil {
				assert.ErrorIs(t, err, ErrTooManyDevices)
			}
			return err == nil
		}))
		devices := must(s.HKeys("logins:ada"))
		require.Len(t, devices, maxDevices)
		require.NoError(t, LogIn(s, "ada", devices[0], "new token"), "a known device needs no free place")
		now.Add(idleTimeout)
	}
}

func TestRecipeExtendsALoginOnlyForItsToken(t *testing.T) {
	s, now := openManual(t, store.Options{})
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

func TestRecipeAllowsExactlyTheLimit(t *testing.T) {
	const limit = 30
	s, now := openContended(t)
	request := func(int) bool {
		allowed, err := Allow(s, "ada", limit, time.Minute)
		assert.NoError(t, err)
		return allowed
	}
	require.True(t, request(0))
	for range 25 {
		now.Add(30 * time.Second)
		require.Equal(t, limit-1, countAdmitted(request))
		now.Add(30*time.Second - time.Millisecond)
		require.Zero(t, countAdmitted(request))
		now.Add(time.Millisecond)
		require.Equal(t, 1, countAdmitted(request), "only the oldest request has left the window")
	}
}

func TestRecipeReportsPresenceAsItIsNow(t *testing.T) {
	s, now := openManual(t, store.Options{})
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
