package engine

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/evict"
)

// Caller is who makes a call, and so what its waits end with and which locks it holds already.
type Caller struct {
	*DB
	ctx context.Context
	tx  *Transaction // nil outside one
	// endedAt is zero until the transaction ends, and then its instant. From then on tx serves
	// other callers, and is not to be touched.
	endedAt atomic.Uint64
	reserve bool // see WithReserve
}

// Bind returns a caller whose waits end with ctx. c must not be a transaction.
func (c *Caller) Bind(ctx context.Context) *Caller {
	if ctx == nil {
		return &c.root
	}
	return &Caller{DB: c.DB, ctx: ctx, reserve: HasReserve(ctx)}
}

type reserveKey struct{}

// WithReserve marks a context, for Backend.Bind, whose writes only keep track of data
// that is stored already. A full store, disk or server takes them as it takes deletions.
func WithReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}

// HasReserve reports whether ctx comes from [WithReserve].
func HasReserve(ctx context.Context) bool { return ctx.Value(reserveKey{}) != nil }

// Now is store.Store.Now.
func (c *Caller) Now() time.Time {
	switch ended := deadline.Time(c.endedAt.Load()); {
	case ended != 0:
		return time.UnixMilli(ended.UnixMilli())
	case c.tx != nil:
		return time.UnixMilli(c.tx.Now.UnixMilli())
	case c.Options.Clock != nil:
		return c.Options.Clock.Now()
	default:
		return time.Now()
	}
}

// Link is embedded in every store.Commands, and leads to its caller. It has no exported method,
// so users see nothing of it, and it is promoted through their wrappers. That of a store on a
// server is zero.
type Link struct{ caller *Caller }

// LinkTo returns the link to c.
func LinkTo(c *Caller) Link { return Link{c} }

func (l Link) linked() *Caller { return l.caller }

// Linked is what embeds a [Link].
type Linked interface{ linked() *Caller }

// Of returns the caller behind a store or a transaction, or nil if that is on a server.
func Of(backend Linked) *Caller { return backend.linked() }

// Evicts reports whether backend is an embedded or durable store that evicts.
func Evicts(backend Linked) bool {
	c := Of(backend)
	return c != nil && c.Options.Eviction != evict.None
}

// Sync returns once a durable backend's writes are safe from a power cut. For any other
// backend it does nothing.
func Sync(ctx context.Context, backend Linked) error {
	if c := Of(backend); c != nil && c.Group.Log != nil {
		return c.Group.Log.Sync(ctx)
	}
	return nil
}
