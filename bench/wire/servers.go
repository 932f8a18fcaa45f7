package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime/pprof"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
)

const (
	loopback = "127.0.0.1"
	ready    = "Ready to accept" // as Redis says it
	// serveVariable makes this program wilt's server. It holds the port and settings.
	serveVariable = "WIRE_SERVE"
	serveFormat   = "%d %d %q"
)

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }

// settings are the departures from a server's defaults.
type settings struct {
	backlogLimit int    // bytes for all clients together
	profile      string // a file for wilt's CPU profile
}

// process is a running server.
type process struct {
	port, pid int
	stop      func()
}

type starter func(context.Context, settings) (process, error)

// startWilt runs this program again, so that the server's memory is its own.
func startWilt(ctx context.Context, s settings) (process, error) {
	self, err := os.Executable()
	if err != nil {
		return process{}, err
	}
	return start(func(port int) *exec.Cmd {
		cmd := exec.CommandContext(ctx, self)
		cmd.Env = append(os.Environ(), serveVariable+"="+fmt.Sprintf(serveFormat, port, s.backlogLimit, s.profile))
		return cmd
	})
}

// startRedis runs Redis with its defaults, but for persistence, which is off.
func startRedis(ctx context.Context, s settings) (process, error) {
	return start(func(port int) *exec.Cmd {
		return exec.CommandContext(ctx, "redis-server", "--bind", loopback, "--port", strconv.Itoa(port), "--save", "",
			"--maxmemory-clients", strconv.Itoa(s.backlogLimit))
	})
}

func start(command func(port int) *exec.Cmd) (process, error) {
	listener, err := net.Listen("tcp", address(0))
	if err != nil {
		return process{}, err
	}
	port := listener.Addr().(*net.TCPAddr).Port
	_ = listener.Close()
	cmd := command(port)
	output, err := cmd.StdoutPipe()
	if err != nil {
		return process{}, err
	}
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		return process{}, err
	}
	stop := func() {
		if cmd.Process.Signal(os.Interrupt) != nil { // as on Windows
			_ = cmd.Process.Kill()
		}
		_, _ = io.Copy(io.Discard, output)
		_ = cmd.Wait()
	}
	var last string
	for log := bufio.NewScanner(output); log.Scan(); {
		if last = log.Text(); strings.Contains(last, ready) {
			return process{port, cmd.Process.Pid, stop}, nil
		}
	}
	stop()
	return process{}, fmt.Errorf("%s did not start: %s", cmd.Path, last)
}

// serve is the process that startWilt starts. Its exit releases everything.
func serve(ctx context.Context, orders string) error {
	var port int
	var s settings
	if _, err := fmt.Sscanf(orders, serveFormat, &port, &s.backlogLimit, &s.profile); err != nil {
		return err
	}
	if s.profile != "" {
		file, err := os.Create(s.profile)
		if err != nil {
			return err
		}
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	data, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	srv, err := server.New(data, server.Options{MaxTotalBacklogBytes: s.backlogLimit})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", address(port))
	if err != nil {
		return err
	}
	fmt.Println(ready)
	context.AfterFunc(ctx, func() { _ = srv.Close() })
	return srv.Serve(listener)
}
