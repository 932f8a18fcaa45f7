package server_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/server"
)

// A Redis client reads what the program has stored.
func Example() {
	must := func(err error) {
		if err != nil {
			log.Panic(err)
		}
	}
	s, err := store.New(store.Options{})
	must(err)
	defer s.Close()
	_, err = s.HSet("session:1", "token", "abc", expiry.After(time.Hour))
	must(err)

	srv, err := server.New(s, server.Options{Password: "secret"})
	must(err)
	defer srv.Close()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	go func() { must(srv.Serve(listener)) }()

	client := redis.NewClient(&redis.Options{Addr: listener.Addr().String(), Password: "secret"})
	defer client.Close()
	fmt.Println(client.HGet(context.Background(), "session:1", "token").Val())
	// Output: abc
}
