// Package redistest starts a Redis for a test. The library's own helper is
// internal to it, and so out of this module's reach.
package redistest

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Start returns the URL of a server that ends with the test. Without a
// redis-server on PATH it skips the test, or fails it when CI is "true".
func Start(t *testing.T) (url string) {
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("redis-server is not on PATH")
	}
	dir, err := os.MkdirTemp("", "wilt") // t.TempDir can be too long for a socket's name
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "redis")
	server := exec.CommandContext(t.Context(), "redis-server", "--port", "0", "--unixsocket", socket, "--save", "", "--dir", dir)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it has been killed
	require.Eventually(t, func() bool {
		conn, err := net.Dial("unix", socket)
		return err == nil && conn.Close() == nil
	}, time.Minute, 5*time.Millisecond)
	return "unix://" + socket + "?read_timeout=1m"
}
