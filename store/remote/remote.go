package remote

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/batch"
	"github.com/wilt/wilt/store/internal/engine"
)

// Embedding under these names keeps the fields out of the API.
type (
	marker = engine.Link //nolint:unused // its method is what store.Commands asks for
	seam   = batch.Seam
)

// Store is a [store.Backend] on Redis or Valkey. It is safe for concurrent use.
type Store struct {
	marker //nolint:unused // as above
	seam
	client redis.UniversalClient
	ctx    context.Context
	turns  *turns
	loading
	mayCache bool // the client has a cache of its own

	// These two are set in a copy that serves one call.
	revocation *revocation // to be sent before a write
	noRetries  bool        // of passing refusals

	// broken is what every call fails with, in a store that stands in for a
	// transaction that could not read.
	broken error
}

var _ store.Backend = (*Store)(nil)

// The kinds of client, as interfaces so that a type that embeds one counts.
type (
	singleClient  interface{ Options() *redis.Options }
	clusterClient interface {
		ForEachMaster(context.Context, func(context.Context, *redis.Client) error) error
		ReloadState(context.Context)
		Options() *redis.ClusterOptions
	}
)

// New returns the store that client reaches, without connecting. The client
// stays the caller's to close, after which calls give [store.ErrClosed].
//
// It must be a [redis.Client] (a Sentinel client is one) or a
// [redis.ClusterClient]. Any other is [store.ErrInvalidArgument]: a
// [redis.Ring] would send a call on several keys to the shard of the first.
func New(client redis.UniversalClient) (*Store, error) {
	switch client.(type) {
	case singleClient, clusterClient:
		return withLoads((&Store{turns: newTurns(), mayCache: mayCache(client)}).bind(context.Background(), client)), nil
	default:
		return nil, fmt.Errorf("%w: need a *redis.Client or a *redis.ClusterClient, not %T", store.ErrInvalidArgument, client)
	}
}

// WithContext returns the same store with ctx bound to every call. It is cheap
// enough to call per request. go-redis applies the deadline of ctx to a reply
// that it is waiting for only if the client has ContextTimeoutEnabled.
func (s *Store) WithContext(ctx context.Context) *Store { return s.bind(ctx, s.client) }

// Bind is [Store.WithContext] as a [store.Backend] has it.
func (s *Store) Bind(ctx context.Context) store.Backend { return s.WithContext(ctx) }

func (s *Store) bind(ctx context.Context, client redis.UniversalClient) *Store {
	bound := &Store{client: client, ctx: ctx, turns: s.turns, loading: s.loading, mayCache: s.mayCache}
	bound.seam = batch.NewSeam(bound, peer{bound})
	return bound
}
