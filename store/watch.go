package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/wilt/wilt/store/internal/shard"
)

// Watch notices changes to some keys, so that a caller can read them, work
// without holding a lock, and then write only if [Tx.Changed] says that they
// are as they were.
type Watch struct {
	store *Store
	keys  []shard.Watch
}

// Watch starts watching keys, which need not exist. The caller must Stop it.
//
// Redis: WATCH.
func (s *Store) Watch(keys ...string) (*Watch, error) {
	keys = slices.Compact(sorted(keys))
	w := &Watch{s, make([]shard.Watch, len(keys))}
	err := s.across(keys, false, func(tx *Tx) error {
		for i, key := range keys {
			c := tx.open(key)
			c.Purge() // what has expired already is no change
			w.keys[i].Key = strings.Clone(key)
			s.shardOf(key).Watch(&w.keys[i])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

// Stop ends the watch, which from then on counts as changed. It can be called
// again, but not inside a transaction.
//
// Redis: UNWATCH.
func (w *Watch) Stop() {
	for i := range w.keys {
		watch := &w.keys[i]
		sh := w.store.shardOf(watch.Key)
		sh.Lock()
		sh.Unwatch(watch)
		watch.Changed = true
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
	changed := false
	for i := range w.keys {
		if err := tx.allow(w.keys[i].Key, false); err != nil {
			return false, err
		}
		c := tx.open(w.keys[i].Key)
		c.Purge()
		changed = changed || w.keys[i].Changed
	}
	return changed, nil
}
