// Package server lets Redis clients use a store, over RESP2 or RESP3.
//
// It serves a store that the program already has, on any listener, so that
// redis-cli can look into a running process:
//
//	srv, err := server.New(s, server.Options{})
//	...
//	listener, err := net.Listen("tcp", "127.0.0.1:6379")
//	...
//	go srv.Serve(listener)
//	defer srv.Close()
//
// With no [Options.Password], it serves only clients on loopback or a Unix socket.
// To serve a network, set one, and wrap the listener with crypto/tls.
//
// The server is made to live in someone else's process. What a client can make
// it hold is bounded by [Options], a client that stops reading is dropped
// without delaying another, and a command that panics ends only its own
// connection.
//
// For a stand-in for Redis in a test, see package
// [github.com/wilt/wilt/store/server/servertest].
package server
