package ratelimit_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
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

func ExampleLimiter_Middleware() {
	backend, err := store.New(store.Options{Clock: clock.NewMock()})
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	limiter, err := ratelimit.New(backend, ratelimit.Options{Limit: 1, Window: time.Minute})
	if err != nil {
		panic(err)
	}
	byPath := func(r *http.Request) string { return r.URL.Path }
	handler := limiter.Middleware(byPath)(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))

	for range 2 {
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
		fmt.Printf("%d, Retry-After %q\n", reply.Code, reply.Header().Get("Retry-After"))
	}
	// Output:
	// 200, Retry-After ""
	// 429, Retry-After "60"
}

// Only failed logins count.
func ExampleLimiter_Peek() {
	backend, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer backend.Close()
	failures, err := ratelimit.New(backend, ratelimit.Options{Limit: 2, Window: 15 * time.Minute})
	if err != nil {
		panic(err)
	}

	for _, password := range []string{"secret", "secret", "guess", "guess", "secret"} {
		correct, ask := password == "secret", failures.Allow
		if correct {
			ask = failures.Peek
		}
		switch result, err := ask(context.Background(), "ada"); {
		case err != nil:
			panic(err)
		case !result.Allowed:
			fmt.Println("too many attempts")
		case !correct:
			fmt.Println("wrong password")
		default:
			fmt.Println("welcome")
		}
	}
	// Output:
	// welcome
	// welcome
	// wrong password
	// wrong password
	// too many attempts
}
