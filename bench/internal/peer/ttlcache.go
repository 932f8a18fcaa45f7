package peer

import (
	"context"
	"time"

	"github.com/jellydator/ttlcache/v3"
)

// ttlCache runs its cleaner, and does not extend a TTL on a read, which would
// be work that the others do not do.
type ttlCache[K comparable] struct {
	cache *ttlcache.Cache[K, string]
	name  func(key, field string) K
}

func openTTLCache(c Config) (Peer, error) {
	if c.Flat {
		return newTTLCache(c, func(key, _ string) string { return key }), nil
	}
	return newTTLCache(c, func(key, field string) entryName { return entryName{key, field} }), nil
}

func newTTLCache[K comparable](c Config, name func(key, field string) K) Peer {
	cache := ttlcache.New(ttlcache.WithDisableTouchOnHit[K, string]())
	if c.OnExpire != nil {
		cache.OnEviction(func(_ context.Context, reason ttlcache.EvictionReason, item *ttlcache.Item[K, string]) {
			if reason == ttlcache.EvictionReasonExpired {
				c.OnExpire(item.Value())
			}
		})
	}
	go cache.Start()
	return &ttlCache[K]{cache, name}
}

func (t *ttlCache[K]) Get(key, field string) (string, bool) {
	item := t.cache.Get(t.name(key, field))
	if item == nil {
		return "", false
	}
	return item.Value(), true
}

func (t *ttlCache[K]) Set(key, field, value string, ttl time.Duration) error {
	t.cache.Set(t.name(key, field), value, ttl)
	return nil
}

// Expire reads and writes, since Touch can only renew the TTL an item has.
func (t *ttlCache[K]) Expire(key, field string, ttl time.Duration) bool {
	value, hit := t.Get(key, field)
	if hit {
		t.cache.Set(t.name(key, field), value, ttl)
	}
	return hit
}

func (t *ttlCache[K]) Len() int { return t.cache.Len() }

func (t *ttlCache[K]) Close() { t.cache.Stop() }
