package compat

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/rueidis"
	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
	"github.com/wilt/wilt/store/server/servertest"
)

// patience is how long a test waits for what must happen.
const patience = time.Minute

func start(t *testing.T) *servertest.Server {
	return servertest.Start(t, server.Options{Scripts: lua.Interpreter{TimeLimit: patience}})
}

func goRedis(t *testing.T, srv *servertest.Server) *redis.Client {
	client := redis.NewClient(&redis.Options{Addr: srv.Addr, ReadTimeout: patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

// rueidisDefaults has client-side caching on, as rueidis does unless told otherwise.
func rueidisDefaults(srv *servertest.Server) rueidis.ClientOption {
	return rueidis.ClientOption{InitAddress: []string{srv.Addr}}
}

// winners has a hundred goroutines try at once, and counts those that succeed.
func winners(try func() bool) int {
	var (
		all sync.WaitGroup
		won atomic.Int32
	)
	for range 100 {
		all.Go(func() {
			if try() {
				won.Add(1)
			}
		})
	}
	all.Wait()
	return int(won.Load())
}
