package compat

import (
	"context"
	"testing"
	"time"

	"github.com/redis/rueidis"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/require"
)

const fieldChannel = "__subkeyevent@0__:hexpired"

func startForClient(t *testing.T) (context.Context, *servertest.Server) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	return ctx, servertest.Start(t, server.Options{Password: "pw", NotifyKeyspaceEvents: "Th"})
}

func TestRueidis(t *testing.T) {
	ctx, srv := startForClient(t)
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{srv.Addr}, Password: "pw"})
	require.NoError(t, err)
	defer client.Close()
	conn, release := client.Dedicate()
	defer release()

	messages := make(chan string, 1)
	conn.SetPubSubHooks(rueidis.PubSubHooks{OnMessage: func(m rueidis.PubSubMessage) { messages <- m.Message }})
	require.NoError(t, conn.Do(ctx, conn.B().Subscribe().Channel(fieldChannel).Build()).Error())

	replies := conn.DoMulti(ctx,
		conn.B().Multi().Build(),
		conn.B().Hset().Key("h").FieldValue().FieldValue("a", "1").FieldValue("b", "2").Build(),
		conn.B().Hdel().Key("h").Field("c").Build(),
		conn.B().Exec().Build())
	counts, err := replies[3].AsIntSlice()
	require.NoError(t, err)
	require.Equal(t, []int64{2, 0}, counts)
	require.NoError(t, client.Do(ctx, client.B().Hexpire().Key("h").Seconds(60).Fields().Numfields(1).Field("a").Build()).Error())

	srv.Advance(time.Minute)
	select {
	case message := <-messages:
		require.Equal(t, "1:h|1:a", message)
	case <-ctx.Done():
		t.Fatal("no notification came")
	}
	fields, err := client.Do(ctx, client.B().Hgetall().Key("h").Build()).AsStrMap()
	require.NoError(t, err)
	require.Equal(t, map[string]string{"b": "2"}, fields)
}

func TestRueidisCachesWithItsDefaults(t *testing.T) {
	ctx, srv := startForClient(t)
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{srv.Addr}, Password: "pw"})
	require.NoError(t, err)
	defer client.Close()
	read := func() rueidis.RedisResult {
		return client.DoCache(ctx, client.B().Hget().Key("h").Field("a").Cache(), time.Hour)
	}
	becomes := func(want string) {
		require.Eventually(t, func() bool { got, _ := read().ToString(); return got == want }, patience, time.Millisecond)
		require.True(t, read().IsCacheHit())
	}
	becomes("")
	_, err = srv.Store.HSet("h", "a", "1", expiry.After(time.Minute))
	require.NoError(t, err)
	becomes("1")
	srv.Advance(time.Minute)
	becomes("")
	require.NoError(t, client.Do(ctx, client.B().Hset().Key("h").FieldValue().FieldValue("a", "2").Build()).Error())
	becomes("2")
	require.NoError(t, client.Do(ctx, client.B().Flushall().Build()).Error())
	becomes("")
}

func TestRueidisFindsACluster(t *testing.T) {
	ctx, srv := t.Context(), servertest.StartTLS(t, server.Options{Cluster: true, User: "app", Password: "pw"})
	client, err := rueidis.NewClient(rueidis.ClientOption{InitAddress: []string{srv.Addr}, Username: "app", Password: "pw", TLSConfig: srv.TLS})
	require.NoError(t, err)
	defer client.Close()
	require.Equal(t, rueidis.ClientModeCluster, client.Mode())

	for key, err := range rueidis.MSet(client, ctx, map[string]string{"a": "1", "b": "2"}) {
		require.NoError(t, err, key)
	}
	require.NoError(t, client.Do(ctx, client.B().Expire().Key("a").Seconds(60).Build()).Error())
	cached := func(key string) string {
		values, err := rueidis.MGetCache(client, ctx, time.Hour, []string{"a", "b"})
		require.NoError(t, err)
		value := values[key]
		text, _ := value.ToString()
		return text
	}
	require.Equal(t, "1", cached("a"))
	srv.Advance(time.Minute)
	require.Eventually(t, func() bool { return cached("a") == "" }, patience, time.Millisecond)
	require.Equal(t, "2", cached("b"))
	require.ErrorContains(t, client.Do(ctx, client.B().Arbitrary("RENAME").Keys("b").Args("a").Build()).Error(), "CROSSSLOT")
}
