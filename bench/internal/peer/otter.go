package peer

import (
	"time"

	"github.com/maypok86/otter/v2"

	"github.com/wilt/wilt/bench/internal/workload"
)

// otterCache is otter at its cheapest: no size bound, no statistics, and a
// calculator that takes the TTL from the value, so that a write is one call.
type otterCache[K comparable] struct{ cache *otter.Cache[K, string] }

func openOtter(c Config) (Peer, error) {
	if c.Workload.Flat() {
		o, err := newOtterCache[string](c)
		return &otterKeys{o}, err
	}
	o, err := newOtterCache[entryName](c)
	return &otterFields{o}, err
}

func newOtterCache[K comparable](c Config) (otterCache[K], error) {
	opts := &otter.Options[K, string]{
		MaximumSize: c.MaxEntries,
		ExpiryCalculator: otter.ExpiryWritingFunc(func(e otter.Entry[K, string]) time.Duration {
			return workload.TTLOf(e.Value)
		}),
	}
	if c.Clock != nil {
		opts.Clock = c.Clock
	}
	if c.OnExpire != nil {
		// The earlier of otter's two notifications, and it starts no goroutine.
		opts.OnAtomicDeletion = func(e otter.DeletionEvent[K, string]) {
			if e.Cause == otter.CauseExpiration {
				c.OnExpire(e.Value)
			}
		}
	}
	cache, err := otter.New(opts)
	return otterCache[K]{cache}, err
}

func (o *otterCache[K]) Len() int {
	o.cache.CleanUp()
	return o.cache.EstimatedSize()
}

func (o *otterCache[K]) Reclaim() { o.cache.CleanUp() }

func (o *otterCache[K]) Close() { o.cache.StopAllGoroutines() }

type otterFields struct{ otterCache[entryName] }

func (o *otterFields) Get(key, field string) (uint64, bool) {
	return stamp(o.cache.GetIfPresent(entryName{key, field}))
}

func (o *otterFields) Set(key, field, value string, _ time.Duration) error {
	o.cache.Set(entryName{key, field}, value)
	return nil
}

// Expire assumes a hit: otter does not say, and asking would cost it a lookup.
func (o *otterFields) Expire(key, field string, ttl time.Duration) bool {
	o.cache.SetExpiresAfter(entryName{key, field}, ttl)
	return true
}

type otterKeys struct{ otterCache[string] }

func (o *otterKeys) Get(key, _ string) (uint64, bool) { return stamp(o.cache.GetIfPresent(key)) }

func (o *otterKeys) Set(key, _, value string, _ time.Duration) error {
	o.cache.Set(key, value)
	return nil
}

func (o *otterKeys) Expire(key, _ string, ttl time.Duration) bool {
	o.cache.SetExpiresAfter(key, ttl)
	return true
}
