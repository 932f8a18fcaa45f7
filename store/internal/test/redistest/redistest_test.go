package redistest_test

import (
	"bufio"
	"io"
	"net"
	"strconv"
	"testing"

	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/stretchr/testify/require"
)

func requirePong(t *testing.T, addr string) {
	t.Helper()
	conn, err := net.Dial("tcp", addr)
	require.NoError(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "PING\r\n")
	require.NoError(t, err)
	line, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	require.Equal(t, "+PONG\r\n", line)
}

func TestEveryKindOfServerStartsAndRestarts(t *testing.T) {
	for _, program := range []string{redistest.Redis, redistest.Valkey} {
		t.Run(program, func(t *testing.T) {
			plain := redistest.Start(t, program)
			node := redistest.Start(t, program, "--cluster-enabled", "yes")
			sentinel := redistest.Start(t, program, "--sentinel", "monitor", "main", "127.0.0.1", strconv.Itoa(plain.Port), "1")
			for _, server := range []*redistest.Server{sentinel, node, plain} {
				requirePong(t, server.Addr)
				server.Restart()
				requirePong(t, server.Addr)
			}
		})
	}
}
