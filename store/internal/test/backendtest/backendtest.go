// Package backendtest runs a test on every kind of [store.Backend].
package backendtest

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/remote"
)

// Replicas is one set of data as two processes of a service reach it. If it is
// embedded, both are the same store.
type Replicas [2]store.Backend

// Cases is tests by name.
type Cases map[string]func(*testing.T, Replicas)

// Run runs each case on an empty embedded store, durable store, Redis, Valkey
// and cluster, all on real time. It starts the servers once.
func Run(t *testing.T, cases Cases) {
	for kind, start := range map[string]func(*testing.T) Replicas{
		"embedded": embedded,
		"durable":  inDirectory,
		"redis":    func(t *testing.T) Replicas { return server(t, redistest.Redis) },
		"valkey":   func(t *testing.T) Replicas { return server(t, redistest.Valkey) },
		"cluster":  cluster,
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			replicas := start(t)
			for _, name := range slices.Sorted(maps.Keys(cases)) {
				require.NoError(t, replicas[0].FlushAll())
				t.Run(name, func(t *testing.T) { cases[name](t, replicas) })
			}
		})
	}
}

// Together calls fn for each i below n, all at once, and returns when they have.
func Together(n int, fn func(i int)) {
	var done sync.WaitGroup
	start := make(chan struct{})
	for i := range n {
		done.Go(func() {
			<-start
			fn(i)
		})
	}
	close(start)
	done.Wait()
}

// OddNames is names that a careless key would turn into a hash tag, a pattern or each other.
var OddNames = []string{"}", "{}", "{a}", "a}b{c}", "a", "a}:parked", "%7D", "*", "a b", "a+b", "\x00\xff\r\n"}

func embedded(t *testing.T) Replicas {
	s, err := store.New(store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return Replicas{s, s}
}

func inDirectory(t *testing.T) Replicas {
	s, err := durable.Open(t.TempDir(), durable.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return Replicas{s, s}
}

// patience is long enough for a machine that is badly overloaded.
const patience = time.Minute

func connect(t *testing.T, dial func() redis.UniversalClient) (replicas Replicas) {
	for i := range replicas {
		client := dial()
		t.Cleanup(func() { _ = client.Close() })
		s, err := remote.New(client)
		require.NoError(t, err)
		replicas[i] = s
	}
	return replicas
}

func server(t *testing.T, program string) Replicas {
	addr := redistest.Start(t, program).Addr
	return connect(t, func() redis.UniversalClient {
		return redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})
	})
}

// cluster has two masters, with half of the slots each.
func cluster(t *testing.T) Replicas {
	const half = 8192
	var (
		nodes   [2]*redistest.Server
		clients [2]*redis.Client
	)
	for i := range nodes {
		nodes[i] = redistest.Start(t, redistest.Redis, "--cluster-enabled", "yes")
		clients[i] = redis.NewClient(&redis.Options{Addr: nodes[i].Addr, ReadTimeout: patience})
		defer clients[i].Close()
		require.NoError(t, clients[i].ClusterAddSlotsRange(t.Context(), i*half, (i+1)*half-1).Err())
		require.NoError(t, clients[i].Do(t.Context(), "cluster", "set-config-epoch", i+1).Err()) // or they would settle it during the test
	}
	bus := clients[0].ConfigGet(t.Context(), "cluster-port").Val()["cluster-port"]
	require.NoError(t, clients[1].Do(t.Context(), "cluster", "meet", "127.0.0.1", nodes[0].Port, bus).Err())
	for _, client := range clients {
		require.Eventually(t, func() bool {
			return strings.Contains(client.ClusterInfo(t.Context()).Val(), "cluster_state:ok")
		}, patience, 50*time.Millisecond)
	}
	return connect(t, func() redis.UniversalClient {
		return redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Addr}, ReadTimeout: patience})
	})
}
