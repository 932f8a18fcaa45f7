// Package redistest starts a real Redis or Valkey for a test.
package redistest

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The names by which the programs are found on PATH.
const (
	Redis  = "redis-server"
	Valkey = "valkey-server"
	CLI    = "redis-cli"
)

// Server is a running server on a loopback port. It ends with its test.
type Server struct {
	Addr string // host:port
	Port int

	t       testing.TB
	path    string
	dir     string
	config  []string
	busPort int
	process *os.Process
	exited  chan struct{}
}

// Program returns the path of a program on PATH. If there is none it skips the
// test, or fails it when CI is "true".
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("CI") != "true" {
		t.Skipf("%s is not on PATH", name)
	}
	require.NoError(t, err)
	return path
}

// Start runs program, [Redis] or [Valkey], with no persistence in a directory
// of its own, and returns once it answers. Config is further command-line
// arguments, as in "--cluster-enabled", "yes" or "--sentinel", "monitor", ....
// A cluster node's bus gets a free port too, which CONFIG GET cluster-port gives.
func Start(t testing.TB, program string, config ...string) *Server {
	t.Helper()
	s := &Server{t: t, path: Program(t, program), dir: t.TempDir(), config: config}
	t.Cleanup(s.Kill)
	// Another process may take a free port before the server binds it.
	for range 5 {
		s.Port = FreePort(t)
		s.Addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(s.Port))
		s.busPort = FreePort(t)
		if s.launch() {
			return s
		}
	}
	t.Fatalf("%s did not start:\n%s", program, s.Log())
	return nil
}

// Kill ends the server without warning and waits until it is gone. It is
// repeatable.
func (s *Server) Kill() {
	if s.process != nil {
		_ = s.process.Kill() // fails only if it has already ended
		<-s.exited
	}
}

// Restart kills the server and runs it again on the same port and directory.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	if !s.launch() {
		s.t.Fatalf("the server did not restart:\n%s", s.Log())
	}
}

// Log returns what the server has printed since it was last started.
func (s *Server) Log() []byte {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log")) // no file is an empty log
	return log
}

// launch runs the server and reports whether it came up.
func (s *Server) launch() bool {
	s.t.Helper()
	// A sentinel needs a file, and rewrites it, so each launch starts afresh.
	settings := fmt.Sprintf("bind 127.0.0.1\nport %d\ncluster-port %d\nsave \"\"\n", s.Port, s.busPort)
	require.NoError(s.t, os.WriteFile(filepath.Join(s.dir, "server.conf"), []byte(settings), 0o600))
	log, err := os.Create(filepath.Join(s.dir, "log"))
	require.NoError(s.t, err)
	defer log.Close()

	cmd := exec.Command(s.path, append([]string{"server.conf"}, s.config...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	require.NoError(s.t, cmd.Start())
	exited := make(chan struct{})
	s.process, s.exited = cmd.Process, exited
	go func() {
		_ = cmd.Wait() // being killed is the usual end
		close(exited)
	}()

	// The log, unlike a reply on the port, cannot come from another server.
	timeout := time.After(30 * time.Second)
	for {
		select {
		case <-exited:
			return false
		case <-timeout:
			s.t.Fatalf("the server is not ready:\n%s", s.Log())
		case <-time.After(5 * time.Millisecond):
			log := s.Log()
			if bytes.Contains(log, []byte("Ready to accept")) || bytes.Contains(log, []byte("Sentinel ID is")) {
				return true
			}
		}
	}
}

// FreePort returns a loopback port that was free a moment ago.
func FreePort(t testing.TB) int {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}
