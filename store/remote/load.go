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

// GetOrLoad is [store.Store.GetOrLoad]: GET and, after a load, SET NX.
//
// Loads and absences belong to the result of one call of [New], with the stores
// made from it. Others load for themselves. Their writes win over a load, but a
// server keeps no trace of deleting what is not there: only a deletion through
// this store stops its load, or ends an absence that it remembers.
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
	switch item, err := readEntry(s.WithContext(ctx), entry, s.refreshAhead > 0); {
	case err == nil:
		s.loads.table.Found(entry)
		if item.Late(s.refreshAhead) {
			s.loads.table.Refresh(ctx, entry, item, s.refreshAhead, load)
		}
		return item.Value, nil
	case !errors.Is(err, store.ErrNotFound):
		return "", err
	case load == nil:
		return "", errNilLoad
	}
	return s.loads.table.Miss(ctx, entry, s.refreshAhead, load)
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
