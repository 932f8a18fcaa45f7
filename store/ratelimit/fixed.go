package ratelimit

import (
	"errors"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// fixedWindow keeps a counter that expires with its window. It needs no
// transaction, so calls on one key never conflict.
type fixedWindow struct {
	limit int64
	ttl   int64 // of a new counter, in milliseconds
	lag   int64 // how much longer than its TTL a key lasts
}

func newFixedWindow(backend store.Backend, limit, window int64) fixedWindow {
	if engine.Of(backend) != nil {
		return fixedWindow{limit: limit, ttl: window}
	}
	// Redis keeps a key through the millisecond of its deadline.
	return fixedWindow{limit: limit, ttl: max(window-1, 1), lag: 1}
}

func (f fixedWindow) decide(backend store.Backend, key string, r request) (a answer, err error) {
	var used int64
	// A request of the whole limit fits only a client that has no counter.
	if r.peek || r.ifKnown && r.weight == f.limit {
		used, err = readCounter(backend, key)
		a.Allowed = used <= f.limit-r.weight
	} else {
		used, a.Allowed, err = f.add(backend, key, r)
	}
	switch {
	case err != nil:
		return a, err
	case used <= 0 && r.ifKnown:
		return a, errUnknown
	}
	a.Remaining = int(f.limit - min(max(used, 0), f.limit))
	if !a.Allowed || r.needsReset {
		a.reset, err = f.timeLeft(backend, key)
	}
	if !a.Allowed {
		a.RetryAfter = a.reset
	}
	return a, err
}

func (f fixedWindow) add(backend store.Backend, key string, r request) (used int64, fits bool, _ error) {
	options := store.IncrOptions[int64]{Max: &f.limit, KeepDeadline: true}
	if r.ifKnown {
		aboveNew := r.weight + 1
		options.Min = &aboveNew
	}
	used, added, err := backend.IncrEx(key, r.weight, expiry.AfterMilli(f.ttl), options)
	return used, added > 0, err
}

func readCounter(backend store.Backend, key string) (int64, error) {
	value, err := backend.Get(key)
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	used, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return 0, store.ErrNotInteger
	}
	return used, nil
}

// timeLeft returns how long the window still lasts. A counter that has lost its
// deadline, or was made before the clock stepped back, gets one window from now.
func (f fixedWindow) timeLeft(backend store.Backend, key string) (time.Duration, error) {
	ttl, err := backend.TTL(key)
	left := ttl.RemainingMilli()
	if ttl.NoDeadline() || left > f.ttl {
		left, err = f.ttl, expireWithin(backend, key, f.ttl)
	}
	return duration(max(left+f.lag, 1)), err // it may have ended just now
}
