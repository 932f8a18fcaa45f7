package recipes_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

const (
	maxDevices  = 3
	idleTimeout = 30 * time.Minute
)

var ErrNotLoggedIn = errors.New("not logged in")

// digest is what is stored of a token, so that a copy of the store logs nobody in.
func digest(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// LogIn gives a device a token, in place of any that it had. If that is one
// device too many, the one that has been idle longest is logged out.
func LogIn(b store.Backend, user, device, token string) error {
	key := "logins:" + user
	return b.Atomically([]string{key}, func(tx store.Commands) error {
		if _, err := tx.HDel(key, device); err != nil {
			return err
		}
		others, err := tx.HLatest(key, maxDevices)
		if len(others) == maxDevices {
			_, err = tx.HDel(key, others[maxDevices-1].Name)
		}
		if err != nil {
			return err
		}
		_, err = tx.HSet(key, device, digest(token), expiry.After(idleTimeout))
		return err
	})
}

// Authenticate checks a device's token and extends its login, in one step.
func Authenticate(b store.Backend, user, device, token string) error {
	want := digest(token)
	extended, err := b.HSetIfEqual("logins:"+user, device, want, want, expiry.After(idleTimeout))
	if err == nil && !extended {
		return ErrNotLoggedIn
	}
	return err
}

// LogOut ends a device's login so that a power cut cannot bring it back. In
// memory and on Redis, HDel is all that it takes.
func LogOut(s *durable.Store, user, device string) error {
	if _, err := s.HDel("logins:"+user, device); err != nil {
		return err
	}
	return s.Sync()
}

// Logins on at most three devices, with a sliding TTL, that outlast a restart.
func Example_logins() {
	dir, err := os.MkdirTemp("", "logins")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	now := clock.NewMock()
	start := func() *durable.Store {
		s, err := durable.Open(dir, durable.Options{
			Store: store.Options{Clock: now},
			OnExpired: func(_ *store.Store, e store.Event) {
				fmt.Println("audit:", e.Key, e.Field, "timed out at", e.Deadline.UTC().Format(time.TimeOnly))
			},
		})
		if err != nil {
			panic(err)
		}
		return s
	}

	s := start()
	for _, device := range []string{"tv", "phone", "laptop", "tablet"} {
		if err := LogIn(s, "ada", device, "token-"+device); err != nil {
			panic(err)
		}
		now.Add(time.Minute)
	}
	fmt.Println("tv:", Authenticate(s, "ada", "tv", "token-tv"))
	fmt.Println("phone:", Authenticate(s, "ada", "phone", "token-phone"))
	fmt.Println("laptop:", Authenticate(s, "ada", "laptop", "a guess"))
	if err := s.Close(); err != nil {
		panic(err)
	}

	now.Add(28 * time.Minute)
	s = start()
	defer s.Close()
	s.Sweep() // on the real clock, the sweeper does this
	fmt.Println("phone:", Authenticate(s, "ada", "phone", "token-phone"))
	// Output:
	// tv: not logged in
	// phone: <nil>
	// laptop: not logged in
	// audit: logins:ada laptop timed out at 12:32:00
	// phone: <nil>
}
