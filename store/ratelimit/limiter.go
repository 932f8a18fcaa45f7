package ratelimit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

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
	backend   store.Backend
	algorithm algorithm
	capacity  int   // the most that a client can have left
	window    int64 // in milliseconds
	prefix    string
	v1        *migration // nil if version 1 had the same keys, or none
	failures  failureLog
}

// algorithm is a way to count: [fixedWindow], [slidingWindow] or [tokenBucket].
type algorithm interface {
	decide(backend store.Backend, key string, r request) (answer, error)
}

type request struct {
	weight     int64
	peek       bool // count nothing
	needsReset bool // fill in answer.reset, even if that takes another command
	ifKnown    bool // give errUnknown, and count nothing, if the client has no key
}

type answer struct {
	Result
	reset time.Duration // until Remaining next rises
}

var (
	errUnknown = errors.New("the client has no key")
	errDamaged = fmt.Errorf("%w: it is not the state of a limiter", store.ErrWrongType)
)

// New returns a limiter that counts in backend. It fails with
// [store.ErrInvalidArgument] if the options are not valid, or if backend is an
// embedded or durable store that evicts, where other keys could push a count out.
func New(backend store.Backend, options Options) (*Limiter, error) {
	if err := cmp.Or(options.check(), checkBackend(backend)); err != nil {
		return nil, err
	}
	limit := int64(options.Limit)
	window, _ := expiry.After(options.Window).RelativeMilli()
	l := &Limiter{
		backend: backend, capacity: cmp.Or(options.Burst, options.Limit), window: window,
		failures: failureLog{logger: options.Logger},
	}
	switch {
	case options.Burst > 0:
		if float64(options.Burst)*float64(window)/float64(limit) >= float64(longestMilli) {
			return nil, fmt.Errorf("%w: the bucket would take centuries to fill", store.ErrInvalidArgument)
		}
		l.algorithm = tokenBucket{size: int64(options.Burst), limit: limit, window: window}
		l.prefix = options.keyPrefix("bucket")
	case options.Sliding:
		l.algorithm, l.prefix = slidingWindow{limit: limit, window: window}, options.keyPrefix("log")
		l.v1 = &migration{prefix: options.v1KeyPrefix("sliding"), copy: copyV1Requests}
	default:
		l.algorithm, l.prefix = newFixedWindow(backend, limit, window), options.keyPrefix("fixed")
		if !options.named() {
			l.v1 = &migration{prefix: options.v1KeyPrefix("fixed"), copy: copyV1Counter}
		}
	}
	return l, nil
}

// Allow counts one request of a client, unless the client is at its limit. A
// refused request does not count. After an error the result is not Allowed.
func (l *Limiter) Allow(ctx context.Context, client string) (Result, error) {
	return l.AllowN(ctx, client, 1)
}

// AllowN is Allow for a request that counts n times: all of it fits, or none
// counts. An n that is not from 1 to Limit, or to Burst in a token bucket, gives
// [store.ErrInvalidArgument].
func (l *Limiter) AllowN(ctx context.Context, client string, n int) (Result, error) {
	if n < 1 || n > l.capacity {
		return Result{}, fmt.Errorf("%w: a request that counts %d, where the limit is %d", store.ErrInvalidArgument, n, l.capacity)
	}
	a, err := l.ask(ctx, client, request{weight: int64(n)})
	return a.Result, err
}

// Peek says whether Allow would admit a client now, and counts nothing. So its
// Remaining includes the request that was asked about.
//
// To count only failed logins, check the password first. Then call Peek if it was
// right and Allow if it was wrong, and give both refusals the same reply. In that
// order, guesses that are checked in parallel count against each other.
func (l *Limiter) Peek(ctx context.Context, client string) (Result, error) {
	a, err := l.ask(ctx, client, request{weight: 1, peek: true})
	return a.Result, err
}

// Reset forgets a client's requests, as after a change of password.
func (l *Limiter) Reset(ctx context.Context, client string) error {
	backend := l.backend.Bind(ctx)
	if l.v1 != nil { // first, or a request in between would copy it again
		if _, err := backend.Del(l.v1.prefix + client); err != nil {
			return err
		}
	}
	_, err := backend.Del(l.prefix + client)
	return err
}

func (l *Limiter) ask(ctx context.Context, client string, r request) (answer, error) {
	backend, key := l.backend.Bind(ctx), l.prefix+client
	r.ifKnown = l.v1 != nil
	a, err := l.algorithm.decide(backend, key, r)
	if errors.Is(err, errUnknown) {
		if err = l.v1.run(backend, client, key, l.window); err == nil {
			r.ifKnown = false
			a, err = l.algorithm.decide(backend, key, r)
		}
	}
	if err != nil {
		return answer{}, expireIfDamaged(backend, key, l.window, err)
	}
	return a, nil
}

func isDamaged(err error) bool {
	return errors.Is(err, store.ErrWrongType) || errors.Is(err, store.ErrNotInteger)
}

// expireIfDamaged sees to it that a key which holds no count fails its client for
// one window at most. It returns err, with the key's name if the key is the cause.
func expireIfDamaged(backend store.Backend, key string, window int64, err error) error {
	if !isDamaged(err) {
		return err
	}
	return errors.Join(fmt.Errorf("key %.200q: %w", key, err), expireWithin(backend, key, window))
}

// expireWithin gives a key at most milli milliseconds to live.
func expireWithin(backend store.Backend, key string, milli int64) error {
	_, err := backend.Expire(key, expiry.AfterMilli(milli), expiry.LT)
	return err
}

// longestMilli is the most milliseconds that a Duration holds.
const longestMilli = math.MaxInt64 / int64(time.Millisecond)

func duration(milli int64) time.Duration {
	return time.Duration(min(milli, longestMilli)) * time.Millisecond
}
