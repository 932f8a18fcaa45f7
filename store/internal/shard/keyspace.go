package shard

import (
	"fmt"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// swapIn gives the shard another table, and makes no record.
func (s *Shard) swapIn(table page.Table) { s.table, s.dirty = table, true }

// Drop forgets every key, and tells nobody.
func (s *Shard) Drop() { s.swapIn(page.Table{}) }

// Clear deletes every key. The caller's transaction holds all shards.
func (g *Group) Clear(now deadline.Time) {
	tables := make(page.Keyspace, 0, len(g.Shards))
	r := change.Record{Cause: change.Deleted, Scope: change.Keyspace, Old: change.State{Exists: true, Keyspace: &tables}}
	for s := range g.Each(All) {
		s.Purge(now)
		s.notifyExisting()
		s.claims.notice(&r)
		tables = append(tables, s.table)
		s.Drop()
	}
	g.Shards[0].journal.add(g, &r, All)
}

// Stage returns empty shards like g's that only the caller knows, to be filled
// and handed to [Group.Replace] or [Group.Adopt]. What expires or is evicted in them is recorded
// as g wants it now, and withheld until then.
func (g *Group) Stage() *Group {
	staged := &Group{Config: g.Config, Clock: g.Clock, Used: new(atomic.Int64)}
	staged.MakeShards(len(g.Shards))
	wanted := g.Feed.Wanted()
	if g.Log != nil {
		wanted = change.All
	}
	staged.Feed.Observe(wanted&change.Removals, nil)
	for s := range staged.Each(All) {
		s.ownJournal.mode = withheld
	}
	return staged
}

// Adopt gives an empty store the keys of staged, and makes no record: they are
// what its log already says. The caller holds all shards.
func (g *Group) Adopt(staged *Group) {
	for s := range g.Each(All) {
		s.swapIn(staged.Shards[s.index].table)
	}
}

// Replace deletes every key and takes over those of staged. The caller's
// transaction holds all shards, cannot be undone, and changes nothing further.
func (g *Group) Replace(staged *Group, now deadline.Time) {
	g.Clear(now)
	g.Adopt(staged)
	var tables page.Keyspace
	for s := range g.Each(All) {
		s.notifyExisting()
		tables = append(tables, s.table)
	}
	j := g.Shards[0].journal
	j.add(g, &change.Record{Cause: change.Written, Scope: change.Keyspace, New: change.State{Exists: true, Keyspace: &tables}}, All)
	for from := range staged.Each(All) {
		stats := &g.Shards[from.index].Stats
		stats.ExpiredLazily.Add(from.Stats.ExpiredLazily.Load())
		stats.ExpiredKeys.Add(from.Stats.ExpiredKeys.Load())
		stats.Evicted.Add(from.Stats.Evicted.Load())
		stats.EvictedKeys.Add(from.Stats.EvictedKeys.Load())
		for i := range from.ownJournal.records {
			j.add(g, &from.ownJournal.records[i], All)
		}
	}
}

// Check verifies the shard's structure and its sizes, for tests.
func (s *Shard) Check() error {
	if err := s.table.Check(&s.group.Config); err != nil {
		return err
	}
	var recount page.Table
	for index := range s.table.From(0) {
		o, _ := s.table.At(index)
		recount.Account(page.Summary{}, o.Summary())
	}
	totals, stats := recount.Totals(), &s.Stats
	actual := [...]int64{int64(s.table.Len()), totals.Fields, totals.Bytes + int64(s.table.Bytes()), totals.Expiring, int64(s.table.MinDeadline())}
	published := [...]int64{stats.Keys.Load(), stats.Fields.Load(), stats.Bytes.Load(), stats.Expiring.Load(), int64(s.MinDeadline())}
	if actual != published {
		return fmt.Errorf("keys, fields, bytes, expiring and the least deadline are %v, but published as %v", actual, published)
	}
	return nil
}
