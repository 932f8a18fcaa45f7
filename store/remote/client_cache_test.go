package remote_test

import (
	"reflect"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
)

// withCache turns on go-redis's cache, by a name that its oldest versions lack.
func withCache[Options any](t *testing.T, options *Options) *Options {
	config := reflect.ValueOf(options).Elem().FieldByName("ClientSideCacheConfig")
	if !config.IsValid() {
		t.Skipf("go-redis %s has no cache in %T", redis.Version(), options)
	}
	config.Set(reflect.New(config.Type().Elem()))
	return options
}

// An unswept field expires without a word to the cache, so each read must reach the server.
func TestReadsGoRoundTheClientsCache(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) (_ redis.UniversalClient, server string){
		"single": func(t *testing.T) (redis.UniversalClient, string) {
			options := withCache(t, &redis.Options{Protocol: 3})
			options.Addr = redistest.Start(t, redistest.Redis).Addr
			return redis.NewClient(options), options.Addr
		},
		"cluster": func(t *testing.T) (redis.UniversalClient, string) {
			options := withCache(t, &redis.ClusterOptions{Protocol: 3})
			options.Addrs = []string{startCluster(t)[masterOfTag].Addr}
			return redis.NewClusterClient(options), options.Addrs[0]
		},
		"nodes of a cluster": func(t *testing.T) (redis.UniversalClient, string) {
			withCache(t, new(redis.Options))
			nodes := startCluster(t)
			options := clusterOptions(nodes)
			options.Protocol = 3
			options.NewClient = func(node *redis.Options) *redis.Client { return redis.NewClient(withCache(t, node)) }
			return redis.NewClusterClient(options), nodes[masterOfTag].Addr
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client, addr := connect(t)
			s, server := scene{open(t, client), t}, dial(t, addr)
			s.ok(s.HSet(h, "f", "v", hour))
			require.Eventually(t, func() bool {
				return commandsOf(s, server, "hget", func() { client.HGet(t.Context(), h, "f") }) == 0
			}, patience, poll, "the cache answers the client's own reads")
			assert.Equal(t, 1, commandsOf(s, server, "hget", func() { s.is("v")(s.HGet(h, "f")) }))
			s.fails(store.ErrNotFound)(s.HGet(h, "g"))
			s.fails(store.ErrWrongType)(s.Get(h))
		})
	}
}
