package main

import (
	"context"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/harness"
)

// redisServer keeps an append-only file, and otherwise has its defaults. Its client
// uses a Unix socket, which is the fastest way to it.
type redisServer struct {
	*redis.Client
	server *harness.Server
}

// startRedis returns once the server has loaded what dir holds.
func startRedis(ctx context.Context, dir string, flags ...string) (*redisServer, error) {
	socket := filepath.Join(dir, "socket")
	server, err := harness.StartRedis(ctx, "redis-server", append(flags, "--unixsocket", socket, "--dir", dir, "--appendonly", "yes")...)
	if err != nil {
		return nil, err
	}
	return &redisServer{redis.NewClient(&redis.Options{Network: "unix", Addr: socket, PoolSize: 64, ReadTimeout: time.Minute}), server}, nil
}

func (r *redisServer) stop() error {
	defer r.server.Stop()
	return r.Close()
}

// rewrite is Redis's compaction.
func (r *redisServer) rewrite(ctx context.Context) error {
	if err := r.BgRewriteAOF(ctx).Err(); err != nil {
		return err
	}
	for {
		time.Sleep(10 * time.Millisecond)
		info, err := r.Info(ctx, "persistence").Result()
		if err != nil || strings.Contains(info, "aof_rewrite_in_progress:0") && strings.Contains(info, "aof_rewrite_scheduled:0") {
			return err
		}
	}
}
