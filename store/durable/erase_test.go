package durable

import (
	"bytes"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

func hasSecret(d *simdisk.Disk) bool {
	for _, data := range d.Files() {
		if bytes.Contains(data, []byte("secret")) {
			return true
		}
	}
	return false
}

// losses are the ways in which the field of the hash "k" can go.
var losses = map[string]func(*Store) error{
	"deleted":      func(s *Store) error { return failure(s.HDel("k", "f")) },
	"overwritten":  func(s *Store) error { return failure(s.HSet("k", "f", "public", never)) },
	"flushed":      (*Store).FlushAll,
	"renamed over": func(s *Store) error { return s.Rename("other", "k") },
	"expired": func(s *Store) error {
		defer time.Sleep(time.Millisecond)
		return failure(s.HExpire("k", "f", expiry.After(time.Millisecond), expiry.Always))
	},
}

func TestWhatIsGoneLeavesTheDisk(t *testing.T) {
	erasing := scaled
	erasing.small = 1 << 20
	unswept := Options{Store: store.Options{ManualSweep: true}}
	quiet := func(*Store) error {
		time.Sleep(10*time.Minute + 2*time.Second)
		synctest.Wait()
		return nil
	}
	for how, c := range map[string]struct {
		options Options
		erase   func(*Store) error
	}{
		"Compact":         {unswept, (*Store).Compact},
		"Close":           {unswept, (*Store).Close},
		"time":            {Options{}, quiet},
		"time, once told": {Options{OnExpired: func(*store.Store, store.Event) {}}, quiet},
	} {
		for loss, lose := range losses {
			for _, inSnapshot := range []bool{false, true} {
				synctest.Test(t, func(t *testing.T) {
					d := simdisk.New()
					s := mustOpen(t, d, c.options, erasing)
					require.NoError(t, errors.Join(failure(s.HSet("k", "f", "secret", never)), s.Set("other", "", never)))
					if inSnapshot {
						require.NoError(t, s.Compact())
					}
					require.NoError(t, lose(s))
					require.True(t, hasSecret(d))
					require.NoError(t, c.erase(s))
					assert.False(t, hasSecret(d), "%s, then %s", loss, how)
				})
			}
		}
	}
}

func TestALargeStoreErasesInTimeThoughItRestartsOften(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, scaled)
		require.NoError(t, errors.Join(s.Set("k", "secret", never), s.Compact(), s.Set("k", "", never)))
		for range 4 {
			require.NoError(t, s.Close())
			require.True(t, hasSecret(d), "neither Close nor Open is the time")
			s = mustOpen(t, d, Options{}, scaled)
			time.Sleep(3 * time.Minute)
		}
		assert.False(t, hasSecret(d))

		fillKeys(t, s, 3, never)
		time.Sleep(time.Hour)
		assert.EqualValues(t, 1, s.DiskStats().Compactions, "adding leaves nothing to erase")
	})
}

func TestErasingDoesNotRewriteALargeStoreAllDay(t *testing.T) {
	for bytes, want := range map[int64]time.Duration{
		0: 10 * time.Minute, 64 << 20: 10 * time.Minute, 1 << 30: 160 * time.Minute, 1 << 50: 24 * time.Hour,
	} {
		assert.Equal(t, want, erasureDelay(bytes))
	}
}
