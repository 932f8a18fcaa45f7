package ratelimit

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Options configures a [Limiter]. Limit and Window are required.
type Options struct {
	// Limit is how many requests a client may make in a Window.
	Limit int
	// Window is rounded up to whole milliseconds.
	Window time.Duration

	// Sliding admits at most Limit requests in any stretch of one Window. It
	// keeps a field for each request that it admits, and each call is a
	// transaction.
	//
	// Otherwise the window is fixed: it opens with a client's first request, and
	// the count starts again when it ends. That costs one counter and one
	// command, but twice the Limit can pass around the end of a window.
	Sliding bool

	// Prefix begins each key. Empty is "limit:". Limiters with the same Prefix,
	// Window and kind of window count together, so give each purpose its own.
	Prefix string
}

const defaultPrefix = "limit:"

// Result is a limiter's answer.
type Result struct {
	Allowed bool
	// Remaining is how many more requests would be allowed now.
	Remaining int
	// RetryAfter is how long until a refused request would be allowed, if the
	// client makes no other. It is positive unless Allowed.
	RetryAfter time.Duration
}

// Limiter admits or refuses requests. It is safe for concurrent use, and exact
// however many goroutines and processes ask at once.
type Limiter struct {
	backend store.Backend
	limit   int
	window  expiry.When
	sliding bool
	prefix  string
}

// New returns a limiter that counts in backend. It fails with
// [store.ErrInvalidArgument] unless Limit and Window are positive.
func New(backend store.Backend, options Options) (*Limiter, error) {
	if backend == nil || options.Limit <= 0 || options.Window <= 0 {
		return nil, fmt.Errorf("%w: a limiter needs a backend, and a positive Limit and Window", store.ErrInvalidArgument)
	}
	// With the window in the key, a service whose options have changed does not
	// meet counts of another type or lifetime.
	kind := "fixed"
	if options.Sliding {
		kind = "sliding"
	}
	return &Limiter{
		backend: backend, limit: options.Limit, window: expiry.After(options.Window), sliding: options.Sliding,
		prefix: keyPrefix(options.Prefix, kind, options.Window),
	}, nil
}

func keyPrefix(prefix, kind string, window time.Duration) string {
	return fmt.Sprintf("%s%s:%v:", cmp.Or(prefix, defaultPrefix), kind, window)
}

// Allow counts one request of a client, unless the client is at its limit. A
// refused request does not count. After an error the result is not Allowed.
func (l *Limiter) Allow(ctx context.Context, client string) (Result, error) {
	return l.AllowN(ctx, client, 1)
}

// AllowN is Allow for a request that counts n times: all of it fits, or none
// counts. An n that is not from 1 to Limit gives [store.ErrInvalidArgument].
func (l *Limiter) AllowN(ctx context.Context, client string, n int) (Result, error) {
	if n < 1 || n > l.limit {
		return Result{}, fmt.Errorf("%w: a request that counts %d, where the limit is %d", store.ErrInvalidArgument, n, l.limit)
	}
	allow := l.allowFixed
	if l.sliding {
		allow = l.allowSliding
	}
	result, err := allow(l.backend.Bind(ctx), l.prefix+client, n)
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// Reset forgets a client's requests, as after a login that succeeded.
func (l *Limiter) Reset(ctx context.Context, client string) error {
	_, err := l.backend.Bind(ctx).Del(l.prefix + client)
	return err
}

// allowFixed keeps a counter that expires with its window.
func (l *Limiter) allowFixed(backend store.Backend, key string, n int) (Result, error) {
	limit := int64(l.limit)
	used, added, err := backend.IncrEx(key, int64(n), l.window, store.IncrOptions[int64]{Max: &limit, KeepDeadline: true})
	if err != nil || added > 0 {
		return Result{Allowed: true, Remaining: int(limit - used)}, err
	}
	ttl, err := backend.TTL(key)
	return l.refusal(used, ttl), err
}

// allowSliding keeps a hash with a field for each request, which lives for one window.
func (l *Limiter) allowSliding(backend store.Backend, key string, n int) (result Result, err error) {
	err = backend.Atomically([]string{key}, func(tx store.Commands) error {
		used, err := tx.HLen(key)
		if err != nil {
			return err
		}
		if excess := n - (l.limit - used); excess > 0 {
			inTheWay, err := tx.HSoonest(key, excess)
			for _, request := range inTheWay { // the last of them decides
				result = l.refusal(int64(used), request.TTL)
			}
			return err
		}
		requests := make([]store.Pair, n)
		for i := range requests {
			requests[i].Name = strconv.FormatUint(rand.Uint64(), 36)
		}
		result = Result{Allowed: true, Remaining: l.limit - used - n}
		_, err = tx.HMSet(key, l.window, requests...)
		return err
	})
	return result, err
}

// refusal is the answer while what is in the way has ttl to live. That may have
// ended just now, and used can be past a limit that has been lowered.
func (l *Limiter) refusal(used int64, ttl expiry.TTL) Result {
	return Result{Remaining: int(max(int64(l.limit)-used, 0)), RetryAfter: max(ttl.Remaining(), time.Millisecond)}
}
