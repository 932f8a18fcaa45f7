// Package servertest gives a test a stand-in for Redis whose time it controls.
//
//	srv := servertest.Start(t, server.Options{})
//	client := redis.NewClient(&redis.Options{Addr: srv.Addr})
//	srv.Advance(time.Minute) // what was due within the minute has now expired
//
// It has strings, hashes, transactions, Lua scripts and notifications, so lock,
// limiter and cache libraries run on it unmodified. Other types are errors.
// To match production, use [StartTLS] and the options User, Password and Cluster.
package servertest

import (
	"crypto/tls"
	"net"
	"testing"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/lua"
	"github.com/wilt/wilt/store/server"
)

// Server is a running server with a store of its own.
type Server struct {
	// Addr is the host:port to connect to.
	Addr string
	// Store is the data, for a test to fill or inspect directly.
	Store *store.Store
	// Clock starts at the present millisecond and stands still.
	Clock *clock.Mock
	// TLS is a client's configuration that trusts a server from [StartTLS].
	TLS *tls.Config
	// CAFile is the path of that server's certificate in PEM form, for a client
	// that is configured with files.
	CAFile string
}

// Start serves an empty store on a free loopback port until the test ends. It
// runs scripts with the default [lua.Interpreter], unless opts has another.
func Start(t testing.TB, opts server.Options) *Server {
	t.Helper()
	return start(t, opts, nil)
}

// start serves with TLS if config is not nil.
func start(t testing.TB, opts server.Options, config *tls.Config) *Server {
	t.Helper()
	mock := clock.NewMock()
	mock.Set(time.Now().Truncate(time.Millisecond))
	s, err := store.New(store.Options{Clock: mock})
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })

	if opts.Scripts == nil {
		opts.Scripts = lua.Interpreter{Logger: opts.Logger}
	}
	srv, err := server.New(s, opts)
	check(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	if config != nil {
		listener = tls.NewListener(listener, config)
	}
	served := make(chan error, 1)
	go func() { served <- srv.Serve(listener) }()
	t.Cleanup(func() {
		check(t, srv.Close())
		check(t, <-served)
	})
	return &Server{Addr: listener.Addr().String(), Store: s, Clock: mock}
}

// Advance moves the clock by d. It returns once all that became due has been
// removed, and its notifications are on their way to the subscribers.
func (s *Server) Advance(d time.Duration) {
	s.Clock.Add(d)
	s.Store.Sweep()
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("servertest: %v", err)
	}
}
