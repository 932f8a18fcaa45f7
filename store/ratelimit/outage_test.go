package ratelimit_test

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store/remote"
)

var errDial = errors.New("dial redis.internal: connection refused")

// deadServer is a Redis whose every command fails after a delay, which no context
// cuts short. It opens no connection.
type deadServer struct {
	*remote.Store
	delay time.Duration
	calls atomic.Int64
}

func newDeadServer(t *testing.T, delay time.Duration) *deadServer {
	client := redis.NewClient(&redis.Options{Addr: "127.0.0.1:0"}) // go-redis would look up a name
	t.Cleanup(func() { _ = client.Close() })
	server := &deadServer{Store: must(remote.New(client)), delay: delay}
	client.AddHook(server)
	return server
}

func (s *deadServer) fail() error {
	s.calls.Add(1)
	time.Sleep(s.delay)
	return errDial
}

func (s *deadServer) DialHook(redis.DialHook) redis.DialHook {
	return func(context.Context, string, string) (net.Conn, error) { return nil, errDial }
}

func (s *deadServer) ProcessHook(redis.ProcessHook) redis.ProcessHook {
	return func(context.Context, redis.Cmder) error { return s.fail() }
}

func (s *deadServer) ProcessPipelineHook(redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(context.Context, []redis.Cmder) error { return s.fail() }
}
