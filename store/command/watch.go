package command

import (
	"maps"
	"slices"
	"strings"

	"github.com/wilt/wilt/store"
)

// watchList is the keys that a session watches.
type watchList struct {
	watches    map[string]*store.Watch
	bytes      int64
	overflowed bool // a key could not be watched, so EXEC must not go ahead
}

func (s *Session[C]) watch(args []string) Reply {
	if s.multi != nil {
		return Errorf("ERR WATCH inside MULTI is not allowed")
	}
	for _, key := range args[1:] {
		if err := s.watched.add(s.table.store, key); err != nil {
			s.watched.overflowed = true
			return failure("WATCH", err)
		}
	}
	return OK()
}

func (s *Session[C]) unwatch([]string) Reply {
	s.watched.clear()
	return OK()
}

func (l *watchList) add(s *store.Store, key string) error {
	if l.watches[key] != nil {
		return nil
	}
	bytes := l.bytes + footprint([]string{key})
	if len(l.watches) == maxQueued || bytes > maxQueuedBytes {
		return refusalf("ERR too many watched keys: the limits are %d keys and %d bytes", maxQueued, maxQueuedBytes)
	}
	key = strings.Clone(key) // it may be a small part of a large request
	w, err := s.Watch(key)
	if err != nil {
		return err
	}
	if l.watches == nil {
		l.watches = map[string]*store.Watch{}
	}
	l.watches[key], l.bytes = w, bytes
	return nil
}

func (l *watchList) keys() []string { return slices.Collect(maps.Keys(l.watches)) }

func (l *watchList) changed(tx *store.Tx) (bool, error) {
	for _, w := range l.watches {
		if changed, err := tx.Changed(w); changed || err != nil {
			return changed, err
		}
	}
	return false, nil
}

func (l *watchList) clear() {
	for _, w := range l.watches {
		w.Stop()
	}
	*l = watchList{}
}
