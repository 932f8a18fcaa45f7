package store_test

import (
	"errors"
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func ExampleStore_HExpire() {
	s, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	if _, err := s.HSet("logins:ada", "phone", "token-1", expiry.Never()); err != nil {
		panic(err)
	}

	fmt.Println(s.HExpire("logins:ada", "phone", expiry.After(time.Hour), expiry.Always))
	fmt.Println(s.HExpire("logins:ada", "phone", expiry.After(time.Minute), expiry.GT))
	fmt.Println(s.HExpire("logins:ada", "laptop", expiry.After(time.Hour), expiry.Always))
	fmt.Println(s.HExpire("logins:ada", "phone", expiry.After(0), expiry.Always))
	fmt.Println(s.HExpire("logins:ada", "phone", expiry.After(time.Hour), expiry.Always))
	// Output:
	// Updated <nil>
	// NotMet <nil>
	// NoField <nil>
	// Deleted <nil>
	// NoKey <nil>
}

func ExampleStore_Update() {
	s, err := store.New(store.Options{})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	if _, err := s.HSet("stock", "tea", "1", expiry.Never()); err != nil {
		panic(err)
	}

	for _, cart := range []string{"cart:ada", "cart:bob"} {
		err := s.Update([]string{"stock", cart}, func(tx *store.Tx) error {
			left, err := tx.HIncrBy("stock", "tea", -1, expiry.Never())
			if err != nil {
				return err
			}
			if left < 0 {
				return errors.New("sold out") // undoes the decrement
			}
			_, err = tx.HIncrBy(cart, "tea", 1, expiry.After(15*time.Minute))
			return err
		})
		fmt.Println(cart, err)
	}
	fmt.Println(s.HGet("stock", "tea"))
	// Output:
	// cart:ada <nil>
	// cart:bob sold out
	// 0 <nil>
}

func ExampleStore_Subscribe() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	stop := s.Subscribe(store.Expired|store.Replaced, func(e store.Event) {
		fmt.Println(e.Cause, e.Key, e.Field, e.Value, "key gone:", e.KeyGone)
	})
	defer stop()

	for _, token := range []string{"token-1", "token-2"} {
		if _, err := s.HSet("logins:ada", "phone", token, expiry.After(time.Minute)); err != nil {
			panic(err)
		}
	}
	now.Add(time.Minute)
	s.Sweep() // on the real clock, the sweeper does this
	// Output:
	// Replaced logins:ada phone token-1 key gone: false
	// Expired logins:ada phone token-2 key gone: true
}
