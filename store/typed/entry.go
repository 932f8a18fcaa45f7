package typed

import (
	"context"
	"errors"
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// entry is a key or a field with its codec. Each operation is written once, here.
type entry[T any] struct {
	codec      Codec[T]
	key, field string
	isField    bool
}

func (e entry[T]) String() string {
	if e.isField {
		return fmt.Sprintf("field %q of key %q", e.field, e.key)
	}
	return fmt.Sprintf("key %q", e.key)
}

func (e entry[T]) encode(value T) (string, error) {
	stored, err := e.codec.Encode(value)
	if err != nil {
		return "", fmt.Errorf("encoding %v: %w", e, err)
	}
	return stored, nil
}

// decode takes the results of a read.
func (e entry[T]) decode(stored string, err error) (zero T, _ error) {
	if err != nil {
		return zero, err
	}
	value, err := e.codec.Decode(stored)
	if errors.Is(err, store.ErrNotFound) {
		err = errors.New(err.Error()) // a miss of the codec's own must not pass for the entry's
	}
	if err != nil {
		return zero, fmt.Errorf("%v: %w: %w", e, ErrDecode, err)
	}
	return value, nil
}

func (e entry[T]) get(from store.Commands) (T, error) {
	if e.isField {
		return e.decode(from.HGet(e.key, e.field))
	}
	return e.decode(from.Get(e.key))
}

func (e entry[T]) set(to store.Commands, value T, when expiry.When) error {
	stored, err := e.encode(value)
	if err != nil {
		return err
	}
	if !e.isField {
		return to.Set(e.key, stored, when)
	}
	_, err = to.HSet(e.key, e.field, stored, when)
	return err
}

func (e entry[T]) getOrLoad(ctx context.Context, backend store.Backend, load Loader[T]) (T, error) {
	var encoding store.Loader // stays nil if load is, for the backend to refuse
	if load != nil {
		encoding = func(ctx context.Context) (string, expiry.When, error) {
			value, when, err := load(ctx)
			if err != nil {
				return "", when, err
			}
			stored, err := e.encode(value)
			return stored, when, err
		}
	}
	if e.isField {
		return e.decode(backend.HGetOrLoad(ctx, e.key, e.field, encoding))
	}
	return e.decode(backend.GetOrLoad(ctx, e.key, encoding))
}

func (e entry[T]) update(backend store.Backend, when expiry.When, change func(T, bool) (T, error)) (zero T, _ error) {
	if change == nil {
		return zero, fmt.Errorf("%w: nil function", store.ErrInvalidArgument)
	}
	var value T
	err := backend.Atomically([]string{e.key}, func(tx store.Commands) error {
		old, err := e.get(tx)
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
		if value, err = change(old, err == nil); err != nil {
			return err
		}
		return e.set(tx, value, when)
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}
