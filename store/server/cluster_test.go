package server_test

import (
	"fmt"
	"net"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAClusterAnswersAsRedisDoes(t *testing.T) {
	t.Parallel() // Redis takes two seconds to declare its cluster up.
	node := redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes", "--cluster-announce-ip", "127.0.0.1")
	admin := dial(t, node.Addr)
	admin.expect("CLUSTER ADDSLOTSRANGE 0 16383", "+OK")
	require.Eventually(t, func() bool { return strings.Contains(admin.do("CLUSTER INFO"), "state:ok") }, patience, 20*time.Millisecond)
	srv := servertest.Start(t, server.Options{Cluster: true})

	// What names a node, and the length of a text that holds it.
	particular := regexp.MustCompile(`[0-9a-f]{40}|@\d+|^[$=]\d+`)
	topology := func(w *wire, line string) string {
		_, port, err := net.SplitHostPort(w.RemoteAddr().String())
		require.NoError(t, err)
		return strings.ReplaceAll(particular.ReplaceAllString(w.do(line), "X"), ":"+port, ":PORT")
	}
	for _, hello := range []string{"HELLO 2", "HELLO 3"} {
		ours, theirs := dial(t, srv.Addr), dial(t, node.Addr)
		for _, line := range []string{"CLUSTER SLOTS", "CLUSTER SHARDS", "CLUSTER NODES", "CLUSTER MYID"} {
			ours.do(hello)
			theirs.do(hello)
			assert.Equal(t, topology(theirs, line), topology(ours, line))
		}
		assert.Contains(t, topology(theirs, "CLUSTER INFO"), strings.TrimPrefix(topology(ours, "CLUSTER INFO"), "X"))

		requireSameReplies(t, ours, theirs, hello+`
			FLUSHALL | INFO cluster | CONFIG GET cluster-enabled | CONFIG SET cluster-enabled no
			CLUSTER | CLUSTER FOO | CLUSTER SLOTS x | CLUSTER KEYSLOT | READONLY | READWRITE | ASKING | ASKING x
			CLUSTER KEYSLOT "" | CLUSTER KEYSLOT 123456789 | CLUSTER KEYSLOT "\xff\x00é" | CLUSTER KEYSLOT a{b}c{d}
			CLUSTER KEYSLOT {}{a} | CLUSTER KEYSLOT {{a}} | CLUSTER KEYSLOT a{b | CLUSTER KEYSLOT a}b{c} | CLUSTER KEYSLOT a}
			SELECT 0 | SELECT 1 | SELECT -1 | SELECT x | COPY {a}1 {a}2 DB 1
			MSET a 1 b 2 | MSET a 1 b | MSET {a}1 b {a}2 c | MSETNX a 1 b 2 | MSETEX 2 a 1 b 2 | MSETEX 3 a 1 b 2 | MSETEX 2 a 1 {a}3 2
			MGET a b | MGET a {a}1 {a}2 | MGET a b a | DEL a b | UNLINK a b | EXISTS a b | TOUCH a b | DBSIZE
			RENAME a b | RENAMENX a b | COPY a b | RENAME a {a}4 | MEMORY USAGE b SAMPLES 1
			WATCH a b | WATCH a | MULTI | SET b 1 | EXEC
			MULTI | SET a 1 | SET b 2 | GET a | EXEC | EXEC | GET a | GET b
			MULTI | MGET a b | GET a | EXEC
			MULTI | GET a | GET b | DISCARD | MULTI | GET b | PUBLISH a 1 | DBSIZE | EXEC
			MULTI | GET a | GET b | MULTI | EXEC | MULTI | GET a | GET b | RESET | `+hello+` | MULTI | GET a | EXEC
			WATCH b | MULTI | GET a | GET b | EXEC | SET b 3 | MULTI | GET b | EXEC
			MULTI | GET a | WATCH b | EXEC | MULTI | GET a | EVAL "return 1" 1 b | EXEC
			EVAL "return 1" 2 a b | EVAL "return 1" 3 a b | EVAL "return 1" 1 a b | EVAL_RO "return 1" 2 a b | EVALSHA x 2 a b
			EVAL "return redis.call('GET', 'b')" 1 a | EVAL "return redis.call('MGET', 'a', 'b')" 0
			EVAL "return redis.pcall('del', 'a', 'b')" 1 a | EVAL "return redis.call('SELECT', 1)" 0 | SCRIPT EXISTS 2 a b
			QUIT`)
	}
}

func TestGoRedisClusterClient(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			ctx, srv := t.Context(), servertest.StartTLS(t, server.Options{Cluster: true, User: "app", Password: "pw"})
			client := redis.NewClusterClient(&redis.ClusterOptions{
				Addrs: []string{srv.Addr}, Username: "app", Password: "pw", TLSConfig: srv.TLS, Protocol: protocol, ReadOnly: true,
			})
			defer client.Close()

			_, err := client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
				pipe.Set(ctx, "a", "1", time.Minute)
				pipe.Set(ctx, "{a}2", "2", 0)
				pipe.Set(ctx, "b", "3", 0)
				return nil
			})
			require.NoError(t, err)
			require.ErrorContains(t, client.Rename(ctx, "a", "b").Err(), "CROSSSLOT")
			srv.Advance(time.Minute)
			require.Equal(t, []any{nil, "2"}, client.MGet(ctx, "a", "{a}2").Val())
			require.EqualValues(t, 2, client.DBSize(ctx).Val())

			shards, err := client.ClusterShards(ctx).Result()
			require.NoError(t, err)
			require.Equal(t, srv.Addr, fmt.Sprint(shards[0].Nodes[0].Endpoint, ":", shards[0].Nodes[0].Port))
		})
	}
}
