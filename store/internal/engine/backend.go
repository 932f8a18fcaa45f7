// Package engine answers what the packages beside store need to know of a backend.
package engine

import (
	"context"

	"github.com/wilt/wilt/store/internal/inside"
	"github.com/wilt/wilt/store/internal/seal"
)

// Evicts reports whether backend is an embedded or durable store that evicts.
func Evicts(backend seal.Sealed) bool {
	core := inside.Of(backend)
	if core == nil {
		return false
	}
	_, policy := core.Cap()
	return policy != "noeviction"
}

// Sync returns once a durable backend's writes are safe from a power cut. For any other
// backend it does nothing.
func Sync(ctx context.Context, backend seal.Sealed) error {
	if core := inside.Of(backend); core != nil && core.Log() != nil {
		return core.Log().Sync(ctx)
	}
	return nil
}

type reserveKey struct{}

// WithReserve marks a context, for Backend.Bind, whose writes only keep the books of data
// that is stored already. A full store or disk takes them as it takes deletions.
func WithReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}
