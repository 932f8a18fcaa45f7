package remote_test

import (
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/remote"
	"github.com/wilt/wilt/store/transfer"
)

func TestNewRefusesOtherClients(t *testing.T) {
	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	for _, client := range []redis.UniversalClient{nil, ring} {
		_, err := remote.New(client)
		assert.ErrorIs(t, err, store.ErrInvalidArgument)
	}
}

func TestAClosedClient(t *testing.T) {
	t.Parallel()
	client := dial(t, redistest.Start(t, redistest.Redis).Addr)
	s := open(t, client)
	require.NoError(t, client.Close())
	checkEveryCallFails(t, s, store.ErrClosed)
}

func TestKeysInDifferentSlots(t *testing.T) {
	t.Parallel()
	client := redis.NewClusterClient(clusterOptions(startCluster(t)))
	s := scene{open(t, client), t}
	s.ok(s.Set(a, "1", never))
	refused := s.fails(remote.ErrCrossSlot)
	for _, other := range []string{"a", "b"} { // on the same master as {t}, and on another
		refused(s.MGet(a, other))
		refused(s.MSet(never, pairs(a, "2", other, "2")...))
		refused(s.MSetNX(never, pairs(b, "2", other, "2")...))
		refused(s.Exists(a, other))
		refused(s.Del(a, other))
		refused(s.Rename(a, other))
		refused(s.RenameNX(a, other))
		refused(s.Copy(a, other))
		refused(s.CopyNX(a, other))
		refused(s.atomically(func(scene) { t.Error("the function ran") }, a, other))
	}
	assert.ErrorContains(t, s.Rename(a, "b"), "hash tag")
	s.is([]string{a})(s.Keys("*"))
	s.is("1")(s.Get(a))

	require.NoError(t, client.Close())
	checkEveryCallFails(t, s.Commands, store.ErrClosed)
}

func TestAServerWithoutFieldTTLs(t *testing.T) {
	t.Parallel()
	var config []string
	for _, command := range []string{"hpexpireat", "hpexpiretime", "hpersist"} {
		config = append(config, "--rename-command", command, "")
	}
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			client := dial(t, redistest.Start(t, program, config...).Addr)
			s := scene{open(t, client), t}
			require.NoError(t, client.HSet(t.Context(), h, "f", "1").Err())
			src := embedded(t)
			s.ok(src.HSet(h, "g", "2", at(early)))

			refused := s.fails(remote.ErrServerTooOld)
			refused(s.HSet(h, "f", "2", at(early)))
			refused(s.HSetNX(h, "g", "2", at(early)))
			refused(s.HIncrBy(h, "g", 1, at(early)))
			refused(s.HGetEx(h, "f", due))
			refused(s.HExpire(h, "f", at(early), expiry.Always))
			refused(s.HPersist(h, "f"))
			refused(transfer.Copy(t.Context(), s.Commands, src, transfer.Options{}))
			refused(transfer.Copy(t.Context(), src, s.Commands, transfer.Options{}))
			_, err := s.HTTL(h, "f")
			assert.ErrorContains(t, err, "Redis 7.4 or Valkey 9.0")
			s.is("map[f:1]")(s.HGetAll(h))
		})
	}
}

func TestAFullServer(t *testing.T) {
	t.Parallel()
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			client := dial(t, redistest.Start(t, program).Addr)
			s, src := scene{open(t, client), t}, embedded(t)
			s.ok(s.HSet(h, "f", "1", never))
			s.ok(src.HSet(h, "g", "2", never))
			require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err())

			full := s.fails(store.ErrFull)
			full(s.Set(a, "1", never))
			full(s.IncrBy(a, 1, never))
			full(s.HSet(h, "f", "2", at(early)))
			full(transfer.Copy(t.Context(), s.Commands, src, transfer.Options{}))
			full(s.atomically(func(tx scene) {
				tx.is(1)(tx.HDel(h, "f"))
				tx.ok(tx.Set(a, "1", never))
			}, a, h))
			s.is("[f=1@NoDeadline]")(s.HSoonest(h, 2))
			s.is("Updated")(s.HExpire(h, "f", at(early), expiry.Always))
			s.is("1")(s.HGetEx(h, "f", hour))
			s.ok(s.atomically(func(tx scene) { tx.ok(tx.HExpire(h, "f", at(late), expiry.Always)) }, h))
			s.is("[f=1@4202444800999]")(s.HSoonest(h, 2))
			s.is(1)(s.Del(h))
		})
	}
}

func TestAKeyOfAnotherType(t *testing.T) {
	t.Parallel()
	client := dial(t, redistest.Start(t, redistest.Redis).Addr)
	s, dst := scene{open(t, client), t}, embedded(t)
	require.NoError(t, client.LPush(t.Context(), "queue", "job").Err())
	s.ok(s.Set(a, "1", never))

	wrong := s.fails(store.ErrWrongType)
	wrong(s.Type("queue"))
	wrong(s.Get("queue"))
	wrong(s.atomically(func(scene) {}, "queue"))
	wrong(s.HSet("queue", "f", "1", never))
	_, err := transfer.Copy(t.Context(), dst, s.Commands, transfer.Options{})
	wrong(err)
	assert.ErrorContains(t, err, `"queue"`)
	s.is(transfer.Totals{Keys: 1})(transfer.Copy(t.Context(), dst, s.Commands, transfer.Options{Pattern: "{t}*"}))
}
