package peer

import (
	"time"

	"github.com/phuslu/lru"
)

// phuslu has one of its two caches. A branch chooses, which costs less than a function
// that makes the key would.
type phuslu struct {
	keys   *lru.TTLCache[string, string]
	fields *lru.TTLCache[entryName, string]
}

func openPhuslu(c Config) (Peer, error) {
	if c.Workload.Flat() {
		return &phuslu{keys: lru.NewTTLCache[string, string](c.capacity())}, nil
	}
	return &phuslu{fields: lru.NewTTLCache[entryName, string](c.capacity())}, nil
}

func (p *phuslu) Get(key, field string) (uint64, bool) {
	if p.keys != nil {
		return stamp(p.keys.Get(key))
	}
	return stamp(p.fields.Get(entryName{key, field}))
}

func (p *phuslu) Set(key, field, value string, ttl time.Duration) error {
	if p.keys != nil {
		p.keys.Set(key, value, ttl)
	} else {
		p.fields.Set(entryName{key, field}, value, ttl)
	}
	return nil
}

// Expire reads and writes, since only a write sets a TTL.
func (p *phuslu) Expire(key, field string, ttl time.Duration) (hit bool) {
	var value string
	if p.keys != nil {
		value, hit = p.keys.Get(key)
	} else {
		value, hit = p.fields.Get(entryName{key, field})
	}
	return hit && p.Set(key, field, value, ttl) == nil
}

func (p *phuslu) Len() int {
	if p.keys != nil {
		return p.keys.Len()
	}
	return p.fields.Len()
}

func (p *phuslu) Close() {}
