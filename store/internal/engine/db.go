package engine

import (
	"context"
	"hash/maphash"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/goroutine"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Options is store.Options, checked and with its defaults filled in.
type Options struct {
	Clock        clock.Clock
	ManualSweep  bool
	MaxBytes     int64
	Eviction     evict.Kind
	EventBuffer  int
	DropEvents   bool
	RefreshAhead time.Duration

	// Only tests vary the number of shards, a power of two, and the hash bits to ignore.
	Shards int
	Blind  uint64
}

// DB is one store.
type DB struct {
	Options Options
	Group   shard.Group
	Hub     *events.Hub

	cap       *evict.Cap // nil without MaxBytes
	root      Caller     // in no transaction, and with no context
	sweeper   *sweeper
	loads     loads
	callbacks goroutine.Group // event handlers and loaders
	lifetime  context.Context // ends at Close
	end       context.CancelFunc
}

// Open returns the caller of a new, empty store.
func Open(options Options) *Caller {
	db := &DB{Options: options, sweeper: new(sweeper)}
	db.root.DB, db.root.ctx = db, context.Background()
	db.lifetime, db.end = context.WithCancel(context.Background())
	g := &db.Group
	g.Config = page.Config{Seed: maphash.MakeSeed(), Blind: options.Blind}
	g.Clock, g.OnEarlierDeadline = timeSource(options.Clock), db.sweeper.wakeFor
	g.MakeShards(options.Shards)
	db.Hub = events.NewHub(&g.Feed, &db.callbacks, options.EventBuffer, options.MaxBytes, options.DropEvents)
	if options.MaxBytes > 0 {
		db.cap = evict.NewCap(g, options.MaxBytes, options.Eviction)
	}
	if !options.ManualSweep {
		db.sweeper.start(db)
	}
	return &db.root
}

// Close is store.Store.Close.
func (db *DB) Close() error {
	if err := db.Reentry(); err != nil {
		return err
	}
	db.Group.Close()
	db.end()
	db.Hub.Close()
	db.sweeper.running.Wait()
	db.callbacks.Wait()
	return nil
}

// Closed reports whether Close has begun.
func (db *DB) Closed() bool { return db.Group.Closed() }

// Reentry returns the error for a caller inside one of the store's transactions, or nil. It
// is slow: ask only before waiting.
func (db *DB) Reentry() error {
	if db.Group.InTransaction() {
		return errs.ErrReentered
	}
	return nil
}

// Observe is [change.Feed.Observe].
func (db *DB) Observe(causes change.Cause, observe change.Observer) (stop func()) {
	return db.Group.Feed.Observe(causes, observe)
}

// SetLog has every later change appended to log. Nobody else may use the store yet, and its
// sweeper must have nothing to do.
func (db *DB) SetLog(log change.Log) { db.Group.Log = log }
