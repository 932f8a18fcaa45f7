package recipes_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Features caches what fetch returns for five minutes, and that there is no such
// row for one.
type Features struct {
	cache store.Backend
	fetch func(ctx context.Context, user, name string) (string, error)
}

// Get fetches on a miss. Callers that miss together share one fetch.
func (f Features) Get(ctx context.Context, user, name string) (string, error) {
	return f.cache.HGetOrLoad(ctx, "features:"+user, name, func(ctx context.Context) (string, expiry.When, error) {
		value, err := f.fetch(ctx, user, name)
		if errors.Is(err, sql.ErrNoRows) {
			err = store.Absent(time.Minute) // the callers get store.ErrNotFound
		}
		return value, expiry.After(5 * time.Minute), err
	})
}

// Invalidate follows a change to the database.
func (f Features) Invalidate(ctx context.Context, user, name string) error {
	_, err := f.cache.Bind(ctx).HDel("features:"+user, name)
	return err
}

// A cache that loads on a miss, refreshes what is in use, and evicts to stay under a memory cap.
func Example_cache() {
	s, err := store.New(store.Options{MaxBytes: 64 << 10, Eviction: store.EvictCold, RefreshAhead: time.Minute})
	if err != nil {
		panic(err)
	}
	defer s.Close()
	features := Features{cache: s, fetch: func(_ context.Context, user, name string) (string, error) {
		if user == "nobody" { // a database query
			return "", sql.ErrNoRows
		}
		return name + " of " + user, nil
	}}

	ctx := context.Background()
	for _, user := range []string{"ada", "ada", "nobody", "nobody"} {
		value, err := features.Get(ctx, user, "score")
		fmt.Printf("%q %v, loads: %d\n", value, err, s.Stats().Loads)
	}

	for user := range 2000 {
		if _, err := features.Get(ctx, strconv.Itoa(user), "score"); err != nil {
			panic(err)
		}
	}
	stats := s.Stats()
	fmt.Println("evicted:", stats.Evicted > 0, "under the cap:", stats.Bytes <= stats.MaxBytes)
	// Output:
	// "score of ada" <nil>, loads: 1
	// "score of ada" <nil>, loads: 1
	// "" not found, loads: 2
	// "" not found, loads: 2
	// evicted: true under the cap: true
}
