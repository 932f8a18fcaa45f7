package store

import (
	"context"
	"errors"
)

// Backend is what a service needs to run embedded or on Redis: the data
// operations, transactions, loading and a context. [*Store] is one, and so are
// the stores of packages durable and remote. Like [Commands], it can
// be wrapped only by embedding it.
type Backend interface {
	Commands

	// Atomically runs fn as a serializable transaction over the given keys. The
	// calls of tx share one instant and see each other's writes, and any other
	// key gives [ErrUndeclaredKey]. If fn returns an error or panics, nothing is
	// written; the error is returned, and the panic goes on.
	//
	// On a server, fn runs again whenever another client changes what it has
	// read, and only its last run counts. So it should call only tx, and set its
	// results afresh each time. After too many runs the error is [ErrConflict].
	// In a cluster the keys must share a hash tag.
	Atomically(keys []string, fn func(tx Commands) error) error

	// GetOrLoad is Get, but on a miss it stores and returns what load fetches.
	GetOrLoad(ctx context.Context, key string, load Loader) (string, error)
	// HGetOrLoad is GetOrLoad for a field.
	HGetOrLoad(ctx context.Context, key, field string, load Loader) (string, error)

	// Bind returns the same backend, whose calls stop waiting when ctx ends. It is
	// cheap enough to call per request.
	Bind(ctx context.Context) Backend
}

var _ Backend = (*Store)(nil)

// ErrConflict reports a transaction that gave up, having written nothing,
// because other clients kept changing what it read. An embedded store never
// gives it.
var ErrConflict = errors.New("transaction met too many conflicts")

// Atomically is [Store.Update] as a [Backend] has it. Here fn runs once.
func (s *Store) Atomically(keys []string, fn func(tx Commands) error) error {
	if fn == nil {
		return s.Update(keys, nil) // which refuses it
	}
	return s.Update(keys, func(tx *Tx) error { return fn(tx) })
}

// Bind returns the same store, whose waits end with ctx: those for a slow event handler, for
// room under the cap, for a slow transaction and for the disk. A write that has not begun then
// gives the context's error, and one that is done returns its result. A call that need not
// wait goes ahead even after ctx has ended.
func (s *Store) Bind(ctx context.Context) Backend { return &Store{opsOf(s.caller.Bind(ctx))} }
