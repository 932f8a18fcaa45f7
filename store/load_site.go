package store

import (
	"context"
	"errors"
	"sync"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/flight"
	"github.com/wilt/wilt/store/internal/shard"
)

// loads is a store's flights: a table for each shard, guarded by that shard's
// exclusive lock. A store that never loads makes none.
type loads struct {
	flight.Group
	made   sync.Once
	tables map[*shard.Shard]*flight.Table
}

func (s *Store) flightsOf(key string) *flight.Table {
	s.loads.made.Do(s.makeTables)
	return s.loads.tables[s.shardOf(key)]
}

func (s *Store) makeTables() {
	g := &s.loads.Group
	g.Lifetime, g.ErrClosed, g.ErrPanicked, g.Now = s.lifetime, ErrClosed, ErrLoadPanicked, s.Now
	g.Budget, g.Tables = flight.DefaultBudget, int64(len(s.env.Shards))
	if s.options.MaxBytes > 0 {
		g.Budget = min(g.Budget, max(s.options.MaxBytes/8, 256<<10))
	}
	s.loads.tables = map[*shard.Shard]*flight.Table{}
	for sh := range s.env.Each(shard.All) {
		s.loads.tables[sh] = &flight.Table{Group: g, Site: &loadSite{s, sh}}
	}
}

// loadSite is a shard as a [flight.Site].
type loadSite struct {
	store *Store
	shard *shard.Shard
}

func (site *loadSite) Lock()   { site.shard.Lock() }
func (site *loadSite) Unlock() { site.shard.Unlock() }

func (site *loadSite) Claim(entry flight.Entry) flight.Claim {
	return &loadClaim{site, shard.Entry(entry), site.shard.Claim(shard.Entry(entry))}
}

func (site *loadSite) Go(fn func()) error {
	if site.store.closed.Load() { // under the lock, so Close waits for all that are started
		return ErrClosed
	}
	site.store.callbacks.Go(fn)
	return nil
}

// loadClaim is a shard's claim as a [flight.Claim].
type loadClaim struct {
	*loadSite
	entry shard.Entry
	claim *shard.Claim // Land replaces it, under the lock
}

func (l *loadClaim) Lost() bool { return l.claim.Lost }
func (l *loadClaim) Release()   { l.shard.Unclaim(l.claim) }

func (l *loadClaim) wantedType() Type {
	if l.entry.IsField {
		return TypeHash
	}
	return TypeString
}

// find returns what the entry holds, and counts no hit or miss.
func (l *loadClaim) find(c *call, f *shard.Field) (value string, until deadline.Time, found bool) {
	switch {
	case l.entry.IsField:
		c.Find(f, l.entry.Field)
		return c.ValueOf(f), f.Deadline, f.Found()
	case c.IsString():
		return c.Value(), c.Deadline(), true
	default:
		return "", 0, false
	}
}

func (l *loadClaim) Peek(context.Context) (value string, found bool, err error) {
	var c call
	defer c.unlock()
	if err := l.store.readExclusively(&c, l.entry.Key, l.wantedType()); err != nil {
		return "", false, err
	}
	if value, _, found = l.find(&c, new(shard.Field)); found {
		l.Release() // or a caller who finds the value expired could join, and be given it
	}
	return value, found, nil
}

func (l *loadClaim) Land(_ context.Context, r flight.Result) (_ flight.Outcome, written string, err error) {
	var size payload
	if !r.Absent && r.When != expiry.After(0) { // "do not keep this" is a deletion
		size = sizeOf(l.entry.Key, l.entry.Field, r.Value)
	}
	var c call
	defer l.store.commit(&c, &err)
	if err := l.store.write(&c, l.entry.Key, l.wantedType(), r.When, size); err != nil {
		if errors.Is(err, ErrFull) || l.store.logRefusal() != nil { // the callers still get what was loaded
			err = nil
		}
		return flight.Dropped, "", err
	}

	// A claim outlasts a new deadline, so a refresh looks for that itself.
	var oldUntil deadline.Time
	if r.Old != nil {
		oldUntil = deadline.FromUnixMilli(r.Old.TTL.Deadline().UnixMilli())
	}
	var f shard.Field
	switch value, until, found := l.find(&c, &f); {
	case found && (l.Lost() || r.Old == nil || value != r.Old.Value || until != oldUntil):
		return flight.Beaten, value, nil
	case l.Lost(), !found && r.Old != nil && !c.Passed(oldUntil):
		return flight.Dropped, "", nil
	case r.Absent && !found:
		return flight.Landed, "", nil
	case r.Absent && l.entry.IsField:
		c.DeleteField(&f)
	case r.Absent:
		c.Delete()
	case l.entry.IsField:
		c.putField(&f, r.Value)
	default:
		c.put(r.Value)
	}
	if r.KeepClaim { // which the write has ended
		l.claim = l.shard.Claim(l.entry)
	}
	return flight.Landed, "", nil
}
