package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// GetOrLoad is Get, but on a miss it stores and returns what load fetches. A
// value that was written during the load wins.
func (s *Store) GetOrLoad(ctx context.Context, key string, load store.Loader) (string, error) {
	s = s.WithContext(ctx)
	return getOrLoad(ctx, load,
		func() (string, error) { return s.Get(key) },
		func(value string, when expiry.When) (bool, error) { return s.SetNX(key, value, when) })
}

// HGetOrLoad is [Store.GetOrLoad] for a field.
func (s *Store) HGetOrLoad(ctx context.Context, key, field string, load store.Loader) (string, error) {
	s = s.WithContext(ctx)
	return getOrLoad(ctx, load,
		func() (string, error) { return s.HGet(key, field) },
		func(value string, when expiry.When) (bool, error) { return s.HSetNX(key, field, value, when) })
}

func getOrLoad(ctx context.Context, load store.Loader, get func() (string, error), setNX func(string, expiry.When) (bool, error)) (string, error) {
	if ctx == nil || load == nil {
		return "", fmt.Errorf("%w: nil context or loader", store.ErrInvalidArgument)
	}
	if value, err := get(); !errors.Is(err, store.ErrNotFound) {
		return value, err
	}
	loaded, when, err := load(ctx)
	if err != nil {
		return "", err
	}
	switch stored, err := setNX(loaded, when); {
	case stored, errors.Is(err, store.ErrFull):
		return loaded, nil
	case err != nil:
		return "", err
	}
	if written, err := get(); !errors.Is(err, store.ErrNotFound) {
		return written, err
	}
	return loaded, nil
}
