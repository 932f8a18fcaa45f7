package remote_test

import (
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
)

// startWilt serves an embedded store on the real clock, which the cases wait for.
func startWilt(t *testing.T) (addr string) {
	srv, err := server.New(embedded(t), server.Options{Scripts: lua.Interpreter{TimeLimit: time.Hour}})
	require.NoError(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	served := make(chan error, 1)
	go func() { served <- srv.Serve(listener) }()
	t.Cleanup(func() {
		require.NoError(t, srv.Close())
		require.NoError(t, <-served)
	})
	return listener.Addr().String()
}

func TestLoadsOnWiltsOwnServer(t *testing.T) {
	t.Parallel()
	addr := startWilt(t)
	for _, isField := range []bool{false, true} {
		anyonesDeletionEndsALoadAndAnAbsence(t, cached{open(t, dial(t, addr)), isField}, cached{open(t, dial(t, addr)), isField})
	}
}

func TestConformanceOnWiltsOwnServer(t *testing.T) {
	t.Parallel()
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			conform(t, open(t, redis.NewClient(&redis.Options{Addr: startWilt(t), Protocol: protocol, ReadTimeout: patience})))
		})
	}
}
