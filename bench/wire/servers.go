package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
)

// serveVariable makes this program wilt's server. It holds the port and the backlog's limit.
const serveVariable = "WIRE_SERVE"

// start runs a server with its defaults, but for a limit on the bytes that wait for all
// clients together, unless that is 0. For wilt it runs this program again, so that the
// server's memory is its own.
func start(ctx context.Context, side string, backlogLimit int) (*harness.Server, error) {
	if side == redisName {
		return harness.StartRedis(ctx, "redis-server", "--maxmemory-clients", strconv.Itoa(backlogLimit))
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return harness.Start(func(port string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self)
		cmd.Env = append(os.Environ(), fmt.Sprintf("%s=%s %d", serveVariable, port, backlogLimit))
		return cmd
	})
}

// serve is the process that start starts. Its exit releases everything.
func serve(ctx context.Context, orders string) error {
	var port string
	var options server.Options
	if _, err := fmt.Sscan(orders, &port, &options.MaxTotalBacklogBytes); err != nil {
		return err
	}
	data, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	srv, err := server.New(data, options)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(harness.Loopback, port))
	if err != nil {
		return err
	}
	fmt.Println(harness.Ready)
	context.AfterFunc(ctx, func() { _ = srv.Close() })
	return srv.Serve(listener)
}
