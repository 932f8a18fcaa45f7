package recipes_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/stretchr/testify/require"
)

func TestACodeExpiresAfterAnHour(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, err := store.New(store.Options{})
		require.NoError(t, err)
		defer s.Close() // or the sweeper outlives the bubble
		expired := make(chan string, 1)
		s.Subscribe(store.Expired, func(e store.Event) { expired <- e.Key })
		require.NoError(t, s.Set("code", "492817", expiry.After(time.Hour)))

		time.Sleep(time.Hour - time.Millisecond)
		synctest.Wait()
		require.Empty(t, expired)

		time.Sleep(time.Millisecond)
		synctest.Wait()
		require.Len(t, expired, 1)
	})
}
