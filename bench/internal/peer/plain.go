package peer

import (
	"hash/maphash"
	"sync"
	"time"

	"github.com/google/btree"
)

// plain is the obvious design: a sharded map of maps, with one btree item per
// field. Only Reclaim removes anything, and it tells no one.
type plain struct {
	flat   bool
	now    func() time.Time
	seed   maphash.Seed
	shards [64]plainShard
}

type plainShard struct {
	sync.RWMutex
	hashes map[string]map[string]plainEntry
	index  *btree.BTreeG[plainItem]
	_      [64]byte // keeps the locks on separate cache lines
}

type plainEntry struct {
	value    string
	deadline int64
}

type plainItem struct {
	deadline int64
	entryName
}

func (a plainItem) less(b plainItem) bool {
	if a.deadline != b.deadline {
		return a.deadline < b.deadline
	}
	if a.key != b.key {
		return a.key < b.key
	}
	return a.field < b.field
}

func openPlain(c Config) (Peer, error) {
	p := &plain{flat: c.Flat, now: time.Now, seed: maphash.MakeSeed()}
	if c.Clock != nil {
		p.now = c.Clock.Now
	}
	for i := range p.shards {
		p.shards[i].hashes = map[string]map[string]plainEntry{}
		p.shards[i].index = btree.NewG(32, plainItem.less)
	}
	return p, nil
}

// locate keeps a shard's string keys in one map, rather than in a map each.
func (p *plain) locate(key, field string) (*plainShard, entryName) {
	shard := &p.shards[maphash.String(p.seed, key)%uint64(len(p.shards))]
	if p.flat {
		return shard, entryName{"", key}
	}
	return shard, entryName{key, field}
}

func (p *plain) Get(key, field string) (string, bool) {
	s, name := p.locate(key, field)
	s.RLock()
	defer s.RUnlock()
	entry, ok := s.hashes[name.key][name.field]
	return entry.value, ok && p.now().UnixMilli() < entry.deadline
}

func (p *plain) Set(key, field, value string, ttl time.Duration) error {
	s, name := p.locate(key, field)
	s.Lock()
	defer s.Unlock()
	hash := s.hashes[name.key]
	if hash == nil {
		hash = map[string]plainEntry{}
		s.hashes[name.key] = hash
	}
	if old, ok := hash[name.field]; ok {
		s.index.Delete(plainItem{old.deadline, name})
	}
	s.put(hash, name, plainEntry{value, p.now().Add(ttl).UnixMilli()})
	return nil
}

func (p *plain) Expire(key, field string, ttl time.Duration) bool {
	s, name := p.locate(key, field)
	s.Lock()
	defer s.Unlock()
	now := p.now()
	hash := s.hashes[name.key]
	old, ok := hash[name.field]
	if !ok || now.UnixMilli() >= old.deadline {
		return false
	}
	s.index.Delete(plainItem{old.deadline, name})
	s.put(hash, name, plainEntry{old.value, now.Add(ttl).UnixMilli()})
	return true
}

func (s *plainShard) put(hash map[string]plainEntry, name entryName, entry plainEntry) {
	hash[name.field] = entry
	s.index.ReplaceOrInsert(plainItem{entry.deadline, name})
}

func (p *plain) Reclaim() {
	now := p.now().UnixMilli()
	for i := range p.shards {
		s := &p.shards[i]
		s.Lock()
		for item, ok := s.index.Min(); ok && item.deadline <= now; item, ok = s.index.Min() {
			s.index.DeleteMin()
			hash := s.hashes[item.key]
			delete(hash, item.field)
			if len(hash) == 0 {
				delete(s.hashes, item.key)
			}
		}
		s.Unlock()
	}
}

func (p *plain) Len() (n int) {
	for i := range p.shards {
		s := &p.shards[i]
		s.RLock()
		n += s.index.Len()
		s.RUnlock()
	}
	return n
}

func (p *plain) Close() {}
