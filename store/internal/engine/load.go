package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/flight"
	"github.com/wilt/wilt/store/internal/shard"
)

// loads is a store's flights: a table for each shard, guarded by that shard's
// exclusive lock. A store that never loads makes none.
type loads struct {
	flight.Group
	made   sync.Once
	tables []flight.Table
}

// Loads returns the counts of the store's loads.
func (db *DB) Loads() *flight.Group { return &db.loads.Group }

func (db *DB) flightsOf(key string) *flight.Table {
	db.loads.made.Do(db.makeTables)
	return &db.loads.tables[db.Group.ShardOf(db.Group.Hash(key)).Index()]
}

func (db *DB) makeTables() {
	g := &db.loads.Group
	g.Lifetime, g.Now = db.lifetime, db.root.Now
	g.Budget, g.Tables = flight.DefaultBudget, int64(len(db.Group.Shards))
	if db.Options.MaxBytes > 0 {
		g.Budget = min(g.Budget, max(db.Options.MaxBytes/8, 256<<10))
	}
	db.loads.tables = make([]flight.Table, g.Tables)
	for s := range db.Group.Each(shard.All) {
		db.loads.tables[s.Index()] = flight.Table{Group: g, Site: &loadSite{db, s}}
	}
}

// GetOrLoad is store.Store.GetOrLoad, for a string or a field.
func (db *DB) GetOrLoad(ctx context.Context, entry flight.Entry, load flight.Loader) (string, error) {
	ahead := db.Options.RefreshAhead
	if ahead == 0 { // so the deadline does not matter
		if value, found, ok := db.Group.TryGet(entry.Key, entry.Field, entry.IsField); found {
			return value, nil
		} else if ok {
			return db.load(ctx, entry, load)
		}
	}
	bound := Caller{DB: db, ctx: cmp.Or(ctx, db.root.ctx)}
	item, err := bound.getItem(shard.Entry(entry))
	if errors.Is(err, errs.ErrNotFound) {
		return db.load(ctx, entry, load)
	}
	if ahead > 0 && item.ExpiresWithin(ahead) && db.Reentry() == nil {
		db.flightsOf(entry.Key).Refresh(ctx, entry, item, ahead, load)
	}
	return item.Value, err
}

// delaysKey leads from a load's context to where its write leaves the handlers' delays. A
// loader never waits for a handler, so the caller who started it does.
type delaysKey struct{}

// load returns the value of an entry that the caller has found missing.
func (db *DB) load(ctx context.Context, entry flight.Entry, load flight.Loader) (string, error) {
	if ctx == nil || load == nil {
		return "", fmt.Errorf("%w: nil context or loader", errs.ErrInvalidArgument)
	}
	if err := db.Reentry(); err != nil { // the load would wait for its shards
		return "", err
	}
	var delays atomic.Pointer[change.Delays]
	value, err := db.flightsOf(entry.Key).Miss(context.WithValue(ctx, delaysKey{}, &delays), entry, db.Options.RefreshAhead, load)
	if left := delays.Load(); left != nil {
		left.Wait(ctx)
	}
	return value, err
}

// loadSite is a shard as a [flight.Site].
type loadSite struct {
	db    *DB
	shard *shard.Shard
}

func (site *loadSite) Lock()   { site.shard.LockAlways() }
func (site *loadSite) Unlock() { site.shard.Unlock(nil) }

func (site *loadSite) Claim(entry flight.Entry) flight.Claim {
	return &loadClaim{site, shard.Entry(entry), site.shard.Claim(shard.Entry(entry))}
}

func (site *loadSite) Go(fn func()) error {
	if site.db.Closed() { // under the lock, so Close waits for all that are started
		return errs.ErrClosed
	}
	site.db.callbacks.Go(fn)
	return nil
}

// loadClaim is a shard's claim as a [flight.Claim].
type loadClaim struct {
	*loadSite
	entry shard.Entry
	claim *shard.Claim // Store replaces it, under the lock
}

func (l *loadClaim) Lost() bool { return l.claim.Lost }
func (l *loadClaim) Release()   { l.shard.Unclaim(l.claim) }

func (l *loadClaim) Peek(context.Context) (string, bool, error) {
	k, err := l.db.root.ReadExclusively(l.entry.Key, TypeOf(l.entry))
	if err != nil {
		return "", false, err
	}
	defer k.Release()
	value, _, found := k.peek(&l.entry, new(shard.Field))
	if found {
		l.Release() // or a caller who finds the value expired could join, and be given it
	}
	return strings.Clone(value), found, nil
}

func (l *loadClaim) Store(ctx context.Context, r flight.Result) (_ flight.Outcome, written string, err error) {
	var size Size
	if !r.Absent && r.When != expiry.After(0) { // "do not keep this" is a deletion
		size = SizeOf(l.entry.Key, l.entry.Field, r.Value)
	}
	k, err := l.db.root.Write(l.entry.Key, TypeOf(l.entry), r.When, size)
	if err != nil {
		if log := l.db.Group.Log; errors.Is(err, errs.ErrFull) || errors.Is(err, errs.ErrBacklog) || log != nil && log.Refusal(false) != nil {
			err = nil // the callers still get what was loaded
		}
		return flight.Dropped, "", err
	}
	defer func() {
		k.Commit(&err)
		if left, ok := ctx.Value(delaysKey{}).(*atomic.Pointer[change.Delays]); ok && k.after.Delays != nil {
			delays := k.after.Delays
			left.Store(&delays)
		}
	}()

	// A claim outlasts a new deadline, so a refresh looks for that itself.
	var oldUntil deadline.Time
	if r.Old != nil {
		oldUntil = deadline.FromUnixMilli(r.Old.TTL.Deadline().UnixMilli())
	}
	var f shard.Field
	switch value, until, found := k.peek(&l.entry, &f); {
	case found && (l.Lost() || r.Old == nil || value != r.Old.Value || until != oldUntil):
		return flight.Superseded, strings.Clone(value), nil
	case l.Lost(), !found && r.Old != nil && !k.Passed(oldUntil):
		return flight.Dropped, "", nil
	case r.Absent && !found:
		return flight.Stored, "", nil
	case r.Absent && l.entry.IsField:
		k.DeleteField(&f)
	case r.Absent:
		k.Delete()
	default:
		k.setEntry(&l.entry, &f, r.Value)
	}
	if r.KeepClaim { // which the write has ended
		l.claim = l.shard.Claim(l.entry)
	}
	return flight.Stored, "", nil
}
