package typed

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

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
		return "", e.refusal(err)
	}
	return stored, nil
}

func (e entry[T]) refusal(err error) error { return fmt.Errorf("%v: %w: %w", e, ErrEncode, err) }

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

func (e entry[T]) read(from store.Commands) (string, error) {
	if e.isField {
		return from.HGet(e.key, e.field)
	}
	return from.Get(e.key)
}

func (e entry[T]) write(to store.Commands, stored string, when expiry.When) error {
	if !e.isField {
		return to.Set(e.key, stored, when)
	}
	_, err := to.HSet(e.key, e.field, stored, when)
	return err
}

func (e entry[T]) get(from store.Commands) (T, error) { return e.decode(e.read(from)) }

func (e entry[T]) set(to store.Commands, value T, when expiry.When) error {
	stored, err := e.encode(value)
	if err != nil {
		return err
	}
	return e.write(to, stored, when)
}

func (e entry[T]) setNX(to store.Commands, value T, when expiry.When) (bool, error) {
	stored, err := e.encode(value)
	switch {
	case err != nil:
		return false, err
	case e.isField:
		return to.HSetNX(e.key, e.field, stored, when)
	}
	return to.SetNX(e.key, stored, when)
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
		stored, err := e.read(tx)
		old, err := e.decode(stored, err)
		found := err == nil
		switch {
		case !found && !errors.Is(err, store.ErrNotFound):
			return err
		case !found && when == expiry.Keep():
			return fmt.Errorf("%v has no deadline to keep: %w", e, err)
		}
		known, err := e.known(stored, old) // now, since change may alter what old refers to
		if err != nil {
			return err
		}
		if value, err = change(old, found); err != nil {
			return err
		}
		next, err := e.encode(value)
		if err == nil && known != stored {
			next, err = e.keepUnknown(stored, known, next)
		}
		if err != nil {
			return err
		}
		return e.write(tx, next, when)
	})
	if err != nil {
		return zero, err
	}
	return value, nil
}

// known returns as much of stored as its decoded value holds. Only a JSON object
// or array can be seen to hold more.
func (e entry[T]) known(stored string, value T) (string, error) {
	start := strings.TrimSpace(stored)
	if !strings.HasPrefix(start, "{") && !strings.HasPrefix(start, "[") || !json.Valid([]byte(stored)) {
		return stored, nil
	}
	if codec, ok := e.codec.(jsonCodec[T]); ok { // the old value is not to be stored, so it need not pass
		return codec.encodeUnchecked(value)
	}
	return e.encode(value)
}

// keepUnknown adds to next the fields of stored that T lacks, and checks that T
// still reads the same from it.
func (e entry[T]) keepUnknown(stored, known, next string) (string, error) {
	merged, err := keepUnknown(stored, known, next)
	if err != nil {
		return "", e.refusal(err)
	}
	if merged != next {
		want, wantErr := e.codec.Decode(next)
		got, err := e.codec.Decode(merged)
		if err != nil || wantErr != nil || compare(reflect.ValueOf(&want).Elem(), reflect.ValueOf(&got).Elem()) != nil {
			return "", e.refusal(errors.New("the stored fields that this program's type lacks would override the change"))
		}
	}
	return merged, nil
}
