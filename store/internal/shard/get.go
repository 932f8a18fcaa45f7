package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// TryGet is the fast path of the commonest calls, which read a string or, given isField, a
// field. It holds the shard shared, looks at that entry alone, and counts the hit or the miss.
// If it would have to wait or to give an error, it is not ok, and the call takes a handle.
func (g *Group) TryGet(name, field string, isField bool) (value string, found, ok bool) {
	hash := g.Hash(name)
	s := g.ShardOf(hash)
	large := s.prefetcher.Large()
	if large {
		s.prefetcher.PrefetchEntry(hash.Position())
	}
	var fieldHash page.Hash
	if isField {
		fieldHash = g.Hash(field)
	}
	if g.checks.Load() != 0 || !s.mu.tryShared() {
		return "", false, false
	}
	var now deadline.Time
	if large {
		now = s.prefetch(hash.Position())
	}
	o, index := s.table.Find(name, hash.Position())
	until, location := deadline.Never, page.Missing(0)
	switch {
	case o == nil:
	case o.IsHash() != isField:
		s.mu.unlockShared()
		return "", false, false
	case isField:
		value, until, location = o.Get(field, fieldHash)
		found, until = location.Found(), min(until, o.Deadline())
	default:
		value, until, found = o.Value(), o.Deadline(), true
	}
	if !found {
		s.Misses.Add(1)
		s.mu.unlockShared()
		return "", false, !g.Closed() // which has dropped every key
	}
	if until != deadline.Never && now == 0 {
		now = g.Clock()
	}
	if until <= now {
		return "", false, s.tryExpire(Entry{name, field, isField}, now)
	}
	if s.Hits.Add(1); g.Policy != nil {
		g.Policy.Read(s.table.Ref(index, location))
	}
	s.mu.unlockShared()
	return value, true, true
}

// tryExpire unlocks a reader's shard, removes the entry that the reader has found expired, and
// counts the miss. What is reported gone must be removed first, or a clock that steps back would
// bring it back.
func (s *Shard) tryExpire(entry Entry, now deadline.Time) (ok bool) {
	version := s.version
	if s.mu.unlockShared(); !s.TryLock() {
		return false
	}
	defer s.Unlock(nil)
	if s.version != version { // a writer came between the two, whose work must not be judged at an older instant
		return false
	}
	var k Key
	if s.group.OpenHashed(&k, entry.Key, s.group.Hash(entry.Key), now); entry.IsField && !k.IsString() {
		k.Find(entry.Field)
	}
	s.Misses.Add(1)
	return true
}

// Found is told of each live entry among many, with its index.
type Found func(i int, value string, until deadline.Time)

// GetStrings reads many keys, whose shards the caller holds in either mode. It returns the
// indexes of the strings that have expired, for the caller to remove.
func (g *Group) GetStrings(names []string, hashes []page.Hash, now deadline.Time, found Found) (expired []int) {
	hits := 0
	for first := 0; first < len(names); first += page.BatchSize {
		batch := hashes[first:min(first+page.BatchSize, len(names))]
		var tables [page.BatchSize]*page.Table
		for i, hash := range batch {
			tables[i] = &g.ShardOf(hash).table
		}
		page.PrefetchStrings(&tables, batch)
		for i, hash := range batch {
			switch o, index := tables[i].Find(names[first+i], hash.Position()); {
			case o == nil || o.IsHash():
			case o.Deadline() <= now:
				expired = append(expired, first+i)
			default:
				if hits++; g.Policy != nil {
					g.Policy.Read(tables[i].Ref(index, page.Missing(0)))
				}
				found(first+i, o.Value(), o.Deadline())
			}
		}
	}
	if len(names) > 0 {
		g.ShardOf(hashes[0]).countReads(hits, len(names))
	}
	return expired
}

// TryGetFields is GetStrings for the fields of the key's hash, if that is large enough to gain
// by prefetching and nothing in it has expired.
func (k *Key) TryGetFields(names []string, found Found) (ok bool) {
	if k.object == nil || !k.object.Large() || k.mayHaveExpired() {
		return false
	}
	hits, g := 0, k.shard.group
	for first := 0; first < len(names); first += page.BatchSize {
		var room [page.BatchSize]page.Hash
		batch := g.HashAll(room[:0], names[first:min(first+page.BatchSize, len(names))])
		k.object.PrefetchFields(batch)
		for i, hash := range batch {
			if value, until, location := k.object.GetPrefetched(names[first+i], hash); location.Found() {
				if hits++; g.Policy != nil {
					g.Policy.Read(k.shard.table.Ref(k.index, location))
				}
				found(first+i, value, until)
			}
		}
	}
	k.shard.countReads(hits, len(names))
	return true
}

// HashAll appends the hash of each name to hashes.
func (g *Group) HashAll(hashes []page.Hash, names []string) []page.Hash {
	for _, name := range names {
		hashes = append(hashes, g.Hash(name))
	}
	return hashes
}

// countReads counts for a whole call, since each count takes the lock's cache line
// from the other readers.
func (s *Shard) countReads(hits, reads int) {
	s.Hits.Add(int64(hits))
	s.Misses.Add(int64(reads - hits))
}

// Prefetch starts loading what the lookups of several keys will read, so that their
// cache misses overlap. It holds one shard at a time, and passes over a busy one.
func (g *Group) Prefetch(keys [][]byte) {
	hashes := make([]page.Hash, 0, 32)
	for _, key := range keys {
		if hash := g.Hash(string(key)); g.ShardOf(hash).prefetcher.Large() {
			g.ShardOf(hash).prefetcher.PrefetchEntry(hash.Position())
			hashes = append(hashes, hash)
		}
	}
	for _, hash := range hashes {
		if s := g.ShardOf(hash); s.mu.takeAtOnce(Shared) {
			s.table.PrefetchObject(hash.Position())
			s.mu.unlockShared()
		}
	}
}
