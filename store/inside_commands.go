package store

import (
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// This file has the parts of inside.Core that only Redis commands need.

func (c core) Cap() (maxBytes int64, policy string) {
	policies := [...]string{EvictNone: "noeviction", EvictLRU: "allkeys-lru", EvictSoonest: "volatile-ttl", EvictCold: "allkeys-lfu"}
	return c.store.options.MaxBytes, policies[c.store.options.Eviction]
}

func (c core) Removed() (expiredKeys, expiredFields, evictedKeys int64) {
	for sh := range c.store.env.Each(shard.All) {
		keys := sh.Totals.ExpiredKeys.Load() // it is published last, and so read first
		expiredKeys += keys
		expiredFields += sh.Totals.ExpiredLazily.Load() + sh.Totals.Swept.Load() - keys
		evictedKeys += sh.Totals.EvictedKeys.Load()
	}
	return expiredKeys, expiredFields, evictedKeys
}

func (c core) Observed() bool { return c.store.env.Feed.Wanted() != 0 }

func (c core) Peek(key string) (string, error) {
	var k call
	defer k.unlock()
	if err := c.read(&k, key, TypeString); err != nil || !k.IsString() {
		return "", err
	}
	return k.Value(), nil
}

func (c core) Bytes(key string) (int, error) {
	var k call
	defer k.unlock()
	if err := c.read(&k, key, TypeNone); err != nil {
		return 0, err
	}
	if k.Object() == nil {
		return 0, ErrNotFound
	}
	return k.Object().Bytes(), nil
}

func (c core) Touch(key string) (exists bool, err error) {
	var k call
	defer k.unlock()
	if err := c.read(&k, key, TypeNone); err != nil {
		return false, err
	}
	if k.IsString() {
		k.Hit(nil)
		return true, nil
	}
	exists = k.Resolve()
	k.CountRead(exists)
	if c.store.env.Policy != nil { // which knows fields, and not hashes
		for next := uint64(0); next < page.End; {
			next = k.Page(uint32(next), func(page.Field) {})
		}
	}
	return exists, nil
}

func (c core) Warm(keys [][]byte) {
	hashes := make([]page.Hash, 0, 32)
	for _, key := range keys {
		hashes = append(hashes, c.store.env.Hash(string(key)))
	}
	c.store.env.Warm(hashes)
}
