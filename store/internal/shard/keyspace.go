package shard

import (
	"fmt"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

func (s *Shard) sizes() sizes { return sizes{s.objectBytes, s.counts.fields, s.counts.expiring} }

// swapIn gives the shard another table, and makes no record.
func (s *Shard) swapIn(table page.Table, of sizes) {
	s.table, s.dirty = table, true
	s.objectBytes, s.counts.fields, s.counts.expiring = of.bytes, of.fields, of.expiring
}

// Drop forgets every key, and tells nobody.
func (s *Shard) Drop() { s.swapIn(page.Table{}, sizes{}) }

// Clear deletes every key. The caller's transaction holds all shards.
func (e *Env) Clear(now deadline.Time) {
	var tables page.Keyspace
	r := change.Record{Cause: change.Deleted, Scope: change.Keyspace, Old: change.State{Exists: true, Keyspace: &tables}}
	var u undo
	for s := range e.Each(All) {
		s.Purge(now)
		s.tripExisting()
		s.loads.notice(&r)
		tables, u.sizes = append(tables, s.table), append(u.sizes, s.sizes())
		s.Drop()
	}
	j := e.Shards[0].journal
	j.add(e, &r)
	j.supplement(u)
}

// Stage returns empty shards like e's that only the caller knows, to be filled
// and handed to [Env.Replace]. What expires or is evicted in them is recorded as e
// wants it now, and withheld until then.
func (e *Env) Stage() *Env {
	staged := &Env{Config: e.Config, Clock: e.Clock, Used: new(atomic.Int64)}
	staged.MakeShards(len(e.Shards))
	staged.Feed.Observe(e.Feed.Wanted()&removals, nil)
	for s := range staged.Each(All) {
		s.own.withheld = true
	}
	return staged
}

// Replace deletes every key and takes over those of staged. The caller's
// transaction holds all shards, cannot be undone, and changes nothing further.
func (e *Env) Replace(staged *Env, now deadline.Time) {
	e.Clear(now)
	var tables page.Keyspace
	r := change.Record{Cause: change.Written, Scope: change.Keyspace, New: change.State{Exists: true, Keyspace: &tables}}
	for s := range e.Each(All) {
		from := &staged.Shards[s.index]
		s.swapIn(from.table, from.sizes())
		s.counts.expiredLazily += from.counts.expiredLazily
		s.counts.evicted += from.counts.evicted
		s.counts.expiredKeys += from.counts.expiredKeys
		s.counts.evictedKeys += from.counts.evictedKeys
		s.tripExisting()
		tables = append(tables, s.table)
	}
	j := e.Shards[0].journal
	j.add(e, &r)
	for s := range staged.Each(All) {
		for i := range s.own.records {
			j.add(e, &s.own.records[i])
		}
	}
}

// Check verifies the shard's structure and its totals, for tests.
func (s *Shard) Check() error {
	if err := s.table.Check(&s.env.Config); err != nil {
		return err
	}
	bytes, fields, expiring := int64(s.table.Bytes()), int64(0), int64(0)
	for at := range s.table.From(0) {
		o, _ := s.table.At(at)
		bytes += int64(o.Bytes())
		fields += int64(o.Len())
		if o.Deadline() != deadline.Never {
			expiring++
		}
	}
	t := &s.Totals
	actual := [...]int64{int64(s.table.Len()), fields, bytes, expiring, int64(s.table.Due())}
	published := [...]int64{t.Keys.Load(), t.Fields.Load(), t.Bytes.Load(), t.Expiring.Load(), int64(s.Due())}
	if actual != published {
		return fmt.Errorf("keys, fields, bytes, expiring and due are %v, but published as %v", actual, published)
	}
	return nil
}
