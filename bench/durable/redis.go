package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
)

// redisServer keeps an append-only file, and otherwise has its defaults. It is
// reached by a Unix socket, which is its fastest way.
type redisServer struct {
	*redis.Client
	process *exec.Cmd
}

// startRedis returns once the server has loaded what dir holds.
func startRedis(ctx context.Context, dir string, flags ...string) (*redisServer, error) {
	socket := filepath.Join(dir, "socket")
	cmd := exec.CommandContext(ctx, "redis-server", append([]string{
		"--port", "0", "--unixsocket", socket, "--dir", dir, "--save", "", "--appendonly", "yes",
	}, flags...)...)
	output, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	var last string
	for log := bufio.NewScanner(output); log.Scan(); {
		if last = log.Text(); strings.Contains(strings.ToLower(last), "ready to accept") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			return &redisServer{redis.NewClient(&redis.Options{Network: "unix", Addr: socket, PoolSize: 64, ReadTimeout: time.Minute}), cmd}, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("redis-server did not start: %s", last), cmd.Wait())
}

func (r *redisServer) stop() error {
	return errors.Join(r.Close(), r.process.Process.Signal(syscall.SIGTERM), r.process.Wait())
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
