package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Listed is a key that a scan found.
type Listed struct {
	Key    string
	IsHash bool
}

// Scan looks at about count keys from cursor on, and appends the live ones to
// keys. It returns the next cursor, which is [page.End] after the last key.
func (s *Shard) Scan(keys []Listed, cursor uint32, count int, now deadline.Time) ([]Listed, uint64) {
	var mayBeGone []*page.Object // resolving one may change the table, so that waits
	next, previous := uint64(page.End), cursor
	for at := range s.table.From(cursor) {
		o, position := s.table.At(at)
		// A cursor cannot point between two keys of one position.
		if count <= 0 && position != previous {
			next = uint64(position)
			break
		}
		count, previous = count-1, position
		if o.MinDeadline() <= now {
			mayBeGone = append(mayBeGone, o)
		} else {
			keys = append(keys, Listed{o.Name(), o.IsHash()})
		}
	}
	for _, o := range mayBeGone {
		if k := s.group.Open(o.Key(), now); k.Exists() {
			keys = append(keys, Listed{o.Name(), o.IsHash()})
		}
	}
	return keys, next
}
