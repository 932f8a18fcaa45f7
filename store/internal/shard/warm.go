package shard

import "github.com/wilt/wilt/store/internal/page"

// Warm starts loading what the lookups of several keys will read, so that their
// cache misses overlap. It holds one shard at a time, and passes over a busy one.
func (e *Env) Warm(hashes []page.Hash) {
	for _, warm := range [...]func(*page.Table, uint32){(*page.Table).FetchHome, (*page.Table).FetchObject} {
		for _, hash := range hashes {
			s := e.ShardOf(hash)
			if s.mu.shareAtOnce() {
				warm(&s.table, hash.Position())
			}
			s.mu.unlockShared() // which also takes back a failed try
		}
	}
}
