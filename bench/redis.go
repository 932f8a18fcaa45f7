package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/workload"
)

// redisServer is a redis-server with its default settings, but no persistence.
// It is no peer.Peer, since timing calls to it would time the socket.
type redisServer struct {
	*redis.Client
	pid int
}

func withRedis(t *trial, run func(context.Context, *trial, redisServer) error) error {
	dir, err := os.MkdirTemp("", "wilt-bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "socket")
	server := exec.Command("redis-server", "--port", "0", "--unixsocket", socket, "--dir", dir,
		"--save", "", "--enable-debug-command", "local")
	if err := server.Start(); err != nil {
		return err
	}
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	if !eventually(10*time.Second, func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	}) {
		return errors.New("redis-server did not start")
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket, ReadTimeout: time.Minute})
	defer client.Close()
	return run(context.Background(), t, redisServer{client, server.Process.Pid})
}

// eventually polls until done, and reports whether that was within the limit.
func eventually(limit time.Duration, done func() bool) bool {
	for start := time.Now(); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > limit {
			return false
		}
	}
	return true
}

// load writes the workload with its TTLs divided by speedUp.
func (r redisServer) load(ctx context.Context, w workload.Workload, pass int, speedUp int64) error {
	pipe := r.Pipeline()
	err := w.Load(pass, func(key, field, value string, ttl time.Duration) (err error) {
		if milli := ttl.Milliseconds() / speedUp; w.Flat() {
			pipe.Do(ctx, "SET", key, value, "PX", milli)
		} else {
			pipe.Do(ctx, "HSETEX", key, "PX", milli, "FIELDS", 1, field, value)
		}
		if pipe.Len() == 1000 {
			_, err = pipe.Exec(ctx)
		}
		return err
	})
	if err == nil {
		_, err = pipe.Exec(ctx)
	}
	return err
}

func (r redisServer) info(ctx context.Context, section, name string) (float64, error) {
	info := r.InfoMap(ctx, section)
	if err := info.Err(); err != nil {
		return 0, err
	}
	return strconv.ParseFloat(info.Item(section, name), 64)
}

// redisMemory takes used_memory for the live heap.
func redisMemory(ctx context.Context, t *trial, r redisServer) error {
	rssBefore := peakRSS(r.pid)
	before, err := r.info(ctx, "Memory", "used_memory")
	if err != nil {
		return err
	}
	if err := r.load(ctx, t.Workload, 0, 1); err != nil {
		return err
	}
	after, err := r.info(ctx, "Memory", "used_memory")
	t.recordPerEntry(rowHeap, after-before)
	t.recordRSS(rowRSS, r.pid, rssBefore)
	return err
}

// redisReclaim holds Redis's sweeper back until everything is due. Once let go,
// it keeps to the share of the processor that Redis allows it.
func redisReclaim(ctx context.Context, t *trial, r redisServer) error {
	const speedUp = 3600 // hours become seconds
	if err := r.Do(ctx, "DEBUG", "SET-ACTIVE-EXPIRE", 0).Err(); err != nil {
		return err
	}
	if err := r.load(ctx, t.Workload, 0, speedUp); err != nil {
		return err
	}
	time.Sleep(workload.MaxTTL / speedUp)
	if err := r.Do(ctx, "DEBUG", "SET-ACTIVE-EXPIRE", 1).Err(); err != nil {
		return err
	}
	t.recordTime(rowReclaim, timed(func() {
		eventually(5*time.Minute, func() bool { return r.DBSize(ctx).Val() == 0 })
	}))
	counter := "expired_subkeys"
	if t.Workload.Flat() {
		counter = "expired_keys"
	}
	expired, err := r.info(ctx, "Stats", counter)
	if err == nil && int(expired) != t.Workload.Entries {
		err = fmt.Errorf("reclaimed %.0f entries of %d", expired, t.Workload.Entries)
	}
	return err
}
