package shard

import (
	"fmt"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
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
	var overdue []*page.Object
	next, previous := uint64(page.End), cursor
	for at := range s.table.From(cursor) {
		o, position := s.table.At(at)
		// A cursor cannot point between two keys of one position.
		if count <= 0 && position != previous {
			next = uint64(position)
			break
		}
		count, previous = count-1, position
		if o.Due() <= now {
			overdue = append(overdue, o)
		} else {
			keys = append(keys, Listed{o.Key(), o.IsHash()})
		}
	}
	for _, o := range overdue {
		var k Key
		k.Join(s, false, now)
		if k.Open(o.Key(), s.env.Hash(o.Key())); k.Exists() {
			keys = append(keys, Listed{o.Key(), o.IsHash()})
		}
	}
	return keys, next
}

// RandomKey returns a key of a purged shard that is not empty.
func (s *Shard) RandomKey() string { return s.table.Random().Key() }

// Clear deletes every key.
func (s *Shard) Clear(now deadline.Time) {
	s.Purge(now)
	k := Key{shard: s, now: now}
	if s.observed(events.Deleted) {
		for at := range s.table.From(0) {
			k.openAt(at)
			k.noteKey(events.Deleted, true)
		}
	}
	for key := range s.watchers {
		s.alertLoads(key, nil)
	}
	s.Drop()
}

// Drop forgets every key, and tells nobody.
func (s *Shard) Drop() {
	s.table, s.objectBytes, s.counts.fields, s.dirty = page.Table{}, 0, 0, true
}

// Replace deletes every key and takes over those of staged, a shard that only
// the caller knows, with the changes that it has not published.
func (s *Shard) Replace(staged *Shard, now deadline.Time) {
	s.Clear(now)
	s.table, s.objectBytes, s.counts.fields = staged.table, staged.objectBytes, staged.counts.fields
	s.counts.expiredLazily += staged.counts.expiredLazily
	s.counts.evicted += staged.counts.evicted
	for _, change := range staged.own.changes {
		s.tell(change)
	}
	for key := range s.watchers {
		if o, _ := s.table.Find(key, s.env.Hash(key).Position()); o != nil {
			s.alert(key, nil, events.Replaced)
		}
	}
}

// Check verifies the shard's structure and its totals, for tests.
func (s *Shard) Check() error {
	if err := s.table.Check(&s.env.Config); err != nil {
		return err
	}
	bytes, fields := int64(s.table.Bytes()), int64(0)
	for at := range s.table.From(0) {
		o, _ := s.table.At(at)
		bytes += int64(o.Bytes())
		fields += int64(o.Len())
	}
	actual := [...]int64{int64(s.table.Len()), fields, bytes, int64(s.table.Due())}
	published := [...]int64{s.Totals.Keys.Load(), s.Totals.Fields.Load(), s.Totals.Bytes.Load(), int64(s.Due())}
	if actual != published {
		return fmt.Errorf("keys, fields, bytes and due are %v, but published as %v", actual, published)
	}
	return nil
}
