package typed

import (
	"context"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Loader is a [store.Loader] of a T.
type Loader[T any] func(ctx context.Context) (value T, when expiry.When, err error)

// Keys reads and writes keys that each hold a T. It is safe for concurrent use.
type Keys[T any] struct {
	backend store.Backend
	codec   Codec[T]
}

// NewKeys returns the keys of backend as values of T. A nil codec is JSON.
func NewKeys[T any](backend store.Backend, codec Codec[T]) *Keys[T] {
	return &Keys[T]{backend, orJSON(codec)}
}

func (k *Keys[T]) entry(key string) entry[T] { return entry[T]{codec: k.codec, key: key} }

// Get returns a key's value. A missing key gives [store.ErrNotFound].
func (k *Keys[T]) Get(ctx context.Context, key string) (T, error) {
	return k.GetIn(k.backend.Bind(ctx), key)
}

// Set gives a key a value and a deadline.
func (k *Keys[T]) Set(ctx context.Context, key string, value T, when expiry.When) error {
	return k.SetIn(k.backend.Bind(ctx), key, value, when)
}

// SetNX is Set if the key does not exist, and reports whether it stored the value.
func (k *Keys[T]) SetNX(ctx context.Context, key string, value T, when expiry.When) (bool, error) {
	return k.entry(key).setNX(k.backend.Bind(ctx), value, when)
}

// Del deletes keys, and returns how many of them existed.
func (k *Keys[T]) Del(ctx context.Context, keys ...string) (int, error) {
	return k.backend.Bind(ctx).Del(keys...)
}

// GetOrLoad is Get, but on a miss it stores and returns what load fetches, as
// [store.Store.GetOrLoad] describes.
func (k *Keys[T]) GetOrLoad(ctx context.Context, key string, load Loader[T]) (T, error) {
	return k.entry(key).getOrLoad(ctx, k.backend, load)
}

// Update stores and returns what change makes of a key's value, in one
// transaction. A missing key is the zero T, and not found. If change fails,
// nothing is written. It may run more than once, and must not call the backend.
//
// With [expiry.Keep], a missing key gives [store.ErrNotFound] instead: it may just
// have expired, and would come back without a deadline.
//
// Fields of the stored JSON that T lacks are kept. If they are in an element of an
// array that change has altered, Update fails with [ErrEncode].
func (k *Keys[T]) Update(ctx context.Context, key string, when expiry.When, change func(old T, found bool) (T, error)) (T, error) {
	return k.entry(key).update(k.backend.Bind(ctx), when, change)
}

// GetIn is Get inside a transaction of [store.Backend.Atomically].
func (k *Keys[T]) GetIn(tx store.Commands, key string) (T, error) { return k.entry(key).get(tx) }

// SetIn is Set inside a transaction.
func (k *Keys[T]) SetIn(tx store.Commands, key string, value T, when expiry.When) error {
	return k.entry(key).set(tx, value, when)
}
