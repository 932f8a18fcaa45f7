package store_test

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Features caches what fetch returns, for five minutes.
type Features struct {
	store *store.Store
	fetch func(ctx context.Context, user, name string) (string, error)
}

// Get fetches on a miss. Callers that miss together share one fetch.
func (f Features) Get(ctx context.Context, user, name string) (string, error) {
	return f.store.HGetOrLoad(ctx, "features:"+user, name, func(ctx context.Context) (string, expiry.When, error) {
		value, err := f.fetch(ctx, user, name)
		return value, expiry.After(5 * time.Minute), err
	})
}

// A cache that loads on a miss, and evicts to stay under a memory cap.
func Example_cache() {
	s, err := store.New(store.Options{MaxBytes: 64 << 10, Eviction: store.EvictLRU})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	features := Features{store: s, fetch: func(_ context.Context, user, name string) (string, error) {
		return name + " of " + user, nil // a database query
	}}

	ctx := context.Background()
	fmt.Println(features.Get(ctx, "ada", "score"))
	fmt.Println(features.Get(ctx, "ada", "score"))
	stats := s.Stats()
	fmt.Println("misses:", stats.Misses, "hits:", stats.Hits)

	for user := range 2000 {
		if _, err := features.Get(ctx, strconv.Itoa(user), "score"); err != nil {
			panic(err)
		}
	}
	stats = s.Stats()
	fmt.Println("evicted:", stats.Evicted > 0, "under the cap:", stats.Bytes <= stats.MaxBytes)
	// Output:
	// score of ada <nil>
	// score of ada <nil>
	// misses: 1 hits: 1
	// evicted: true under the cap: true
}
