package peer

import (
	"errors"
	"time"

	"github.com/Yiling-J/theine-go"
)

// theineCache has one of its two caches, as [phuslu] does.
type theineCache struct {
	keys   *theine.Cache[string, string]
	fields *theine.Cache[entryName, string]
	either interface {
		Wait()
		Len() int
		Close()
	}
}

func openTheine(c Config) (Peer, error) {
	if c.Workload.Flat() {
		keys, err := theine.NewBuilder[string, string](int64(c.capacity())).Build()
		return &theineCache{keys: keys, either: keys}, err
	}
	fields, err := theine.NewBuilder[entryName, string](int64(c.capacity())).Build()
	return &theineCache{fields: fields, either: fields}, err
}

func (t *theineCache) get(key, field string) (string, bool) {
	if t.keys != nil {
		return t.keys.Get(key)
	}
	return t.fields.Get(entryName{key, field})
}

func (t *theineCache) Get(key, field string) (uint64, bool) { return stamp(t.get(key, field)) }

func (t *theineCache) Set(key, field, value string, ttl time.Duration) error {
	var taken bool
	if t.keys != nil {
		taken = t.keys.SetWithTTL(key, value, 1, ttl)
	} else {
		taken = t.fields.SetWithTTL(entryName{key, field}, value, 1, ttl)
	}
	if !taken {
		return errors.New("theine refused a write")
	}
	return nil
}

// Expire reads and writes, since only a write sets a TTL.
func (t *theineCache) Expire(key, field string, ttl time.Duration) bool {
	value, hit := t.get(key, field)
	return hit && t.Set(key, field, value, ttl) == nil
}

func (t *theineCache) Len() int {
	t.either.Wait()
	return t.either.Len()
}

func (t *theineCache) Close() { t.either.Close() }
