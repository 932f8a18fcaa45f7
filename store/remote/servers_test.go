package remote_test

import (
	"context"
	"flag"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/remote"
)

const (
	patience = 20 * time.Second
	poll     = 5 * time.Millisecond
)

var programs = []string{redistest.Redis, redistest.Valkey}

func open(t *testing.T, client redis.UniversalClient) *remote.Store {
	t.Helper()
	t.Cleanup(func() { _ = client.Close() })
	s, err := remote.New(client)
	require.NoError(t, err)
	return s
}

func dial(t *testing.T, addr string) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: addr})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func embedded(t *testing.T) *store.Store {
	t.Helper()
	s, err := store.New(store.Options{ManualSweep: true})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// startUnswept starts a server whose sweeper is off, so that what has expired
// stays around to be miscounted.
func startUnswept(t *testing.T, program string, config ...string) *redistest.Server {
	t.Helper()
	server := redistest.Start(t, program, append(config, "--enable-debug-command", "local")...)
	require.NoError(t, dial(t, server.Addr).Do(t.Context(), "debug", "set-active-expire", 0).Err())
	return server
}

// startCluster starts three masters of Redis that share the slots evenly.
func startCluster(t *testing.T, config ...string) []*redistest.Server {
	t.Helper()
	return startClusterOf(t, redistest.Redis, config...)
}

func startClusterOf(t *testing.T, program string, config ...string) []*redistest.Server {
	t.Helper()
	const slots = 16384
	ctx, nodes := t.Context(), make([]*redistest.Server, 3)
	for i := range nodes {
		nodes[i] = startUnswept(t, program, append([]string{"--cluster-enabled", "yes"}, config...)...)
		client := dial(t, nodes[i].Addr)
		require.NoError(t, client.Do(ctx, "cluster", "addslotsrange", i*slots/3, (i+1)*slots/3-1).Err())
		require.NoError(t, client.Do(ctx, "cluster", "set-config-epoch", i+1).Err()) // or they would settle it during the test
		meet(t, nodes[i], nodes[:i])
	}
	for _, node := range nodes {
		client := dial(t, node.Addr)
		require.Eventually(t, func() bool {
			return strings.Contains(client.ClusterInfo(ctx).Val(), "cluster_state:ok")
		}, patience, 10*poll)
	}
	return nodes
}

// masterOfTag is the node of a cluster that has the keys tagged {t}.
const masterOfTag = 2

func meet(t *testing.T, node *redistest.Server, others []*redistest.Server) {
	t.Helper()
	bus := dial(t, node.Addr).ConfigGet(t.Context(), "cluster-port").Val()["cluster-port"]
	for _, other := range others {
		require.NoError(t, dial(t, other.Addr).Do(t.Context(), "cluster", "meet", "127.0.0.1", node.Port, bus).Err())
	}
}

func clusterOptions(nodes []*redistest.Server) *redis.ClusterOptions {
	return &redis.ClusterOptions{Addrs: []string{nodes[0].Addr, nodes[1].Addr, nodes[2].Addr}, DialerRetries: 1, MaxRetryBackoff: -1}
}

// startSentinel starts one sentinel for the master at port, and returns the
// options of a client of it.
func startSentinel(t *testing.T, port int) *redis.FailoverOptions {
	t.Helper()
	sentinel := redistest.Start(t, redistest.Redis, "--sentinel", "monitor", "main", "127.0.0.1", strconv.Itoa(port), "1")
	return &redis.FailoverOptions{MasterName: "main", SentinelAddrs: []string{sentinel.Addr}}
}

// eachProgram runs fn for Redis and for Valkey.
func eachProgram(t *testing.T, fn func(t *testing.T, program string)) {
	t.Parallel()
	for _, program := range programs {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			fn(t, program)
		})
	}
}

// watcher is a client's hook that sees each command's error.
type watcher func(err error)

func (watcher) DialHook(next redis.DialHook) redis.DialHook { return next }

func (w watcher) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		err := next(ctx, cmds)
		w(err)
		return err
	}
}

func (w watcher) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		w(err)
		return err
	}
}

// eachStore runs fn on every kind of store. Between them they speak RESP2 and
// RESP3.
func eachStore(t *testing.T, fn func(*testing.T, store.Commands)) {
	for name, start := range map[string]func(*testing.T) store.Commands{
		"embedded": func(t *testing.T) store.Commands { return embedded(t) },
		"redis": func(t *testing.T) store.Commands {
			return open(t, redis.NewClient(&redis.Options{Addr: startUnswept(t, redistest.Redis).Addr, Protocol: 2}))
		},
		"valkey": func(t *testing.T) store.Commands { return open(t, dial(t, startUnswept(t, redistest.Valkey).Addr)) },
		"sentinel": func(t *testing.T) store.Commands {
			return open(t, redis.NewFailoverClient(startSentinel(t, startUnswept(t, redistest.Redis).Port)))
		},
		"cluster": func(t *testing.T) store.Commands {
			return open(t, redis.NewClusterClient(clusterOptions(startCluster(t))))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fn(t, start(t))
		})
	}
}

// quiet keeps go-redis from logging the failures that the tests cause.
type quiet struct{}

func (quiet) Printf(context.Context, string, ...any) {}

func TestMain(m *testing.M) {
	redis.SetLogger(quiet{})
	// The tests mostly wait for servers, so more of them fit than there are cores.
	_ = flag.Set("test.parallel", "6") // the command line, parsed later, still wins
	m.Run()
}
