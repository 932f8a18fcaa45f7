package store

import (
	"fmt"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/shard"
)

// Watch notices changes to some keys, so that a caller can read them, work
// without holding a lock, and then write only if [Tx.Changed] says that they
// are as they were.
type Watch struct {
	db      *engine.DB
	keys    []*shard.Watch
	stopped atomic.Bool
}

// Watch starts watching keys, which need not exist. The caller must Stop it.
//
// Redis: WATCH.
func (s *Store) Watch(keys ...string) (*Watch, error) {
	w := &Watch{db: s.caller.DB, keys: make([]*shard.Watch, len(keys))}
	err := s.caller.Atomically(engine.Scope{Keys: keys, ReadOnly: true}, func(tx *engine.Transaction) error {
		for i, key := range keys {
			k := tx.Open(key)
			k.Purge() // what has expired already is no change
			w.keys[i] = k.Shard().Watch(key)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Stop ends the watch, which from then on counts as changed. It can be called
// again.
//
// Redis: UNWATCH.
func (w *Watch) Stop() {
	if !w.stopped.Swap(true) {
		w.db.Unwatch(w.keys)
	}
}

// Changed reports whether a watched key or one of its fields has been written,
// deleted, evicted or given a deadline, or has expired, since w began. A write
// counts even if it was rolled back. The transaction must declare w's keys.
func (tx *Tx) Changed(w *Watch) (changed bool, err error) {
	if w == nil || w.db != tx.caller.DB {
		return false, fmt.Errorf("%w: not a watch on this store", ErrInvalidArgument)
	}
	keys := make([]string, len(w.keys))
	for i, watch := range w.keys {
		keys[i] = watch.Key
	}
	err = tx.caller.Atomically(engine.Scope{Keys: keys, ReadOnly: true}, func(tx *engine.Transaction) error {
		changed = w.stopped.Load()
		for _, watch := range w.keys {
			k := tx.Open(watch.Key)
			k.Purge()
			changed = changed || watch.Changed
		}
		return nil
	})
	return changed, err
}
