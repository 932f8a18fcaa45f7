package expiry_test

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Every write says what becomes of the deadline.
func ExampleWhen() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	for _, when := range []expiry.When{
		expiry.After(time.Minute),
		expiry.Keep(),
		expiry.At(now.Now().Add(time.Hour)),
		expiry.Never(),
		expiry.At(now.Now().Add(-time.Hour)),
	} {
		if err := s.Set("code", "492817", when); err != nil {
			panic(err)
		}
		fmt.Println(s.TTL("code"))
	}
	// Output:
	// 1m0s, until 2025-01-01T12:01:00Z <nil>
	// 1m0s, until 2025-01-01T12:01:00Z <nil>
	// 1h0m0s, until 2025-01-01T13:00:00Z <nil>
	// NoDeadline <nil>
	// NoKey <nil>
}

// No deadline counts as the latest of all, so LT gives a key its first and GT does not.
func ExampleCond() {
	s, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	if err := s.Set("code", "492817", expiry.Never()); err != nil {
		panic(err)
	}

	for _, cond := range []expiry.Cond{expiry.GT, expiry.XX | expiry.LT, expiry.LT, expiry.NX} {
		result, err := s.Expire("code", expiry.After(time.Hour), cond)
		fmt.Println(cond, result, err)
	}
	// Output:
	// GT NotMet <nil>
	// XX|LT NotMet <nil>
	// LT Updated <nil>
	// NX NotMet <nil>
}
