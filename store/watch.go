package store

import (
	"fmt"
	"sync/atomic"

	"github.com/wilt/wilt/store/internal/shard"
)

// Watch notices changes to some keys, so that a caller can read them, work
// without holding a lock, and then write only if [Tx.Changed] says that they
// are as they were.
type Watch struct {
	store   *Store
	keys    []*shard.Watch
	stopped atomic.Bool
}

// Watch starts watching keys, which need not exist. The caller must Stop it.
//
// Redis: WATCH.
func (s *Store) Watch(keys ...string) (*Watch, error) {
	w := &Watch{store: s, keys: make([]*shard.Watch, len(keys))}
	err := s.across(keys, false, func(tx *transaction) error {
		for i, key := range keys {
			c := tx.open(key)
			c.Purge() // what has expired already is no change
			w.keys[i] = c.Shard().Watch(key)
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
		w.store.unwatch(w.keys)
	}
}

func (s *Store) unwatch(watches []*shard.Watch) {
	for i, watch := range watches {
		sh := s.shardOf(watch.Key)
		if !sh.Acquire(shard.Exclusive) { // the caller's own transaction is in the way
			go s.unwatch(watches[i:])
			return
		}
		sh.Unwatch(watch)
		sh.Unlock()
	}
}

// Changed reports whether a watched key or one of its fields has been written,
// deleted, evicted or given a deadline, or has expired, since w began. A write
// counts even if it was rolled back. The transaction must declare w's keys.
func (tx *Tx) Changed(w *Watch) (bool, error) {
	if w == nil || w.store != tx.store {
		return false, fmt.Errorf("%w: not a watch on this store", ErrInvalidArgument)
	}
	if err := tx.usable(false); err != nil {
		return false, err
	}
	changed := w.stopped.Load()
	for _, watch := range w.keys {
		var c call // which owns no lock
		if err := tx.read(&c, watch.Key, TypeNone); err != nil {
			return false, err
		}
		c.Purge()
		changed = changed || watch.Changed
	}
	return changed, nil
}
