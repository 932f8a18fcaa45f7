package recipes_test

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// A mock clock tests the last millisecond of a TTL without waiting for it.
func Example_mockClock() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	expired := make(chan string, 1)
	s.Subscribe(store.Expired, func(e store.Event) { expired <- e.Key })
	if err := s.Set("code", "492817", expiry.After(time.Hour)); err != nil {
		panic(err)
	}

	now.Add(time.Hour - time.Millisecond)
	fmt.Println(s.Exists("code"))
	now.Add(time.Millisecond)
	fmt.Println(s.Exists("code"))

	s.Sweep() // returns once the handler has run
	fmt.Println("events:", len(expired))
	// Output:
	// 1 <nil>
	// 0 <nil>
	// events: 1
}
