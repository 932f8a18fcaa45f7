package remote_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/remote"
)

func TestALeaseIsInTheSlotOfItsKey(t *testing.T) {
	t.Parallel()
	client := dial(t, redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes").Addr)
	keys := append([]string{""}, backendtest.OddNames...)
	for i := range 1000 {
		keys = append(keys, fmt.Sprint("an open {", i))
	}
	for _, key := range keys {
		want, err := client.ClusterKeySlot(t.Context(), key).Result()
		require.NoError(t, err)
		assert.Equal(t, want, client.ClusterKeySlot(t.Context(), remote.LeaseKey(key)).Val(), "%q", key)
		assert.True(t, strings.HasPrefix(remote.LeaseKey(key), key))
	}
}

func TestALeaseLastsAsLongAsItIsNeeded(t *testing.T) {
	eachProgram(t, func(t *testing.T, program string) {
		client, ctx := dial(t, redistest.Start(t, program).Addr), t.Context()
		s := open(t, client)
		s.RenewLeasesEvery(poll)
		c := cached{Backend: s}
		deadline := func() int64 {
			deadlines, err := client.HPExpireTime(ctx, remote.LeaseKey(cachedKey), "k").Result()
			assert.NoError(t, err)
			return deadlines[0]
		}

		c.ask(ctx, loader("", errors.ErrUnsupported))
		first := deadline()
		assert.WithinRange(t, time.UnixMilli(first), time.Now(), time.Now().Add(30*time.Second))

		c.ask(ctx, during(t, func() error {
			taken := deadline()
			assert.Eventually(t, func() bool { return deadline() > taken }, patience, poll)
			return nil
		}, loader("v", nil)))
		assert.Equal(t, []string{cachedKey}, client.Keys(ctx, "*").Val())
	})
}

func TestALoadLosesToAFieldThatEndsWithItsKey(t *testing.T) {
	t.Parallel()
	addr := redistest.Start(t, redistest.Redis).Addr
	c, other := cached{open(t, dial(t, addr)), true}, scene{open(t, dial(t, addr)), t}
	const life = 200 * time.Millisecond
	other.ok(other.HSet(cachedKey, "g", "", never))
	other.ok(other.Expire(cachedKey, expiry.After(life), expiry.Always))
	c.ask(t.Context(), during(t, func() error {
		if second(other.HGet(cachedKey, "g")) != nil {
			t.Log("the key ended before the load began")
			return second(other.Del(cachedKey))
		}
		defer other.wait(life)
		return second(other.HSet(cachedKey, "f", "written", hour))
	}, loader("stale", nil)))
	assert.NotEqual(t, "stale", c.stored())
}

// watchedContext tells when somebody is about to wait on it.
type watchedContext struct {
	context.Context
	onDone func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.onDone()
	return c.Context.Done()
}

func TestACallerWhoJoinsALoadIsNotGivenWhatWasDeletedBefore(t *testing.T) {
	t.Parallel()
	for _, isField := range []bool{false, true} {
		addr := redistest.Start(t, redistest.Redis).Addr
		client := dial(t, addr)
		c, other := cached{open(t, client), isField}, cached{open(t, dial(t, addr)), isField}
		c.ask(t.Context(), loader("", errors.ErrUnsupported)) // so that the server has the script

		var misses, answers atomic.Int64
		late, joined := make(chan loadAnswer, 1), make(chan struct{})
		join := sync.OnceFunc(func() { close(joined) })
		lateContext := watchedContext{t.Context(), func() {
			if misses.Load() > 1 {
				join()
			}
		}}
		client.AddHook(watcher(func(err error) {
			switch {
			case errors.Is(err, redis.Nil) && misses.Add(1) == 1:
				assert.NoError(t, other.write("old", hour))
			case err == nil && answers.Add(1) == 1: // The load has asked for a lease, and "old" is on its way.
				assert.NoError(t, second(other.Del(cachedKey)))
				go func() { late <- c.ask(lateContext, loader("new", nil)) }()
				<-joined
			}
		}))
		c.ask(t.Context(), loader("new", nil))
		assert.Equal(t, loadAnswer{value: "new"}, <-late)
	}
}

func TestALoadIsReturnedIfTheServerFails(t *testing.T) {
	t.Parallel()
	for _, isField := range []bool{false, true} {
		server := redistest.Start(t, redistest.Redis)
		c := cached{open(t, redis.NewClient(&redis.Options{Addr: server.Addr, DialerRetries: 1})), isField}
		kill := func() error { server.Kill(); return nil }
		assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), during(t, kill, loader("v", nil))))
		server.Restart()
		assert.Equal(t, wasAbsent, c.ask(t.Context(), during(t, kill, loadsAbsent)))
	}
}

func TestALoadIsReturnedIfStoringItOutlastsTheCaller(t *testing.T) {
	t.Parallel()
	addr := redistest.Start(t, redistest.Redis).Addr
	c, admin := cached{Backend: open(t, redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience}))}, dial(t, addr)
	ctx, giveUp := context.WithCancel(t.Context())
	go func() {
		defer giveUp()
		assert.Eventually(t, func() bool { return figure(t, admin, "clients", "\nblocked_clients:") == 1 }, patience, poll)
	}()
	pause := func() error { return admin.Do(ctx, "client", "pause", patience.Milliseconds(), "write").Err() }
	assert.Equal(t, loadAnswer{value: "v"}, c.ask(ctx, during(t, pause, loader("v", nil))))
}

func TestALoadOnAMigratingSlot(t *testing.T) {
	t.Parallel()
	r := newReshard(t, redistest.Redis)
	c := cached{Backend: open(t, redis.NewClusterClient(clusterOptions(r.nodes)))}
	assert.Equal(t, loadAnswer{value: "stale"}, c.ask(t.Context(), during(t, func() error {
		r.begin(cachedKey)
		defer r.callOff()
		return second(r.Del(cachedKey))
	}, loader("stale", nil))))
	assert.Empty(t, c.stored())
	assert.Zero(t, r.waits)

	r.begin(cachedKey)
	assert.Equal(t, loadAnswer{value: "v"}, c.ask(t.Context(), loader("v", nil)))
}
