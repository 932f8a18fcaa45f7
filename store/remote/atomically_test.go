package remote_test

import (
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func logIn(backend store.Backend, device string) error {
	return backend.Atomically([]string{h}, func(tx store.Commands) error {
		devices, err := tx.HLen(h)
		if err != nil {
			return err
		}
		oldest, err := tx.HSoonest(h, max(devices-2, 0))
		if err != nil {
			return err
		}
		for _, f := range oldest {
			if _, err := tx.HDel(h, f.Name); err != nil {
				return err
			}
		}
		_, err = tx.HSet(h, device, "token", expiry.After(time.Hour))
		return err
	})
}

func TestTwentyLoginsLeaveThreeDevices(t *testing.T) {
	t.Parallel()
	eachStore(t, func(t *testing.T, s store.Commands) {
		var logins sync.WaitGroup
		for i := range 20 {
			logins.Go(func() { assert.NoError(t, logIn(s.(store.Backend), strconv.Itoa(i))) })
		}
		logins.Wait()
		scene{s, t}.is(3)(s.HLen(h))
	})
}
