package shard

import (
	"strings"
)

// Watch notices the next change to a key. All who began to watch the key since
// its last change share one, so a change costs the same however many they are.
// It is guarded by its shard's exclusive lock.
type Watch struct {
	Key     string
	Changed bool
	holders int
}

// watches is those that have not changed, by key. It is nil if there are none.
type watches map[string]*Watch

// Watch starts watching a key. Unwatch must follow, once.
func (s *Shard) Watch(key string) *Watch {
	w := s.watches[key]
	if w == nil {
		if s.watches == nil {
			s.watches = watches{}
		}
		w = &Watch{Key: strings.Clone(key)}
		s.watches[w.Key] = w
	}
	w.holders++
	return w
}

// Unwatch gives up one hold on w.
func (s *Shard) Unwatch(w *Watch) {
	if w.holders--; w.holders == 0 && !w.Changed {
		s.watches.drop(w.Key)
	}
}

func (ws *watches) drop(key string) {
	if delete(*ws, key); len(*ws) == 0 {
		*ws = nil
	}
}

func (ws *watches) notify(key string) {
	if w := (*ws)[key]; w != nil {
		w.Changed = true
		ws.drop(key)
	}
}

// notifyExisting notifies the watch of each key that the table holds.
func (s *Shard) notifyExisting() {
	for key := range s.watches {
		if o, _ := s.table.Find(key, s.group.Hash(key).Position()); o != nil {
			s.watches.notify(key)
		}
	}
}
