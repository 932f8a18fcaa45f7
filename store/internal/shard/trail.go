package shard

import "github.com/wilt/wilt/store/internal/page"

// trail is where a transaction last saw a key and a field, so that a read and the write
// that follows it search only once. It is a guess, checked by name before use, so no
// change has to keep it true, and one transaction's does no harm to the next.
type trail struct {
	position, at uint32 // of the key, and its index in the table
	field        page.Spot
}

// trail returns that of the transaction that holds the lock, or nil. The caller holds
// the lock in either mode.
func (s *Shard) trail() *trail {
	if s.journal == &s.own {
		return nil
	}
	return &s.journal.trail
}

// Scout starts loading a key's object, and lays the trail to it. The caller's
// transaction holds the shard.
func (s *Shard) Scout(key page.Hash) {
	t := &s.journal.trail
	t.position, t.at = key.Position(), uint32(s.table.FetchObject(key.Position()))
}

func (t *trail) leadsTo(key page.Hash) bool { return t != nil && t.position == key.Position() }
