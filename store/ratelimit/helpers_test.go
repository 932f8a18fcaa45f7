package ratelimit_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/ratelimit"
	"github.com/wilt/wilt/store/remote"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t testing.TB, options store.Options) *store.Store {
	s := must(store.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

var noon = time.Date(2025, 1, 1, 12, 0, 0, 0, time.UTC)

// stepper is a clock that moves at once, where a mock sleeps for a millisecond.
type stepper struct{ now time.Time }

func (s *stepper) Now() time.Time      { return s.now }
func (s *stepper) Add(d time.Duration) { s.now = s.now.Add(d) }

func openWithClock(t testing.TB) (*store.Store, *stepper) { return openAt(t, noon) }

func openAt(t testing.TB, start time.Time) (*store.Store, *stepper) {
	now := &stepper{start}
	return open(t, store.Options{Clock: now, ManualSweep: true}), now
}

func openRedis(t testing.TB) (*remote.Store, *redis.Client) {
	client := redis.NewClient(&redis.Options{Addr: redistest.Start(t, redistest.Redis).Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return must(remote.New(client)), client
}

// kind is a way to count.
type kind string

const (
	fixed   kind = "fixed"
	sliding kind = "sliding"
	bucket  kind = "bucket"
)

var kinds = []kind{fixed, sliding, bucket}

// options gives an idle client limit requests.
func (k kind) options(limit int, window time.Duration) ratelimit.Options {
	options := ratelimit.Options{Limit: limit, Window: window, Sliding: k == sliding}
	if k == bucket {
		options.Burst = limit
	}
	return options
}

func (k kind) limiter(backend store.Backend, limit int, window time.Duration) *ratelimit.Limiter {
	return must(ratelimit.New(backend, k.options(limit, window)))
}

func onlyKey(t *testing.T, backend store.Backend) string {
	t.Helper()
	keys := must(backend.Keys("*"))
	if len(keys) != 1 {
		t.Fatalf("want one key, got %q", keys)
	}
	return keys[0]
}
