package store

import (
	"context"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/flight"
)

// Loader fetches a value, and says how long the store may keep it. It runs on its
// own goroutine, outside all locks. Its context has the values of the caller who
// started it. That context ends when the result is of no more use, as when no
// caller waits any more, and at Close.
type Loader func(ctx context.Context) (value string, when expiry.When, err error)

// Absent returns the error with which a [Loader] says that there is no such thing.
// It may be wrapped. The callers get [ErrNotFound], and so do later ones for d,
// without a load, unless the entry is written or deleted first. A negative d gives
// [ErrInvalidExpiry].
//
// Only GetOrLoad and HGetOrLoad know of an absence: it is no entry. Absences hold
// at most about 16 MiB beside [Options.MaxBytes], and less under a small cap. Past that
// the oldest are forgotten.
func Absent(d time.Duration) error {
	if err := expiry.After(d).Err(); err != nil {
		return err
	}
	return &flight.Absence{For: d, Err: ErrNotFound}
}

// GetOrLoad is Get, but on a miss it stores and returns what load fetches.
//
// Callers that miss at the same time share one load. A caller whose ctx ends
// gets its error, and the others wait on. The next to come then starts another
// load, in case the first has stalled, and whichever succeeds first answers them
// all. An error from load goes to the callers who share it, and is not kept
// unless it is [Absent]; a panic becomes [ErrLoadPanicked].
//
// A write or a deletion during the load wins, and the loaded value is not
// stored. The callers then get what was written or, after a deletion, what was
// loaded. So they do if the store cannot take it: see [ErrFull] and [ErrBacklog].
//
// With [Options.RefreshAhead], a hit may start a load in the background.
func (s *Store) GetOrLoad(ctx context.Context, key string, load Loader) (string, error) {
	return s.caller.GetOrLoad(ctx, flight.Entry{Key: key}, load)
}

// HGetOrLoad is [Store.GetOrLoad] for a field.
func (s *Store) HGetOrLoad(ctx context.Context, key, field string, load Loader) (string, error) {
	return s.caller.GetOrLoad(ctx, flight.Entry{Key: key, Field: field, IsField: true}, load)
}
