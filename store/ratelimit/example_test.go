package ratelimit_test

import (
	"context"
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/ratelimit"
)

func Example() {
	now := clock.NewMock()
	backend, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	limiter, err := ratelimit.New(backend, ratelimit.Options{Limit: 2, Window: time.Minute, Sliding: true})
	if err != nil {
		panic(err)
	}

	for range 4 {
		result, err := limiter.Allow(context.Background(), "ada")
		fmt.Printf("%+v %v\n", result, err)
		now.Add(20 * time.Second)
	}
	// Output:
	// {Allowed:true Remaining:1 RetryAfter:0s} <nil>
	// {Allowed:true Remaining:0 RetryAfter:0s} <nil>
	// {Allowed:false Remaining:0 RetryAfter:20s} <nil>
	// {Allowed:true Remaining:0 RetryAfter:0s} <nil>
}
