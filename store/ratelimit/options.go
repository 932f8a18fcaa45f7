package ratelimit

import (
	"cmp"
	"fmt"
	"log/slog"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// Options configures a [Limiter]. Limit and Window are required.
//
// With no other option the window is fixed: it opens with a client's first
// request, and the count starts again when it ends. That is the cheapest kind,
// but twice the Limit can pass around the end of a window.
type Options struct {
	// Limit is how many requests a client may make in a Window.
	Limit int
	// Window is rounded up to whole milliseconds.
	Window time.Duration

	// Sliding admits at most Limit requests in any stretch of one Window.
	Sliding bool

	// Burst, if above 0, makes the limiter a token bucket that holds Burst tokens
	// and gains Limit of them, evenly, in each Window. A request takes a token. It
	// cannot be combined with Sliding.
	Burst int

	// Prefix names a count, and begins its keys. Limiters that are given the same
	// Prefix, Window and kind of window count together, even if their Limits
	// differ. Token buckets must agree in Limit and Burst too.
	//
	// With the default, "limit:", only limiters whose settings are all the same
	// count together, as the replicas of a service do.
	Prefix string

	// Logger hears why [Limiter.Middleware] could not check a limit. Nil stands
	// for slog.Default().
	Logger *slog.Logger
}

const defaultPrefix = "limit:"

func (o Options) check() error {
	switch {
	case o.Limit <= 0 || o.Window <= 0:
		return fmt.Errorf("%w: a limiter needs a positive Limit and Window", store.ErrInvalidArgument)
	case o.Burst < 0:
		return fmt.Errorf("%w: Burst is negative", store.ErrInvalidArgument)
	case o.Burst > 0 && o.Sliding:
		return fmt.Errorf("%w: a limiter can have Burst or Sliding, not both", store.ErrInvalidArgument)
	}
	return nil
}

func checkBackend(backend store.Backend) error {
	switch {
	case backend == nil:
		return fmt.Errorf("%w: a limit needs a backend", store.ErrInvalidArgument)
	case engine.Evicts(backend):
		return fmt.Errorf("%w: a store that evicts would forget who is at a limit; keep limits in a store with no Eviction",
			store.ErrInvalidArgument)
	}
	return nil
}

// named reports whether the user has chosen which counts go together.
func (o Options) named() bool { return o.Prefix != "" && o.Prefix != defaultPrefix }

// keyPrefix is what comes before a client's name. It holds the settings, so that
// a limiter meets no count that was made with others.
func (o Options) keyPrefix(kind string) string {
	prefix := cmp.Or(o.Prefix, defaultPrefix)
	switch {
	case o.Burst > 0:
		return fmt.Sprintf("%s%s:%d:%d/%v:", prefix, kind, o.Burst, o.Limit, o.Window)
	case o.named():
		return o.v1KeyPrefix(kind)
	default:
		return fmt.Sprintf("%s%s:%d/%v:", prefix, kind, o.Limit, o.Window)
	}
}

// v1KeyPrefix is keyPrefix in version 1 of the keys, which never held the Limit.
func (o Options) v1KeyPrefix(kind string) string {
	return fmt.Sprintf("%s%s:%v:", cmp.Or(o.Prefix, defaultPrefix), kind, o.Window)
}
