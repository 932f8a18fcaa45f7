package harness

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// Loopback is the host of every server.
	Loopback = "127.0.0.1"
	// Ready is what a server prints once it has loaded its data and listens.
	Ready = "Ready to accept"
)

// Server is a running process that speaks Redis's protocol, and a client of it.
type Server struct {
	*redis.Client
	Addr, Port string
	PID        int

	cmd    *exec.Cmd
	logged chan struct{} // closed when the process's output ends
}

// StartRedis starts redis-server or valkey-server with its defaults, but without
// snapshots. The flags come last, so they can change anything.
func StartRedis(ctx context.Context, program string, flags ...string) (*Server, error) {
	return Start(func(port string) *exec.Cmd {
		return exec.CommandContext(ctx, program, append([]string{"--bind", Loopback, "--port", port, "--save", ""}, flags...)...)
	})
}

// Start runs a command that listens on a free port of [Loopback], and waits until it prints [Ready].
func Start(command func(port string) *exec.Cmd) (*Server, error) {
	listener, err := net.Listen("tcp", Loopback+":0")
	if err != nil {
		return nil, err
	}
	s := &Server{Addr: listener.Addr().String(), Port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), logged: make(chan struct{})}
	_ = listener.Close()
	s.cmd = command(s.Port)
	output, err := s.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	s.cmd.Stderr = s.cmd.Stdout
	if err := s.cmd.Start(); err != nil {
		return nil, err
	}
	var last string
	for log := bufio.NewScanner(output); log.Scan(); {
		if last = log.Text(); strings.Contains(last, Ready) {
			go func() {
				_, _ = io.Copy(io.Discard, output)
				close(s.logged)
			}()
			s.Client = redis.NewClient(&redis.Options{Addr: s.Addr, PoolSize: 64, ReadTimeout: time.Minute})
			s.PID = s.cmd.Process.Pid
			return s, nil
		}
	}
	return nil, errors.Join(fmt.Errorf("%s did not start: %s", s.cmd.Path, last), s.cmd.Wait())
}

// Stop lets the server finish its files, and waits for it to exit.
func (s *Server) Stop() {
	_ = s.Close()
	if s.cmd.Process.Signal(os.Interrupt) != nil { // as on Windows
		_ = s.cmd.Process.Kill()
	}
	<-s.logged
	_ = s.cmd.Wait()
}

// Need skips a test if a program is not on PATH, except in CI, where the test then fails.
func Need(t testing.TB, program string) {
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "true" {
		t.Skip(program, "is not on PATH")
	}
}
