package remote

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/flight"
)

// loading is what a Store has for loads.
type loading struct {
	loads        *loadSite
	refreshAhead time.Duration
}

// withLoads returns a store like plain that can load.
func withLoads(plain *Store) *Store {
	s := plain.WithContext(plain.ctx)
	s.loads = newLoadSite(plain)
	return s
}

// WithRefreshAhead returns the same store with what [store.Options.RefreshAhead]
// sets for an embedded one. A d that is not positive is never.
func (s *Store) WithRefreshAhead(d time.Duration) *Store {
	refreshing := s.WithContext(s.ctx)
	refreshing.refreshAhead = max(d, 0)
	return refreshing
}

// GetOrLoad is [store.Store.GetOrLoad]. Each process loads for itself, but a write
// or a deletion through any Store wins over the load, and ends an absence. If the
// server fails once the loader has succeeded, the callers still get its value.
//
// To that end a load keeps a lease on the server, in a key whose name begins with
// key and "#wilt-lease". The lease goes when the value is stored, or 30 seconds
// after it was last needed. An absence ends with its lease.
func (s *Store) GetOrLoad(ctx context.Context, key string, load store.Loader) (string, error) {
	return s.getOrLoad(ctx, flight.Entry{Key: key}, load)
}

// HGetOrLoad is [Store.GetOrLoad] for a field.
func (s *Store) HGetOrLoad(ctx context.Context, key, field string, load store.Loader) (string, error) {
	return s.getOrLoad(ctx, flight.Entry{Key: key, Field: field, IsField: true}, load)
}

var errNilLoad = fmt.Errorf("%w: nil context or loader", store.ErrInvalidArgument)

func (s *Store) getOrLoad(ctx context.Context, entry flight.Entry, load store.Loader) (string, error) {
	if ctx == nil {
		return "", errNilLoad
	}
	// The check of a remembered absence reads the entry too.
	if _, state := s.loads.standing(entry); state.loaded == nil || !state.loaded.Absent || state.token == "" {
		item, err := readEntry(s.WithContext(ctx), entry, s.refreshAhead > 0)
		if err == nil && item.ExpiresWithin(s.refreshAhead) {
			s.loads.table.Refresh(ctx, entry, item, s.refreshAhead, load)
		}
		if !errors.Is(err, store.ErrNotFound) {
			return item.Value, err
		}
	}
	return s.miss(ctx, entry, load)
}

func (s *Store) miss(ctx context.Context, entry flight.Entry, load store.Loader) (string, error) {
	if load == nil {
		return "", errNilLoad
	}
	// Another process may have deleted the entry since the claim's load began.
	if claim, state := s.loads.standing(entry); state.token != "" {
		if value, found, err := claim.Peek(ctx); found || err != nil {
			return value, err
		}
	}
	value, err := s.loads.table.Miss(ctx, entry, s.refreshAhead, s.loads.renewing(entry, load))
	if err != nil && errors.Is(err, ctx.Err()) {
		// It may be only the server that is slow, to store what has been loaded.
		if _, state := s.loads.standing(entry); state.loaded != nil && state.loaded.Old == nil && !state.loaded.Absent {
			return state.loaded.Value, nil
		}
	}
	return value, err
}

// readEntry reads the TTL only if it is wanted, since that takes a script.
func readEntry(from store.Commands, entry flight.Entry, withTTL bool) (item flight.Item, err error) {
	switch {
	case entry.IsField && withTTL:
		item.Value, item.TTL, err = from.HGetWithTTL(entry.Key, entry.Field)
	case entry.IsField:
		item.Value, err = from.HGet(entry.Key, entry.Field)
	case withTTL:
		item.Value, item.TTL, err = from.GetWithTTL(entry.Key)
	default:
		item.Value, err = from.Get(entry.Key)
	}
	return item, err
}
