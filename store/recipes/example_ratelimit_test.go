package recipes_test

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Allow admits a request unless the client has had limit of them in the last window.
func Allow(b store.Backend, client string, limit int, window time.Duration) (bool, error) {
	key, request := "rate:"+client, rand.Text()
	allowed := false
	err := b.Atomically([]string{key}, func(tx store.Commands) error {
		recent, err := tx.HLen(key)
		if allowed = recent < limit; err != nil || !allowed { // set on each run, since Redis may need several
			return err
		}
		_, err = tx.HSet(key, request, "", expiry.After(window))
		return err
	})
	return allowed && err == nil, err
}

// A sliding window of two requests a minute.
func Example_rateLimit() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()

	for range 6 {
		allowed, err := Allow(s, "ada", 2, time.Minute)
		fmt.Println(now.Now().UTC().Format(time.TimeOnly), allowed, err)
		now.Add(20 * time.Second)
	}
	// Output:
	// 12:00:00 true <nil>
	// 12:00:20 true <nil>
	// 12:00:40 false <nil>
	// 12:01:00 true <nil>
	// 12:01:20 true <nil>
	// 12:01:40 false <nil>
}
