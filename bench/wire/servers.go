package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
)

const loopback = "127.0.0.1"

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

func listen() (net.Listener, int, error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return nil, 0, err
	}
	return listener, listener.Addr().(*net.TCPAddr).Port, nil
}

// startWilt serves from this process, which does nothing else while it measures.
func startWilt(context.Context) (port int, stop func(), err error) {
	s, err := store.New(store.Options{})
	if err != nil {
		return 0, nil, err
	}
	srv, err := server.New(s, server.Options{})
	if err != nil {
		return 0, nil, errors.Join(err, s.Close())
	}
	stop = func() { _, _ = srv.Close(), s.Close() }
	listener, port, err := listen()
	if err != nil {
		stop()
		return 0, nil, err
	}
	go func() { _ = srv.Serve(listener) }() // a failure shows as a refused connection
	return port, stop, nil
}

// startRedis runs Redis with its defaults, but for persistence, which is off.
func startRedis(ctx context.Context) (port int, stop func(), err error) {
	listener, port, err := listen()
	if err != nil {
		return 0, nil, err
	}
	_ = listener.Close()
	cmd := exec.CommandContext(ctx, "redis-server", "--bind", loopback, "--port", strconv.Itoa(port), "--save", "")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return 0, nil, err
	}
	if err := cmd.Start(); err != nil {
		return 0, nil, err
	}
	stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	var last string
	for log := bufio.NewScanner(output); log.Scan(); {
		if last = log.Text(); strings.Contains(last, "Ready to accept") {
			return port, stop, nil
		}
	}
	stop()
	return 0, nil, fmt.Errorf("redis-server did not start: %s", last)
}
