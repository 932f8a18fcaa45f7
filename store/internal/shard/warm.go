package shard

import "github.com/wilt/wilt/store/internal/page"

// Warm starts loading what the lookups of several keys will read, so that their
// cache misses overlap. It holds one shard at a time, and passes over a busy one.
func (e *Env) Warm(hashes []page.Hash) {
	for _, hash := range hashes {
		e.ShardOf(hash).FetchHome(hash.Position())
	}
	for _, hash := range hashes {
		s := e.ShardOf(hash)
		if s.mu.shareAtOnce() {
			s.table.FetchObject(hash.Position())
		}
		s.mu.unlockShared() // which also takes back a failed try
	}
}
