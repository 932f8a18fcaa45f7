package typed

import (
	"context"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Hashes reads and writes hashes whose fields each hold a T, with a deadline of
// its own. It is safe for concurrent use.
type Hashes[T any] struct {
	backend store.Backend
	codec   Codec[T]
}

// NewHashes returns the fields of backend as values of T. A nil codec is JSON.
func NewHashes[T any](backend store.Backend, codec Codec[T]) *Hashes[T] {
	return &Hashes[T]{backend, orJSON(codec)}
}

func (h *Hashes[T]) entry(key, field string) entry[T] {
	return entry[T]{codec: h.codec, key: key, field: field, isField: true}
}

// Get returns a field's value. A missing key or field gives [store.ErrNotFound].
func (h *Hashes[T]) Get(ctx context.Context, key, field string) (T, error) {
	return h.GetIn(h.backend.Bind(ctx), key, field)
}

// GetAll returns every field of a hash, and none for a missing key. It fails if
// any of them does not decode.
func (h *Hashes[T]) GetAll(ctx context.Context, key string) (map[string]T, error) {
	fields, err := h.backend.Bind(ctx).HGetAll(key)
	if err != nil {
		return nil, err
	}
	values := make(map[string]T, len(fields))
	for field, stored := range fields {
		if values[field], err = h.entry(key, field).decode(stored, nil); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// Set gives a field a value and a deadline.
func (h *Hashes[T]) Set(ctx context.Context, key, field string, value T, when expiry.When) error {
	return h.SetIn(h.backend.Bind(ctx), key, field, value, when)
}

// SetNX is Set if the field does not exist, and reports whether it stored the value.
func (h *Hashes[T]) SetNX(ctx context.Context, key, field string, value T, when expiry.When) (bool, error) {
	return h.entry(key, field).setNX(h.backend.Bind(ctx), value, when)
}

// Del deletes fields of a hash, and returns how many of them existed.
func (h *Hashes[T]) Del(ctx context.Context, key string, fields ...string) (int, error) {
	return h.backend.Bind(ctx).HDel(key, fields...)
}

// GetOrLoad is [Keys.GetOrLoad] for a field.
func (h *Hashes[T]) GetOrLoad(ctx context.Context, key, field string, load Loader[T]) (T, error) {
	return h.entry(key, field).getOrLoad(ctx, h.backend, load)
}

// Update is [Keys.Update] for a field.
func (h *Hashes[T]) Update(ctx context.Context, key, field string, when expiry.When, change func(old T, found bool) (T, error)) (T, error) {
	return h.entry(key, field).update(h.backend.Bind(ctx), when, change)
}

// GetIn is Get inside a transaction of [store.Backend.Atomically].
func (h *Hashes[T]) GetIn(tx store.Commands, key, field string) (T, error) {
	return h.entry(key, field).get(tx)
}

// SetIn is Set inside a transaction.
func (h *Hashes[T]) SetIn(tx store.Commands, key, field string, value T, when expiry.When) error {
	return h.entry(key, field).set(tx, value, when)
}
