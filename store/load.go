package store

import (
	"context"
	"errors"
	"fmt"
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
// loaded. So they do if the store is too full to keep it.
//
// With [Options.RefreshAhead], a hit may start a load in the background.
func (s *Store) GetOrLoad(ctx context.Context, key string, load Loader) (string, error) {
	if s.options.RefreshAhead > 0 {
		value, ttl, err := s.GetWithTTL(key)
		return s.afterRead(ctx, flight.Entry{Key: key}, flight.Item{Value: value, TTL: ttl}, err, load)
	}
	value, err := s.Get(key)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	return s.miss(ctx, flight.Entry{Key: key}, load)
}

// HGetOrLoad is [Store.GetOrLoad] for a field.
func (s *Store) HGetOrLoad(ctx context.Context, key, field string, load Loader) (string, error) {
	if s.options.RefreshAhead > 0 {
		value, ttl, err := s.HGetWithTTL(key, field)
		return s.afterRead(ctx, flight.Entry{Key: key, Field: field, IsField: true}, flight.Item{Value: value, TTL: ttl}, err, load)
	}
	value, err := s.HGet(key, field)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	return s.miss(ctx, flight.Entry{Key: key, Field: field, IsField: true}, load)
}

// afterRead is the rest of a GetOrLoad in a store that refreshes.
func (s *Store) afterRead(ctx context.Context, entry flight.Entry, item flight.Item, err error, load Loader) (string, error) {
	if errors.Is(err, ErrNotFound) {
		return s.miss(ctx, entry, load)
	}
	if ahead := s.options.RefreshAhead; item.Late(ahead) && !s.env.InTransaction() {
		s.flightsOf(entry.Key).Refresh(ctx, entry, item, ahead, load)
	}
	return item.Value, err
}

func (s *Store) miss(ctx context.Context, entry flight.Entry, load Loader) (string, error) {
	if ctx == nil || load == nil {
		return "", fmt.Errorf("%w: nil context or loader", ErrInvalidArgument)
	}
	if s.env.InTransaction() { // the load would wait for its shards
		return "", errReentered
	}
	value, err := s.flightsOf(entry.Key).Miss(ctx, entry, s.options.RefreshAhead, load)
	if err == nil {
		s.hub.AfterLoad(ctx)
	}
	return value, err
}
