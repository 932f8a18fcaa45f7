package store_test

import (
	"crypto/subtle"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	maxDevices  = 5
	idleTimeout = 30 * time.Minute
)

var (
	ErrTooManyDevices = errors.New("too many devices")
	ErrNotLoggedIn    = errors.New("not logged in")
)

// LogIn gives a device a token, in place of any that it had.
func LogIn(s *store.Store, user, device, token string) error {
	key := "logins:" + user
	return s.Update([]string{key}, func(tx *store.Tx) error {
		if _, err := tx.HSet(key, device, token, expiry.After(idleTimeout)); err != nil {
			return err
		}
		devices, err := tx.HLen(key)
		if devices > maxDevices {
			return ErrTooManyDevices // undoes the HSet
		}
		return err
	})
}

// Authenticate checks a device's token, and only then extends its login.
func Authenticate(s *store.Store, user, device, token string) error {
	key := "logins:" + user
	return s.Update([]string{key}, func(tx *store.Tx) error {
		want, err := tx.HGet(key, device)
		if errors.Is(err, store.ErrNotFound) {
			return ErrNotLoggedIn
		} else if err != nil {
			return err
		}
		if subtle.ConstantTimeCompare([]byte(token), []byte(want)) != 1 {
			return ErrNotLoggedIn
		}
		_, err = tx.HExpire(key, device, expiry.After(idleTimeout), expiry.Always)
		return err
	})
}

// Logins on at most five devices, each with a sliding TTL and an audit line.
func Example_logins() {
	now := clock.NewMock()
	s, err := store.New(store.Options{Clock: now})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	s.Subscribe(store.Expired, func(e store.Event) {
		if strings.HasPrefix(e.Key, "logins:") {
			fmt.Println("audit:", e.Key, e.Field, "timed out at", e.Deadline.UTC().Format(time.TimeOnly))
		}
	})

	for _, device := range []string{"phone", "laptop", "tablet", "watch", "tv", "car"} {
		if err := LogIn(s, "ada", device, "token-"+device); err != nil {
			fmt.Println(device+":", err)
		}
		now.Add(time.Minute)
	}
	fmt.Println("phone:", Authenticate(s, "ada", "phone", "token-phone"))
	fmt.Println("laptop:", Authenticate(s, "ada", "laptop", "a guess"))

	now.Add(25 * time.Minute)
	s.Sweep() // on the real clock, the sweeper does this
	fmt.Println("car:", LogIn(s, "ada", "car", "token-car"))
	// Output:
	// car: too many devices
	// phone: <nil>
	// laptop: not logged in
	// audit: logins:ada laptop timed out at 12:31:00
	// car: <nil>
}
