package peer

import (
	"time"

	"github.com/coocood/freecache"

	"github.com/wilt/wilt/bench/internal/workload"
)

// freeCache has keys of bytes, so key and field are joined, on the stack. Being of fixed
// width, they need no separator.
type freeCache struct{ cache *freecache.Cache }

type joined [20]byte

func (j *joined) of(key, field string) []byte { return append(append(j[:0], key...), field...) }

func openFreecache(c Config) (Peer, error) {
	// An entry may take a 1,024th of the cache at most. Room that is never written costs no time.
	entry := freecache.ENTRY_HDR_SIZE + len(joined{}) + c.Workload.ValueSize
	return &freeCache{freecache.NewCache(entry * (2*c.Workload.Entries + 8192))}, nil
}

func (f *freeCache) Get(key, field string) (uint64, bool) {
	value, err := f.cache.Get(new(joined).of(key, field))
	if err != nil {
		return 0, false
	}
	return workload.StampOf(value), true
}

func (f *freeCache) Set(key, field, value string, ttl time.Duration) error {
	return f.cache.Set(new(joined).of(key, field), []byte(value), int(ttl/time.Second))
}

func (f *freeCache) Expire(key, field string, ttl time.Duration) bool {
	return f.cache.Touch(new(joined).of(key, field), int(ttl/time.Second)) == nil
}

func (f *freeCache) Len() int { return int(f.cache.EntryCount()) }

func (f *freeCache) Close() {}
