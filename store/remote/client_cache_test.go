package remote_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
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

func TestReadsGoRoundTheClientsCache(t *testing.T) {
	t.Parallel()
	for name, connect := range map[string]func(*testing.T) redis.UniversalClient{
		"single": func(t *testing.T) redis.UniversalClient {
			options := withCache(t, &redis.Options{Protocol: 3})
			options.Addr = startUnswept(t, redistest.Redis).Addr
			return redis.NewClient(options)
		},
		"cluster": func(t *testing.T) redis.UniversalClient {
			options := withCache(t, &redis.ClusterOptions{Protocol: 3})
			options.Addrs = []string{startCluster(t)[0].Addr}
			return redis.NewClusterClient(options)
		},
		"nodes of a cluster": func(t *testing.T) redis.UniversalClient {
			withCache(t, new(redis.Options))
			options := clusterOptions(startCluster(t))
			options.Protocol, options.NewClient = 3, func(node *redis.Options) *redis.Client { return redis.NewClient(withCache(t, node)) }
			return redis.NewClusterClient(options)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			client := connect(t)
			s := scene{open(t, client), t}
			s.ok(s.HSet(h, "f", "v", expiry.After(time.Second)))
			s.is("v")(s.HGet(h, "f"))
			s.is("v")(client.HGet(t.Context(), h, "f").Result())
			s.wait(time.Second)
			s.is("v")(client.HGet(t.Context(), h, "f").Result()) // so the cache is on
			s.fails(store.ErrNotFound)(s.HGet(h, "f"))
			conform(t, s.Commands)
		})
	}
}
