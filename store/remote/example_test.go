package remote_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/remote"
)

// allow is a rate limit that works on any store.
func allow(s store.Commands, user string) (bool, error) {
	calls, err := s.HIncrBy("calls", user, 1, expiry.After(time.Minute))
	return err == nil && calls <= 2, err
}

func limitCalls(out io.Writer, addr string) {
	client := redis.NewClient(&redis.Options{Addr: addr, ContextTimeoutEnabled: true})
	defer client.Close()
	s, err := remote.New(client) // in one process: store.New(store.Options{})
	if err != nil {
		log.Panic(err)
	}

	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	for range 3 {
		allowed, err := allow(s.WithContext(ctx), "ada")
		fmt.Fprintln(out, allowed, err)
	}
}

// Every replica of a service shares one rate limit.
func Example() {
	limitCalls(os.Stdout, "localhost:6379")
}
