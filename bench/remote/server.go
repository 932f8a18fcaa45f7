package main

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/store/remote"
)

type server struct {
	*harness.Server
	store *remote.Store
}

func start(ctx context.Context, program string) (*server, error) {
	s, err := harness.StartRedis(ctx, program, "--enable-debug-command", "local", "--slowlog-max-len", "100000")
	if err != nil {
		return nil, err
	}
	store, err := remote.New(s.Client)
	if err != nil {
		s.Stop()
		return nil, err
	}
	return &server{s, store}, nil
}

func (srv *server) do(ctx context.Context, command ...any) error {
	if err := srv.Do(ctx, command...).Err(); !errors.Is(err, redis.Nil) {
		return err
	}
	return nil
}

// cpu returns the nanoseconds of processor time that the server's process has used.
func (srv *server) cpu(ctx context.Context) (float64, error) {
	info := srv.InfoMap(ctx, "cpu")
	if err := info.Err(); err != nil {
		return 0, err
	}
	system, systemErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_sys"), 64)
	user, userErr := strconv.ParseFloat(info.Item("CPU", "used_cpu_user"), 64)
	return (system + user) * 1e9, errors.Join(systemErr, userErr)
}

// longestCommand returns the longest time for which work holds the server.
func (srv *server) longestCommand(ctx context.Context, work func() error) (longest time.Duration, err error) {
	err = errors.Join(srv.do(ctx, "slowlog", "reset"), srv.do(ctx, "config", "set", "slowlog-log-slower-than", 0), work())
	commands, logErr := srv.SlowLogGet(ctx, -1).Result()
	for _, command := range commands {
		if command.Args[0] != "config" {
			longest = max(longest, command.Duration)
		}
	}
	return longest, errors.Join(err, logErr, srv.do(ctx, "config", "set", "slowlog-log-slower-than", -1))
}
