package recipes_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

var ErrBusy = errors.New("somebody else has the lock")

// TryLock takes a lock for at most ttl. Its unlock reports whether it was still held.
func TryLock(b store.Backend, name string, ttl time.Duration) (unlock func() (bool, error), err error) {
	key, token := "lock:"+name, rand.Text()
	if won, err := b.SetNX(key, token, expiry.After(ttl)); err != nil {
		return nil, err
	} else if !won {
		return nil, ErrBusy
	}
	return func() (bool, error) { return b.DelIfEqual(key, token) }, nil
}

// A lock that times out, and that a late holder cannot take from the next.
func Example_lock() {
	now := clock.NewMock()
	s, _ := store.New(store.Options{Clock: now})
	defer s.Close()

	unlockFirst, _ := TryLock(s, "report", time.Minute)
	_, err := TryLock(s, "report", time.Minute)
	fmt.Println(err)
	now.Add(time.Minute)
	unlockSecond, _ := TryLock(s, "report", time.Minute)
	fmt.Println(unlockFirst())
	fmt.Println(unlockSecond())
	// Output:
	// somebody else has the lock
	// false <nil>
	// true <nil>
}
