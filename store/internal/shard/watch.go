package shard

import (
	"slices"

	"github.com/wilt/wilt/store/internal/events"
)

// Watch notices that a key or a field changes. It is guarded by its shard's
// write lock.
type Watch struct {
	Key, Field string
	IsField    bool
	// Load is set if the watch guards a load. A load loses to a write or to a
	// deletion, even of what is not there, but not to expiry or eviction.
	Load    Load
	Changed bool
}

// Load is the store's record of a load in flight.
type Load interface{ Joinable() bool }

// watchList is the watches on one key.
type watchList struct {
	whole  []*Watch
	fields map[string][]*Watch
}

func (l *watchList) on(w *Watch) []*Watch {
	if w.IsField {
		return l.fields[w.Field]
	}
	return l.whole
}

func (l *watchList) set(w *Watch, watches []*Watch) {
	switch {
	case !w.IsField:
		l.whole = watches
	case len(watches) == 0:
		delete(l.fields, w.Field)
	default:
		l.fields[w.Field] = watches
	}
}

// Watch starts w.
func (s *Shard) Watch(w *Watch) {
	if s.watchers == nil {
		s.watchers = map[string]*watchList{}
	}
	list := s.watchers[w.Key]
	if list == nil {
		list = &watchList{fields: map[string][]*Watch{}}
		s.watchers[w.Key] = list
	}
	list.set(w, append(list.on(w), w))
}

// Unwatch ends w, if it has not ended.
func (s *Shard) Unwatch(w *Watch) {
	list := s.watchers[w.Key]
	if list == nil {
		return
	}
	list.set(w, slices.DeleteFunc(list.on(w), func(other *Watch) bool { return other == w }))
	if len(list.whole) == 0 && len(list.fields) == 0 {
		delete(s.watchers, w.Key)
	}
	if len(s.watchers) == 0 {
		s.watchers = nil
	}
}

// LoadOf returns a joinable load of what w names that has not lost, or nil.
func (s *Shard) LoadOf(w *Watch) Load {
	if list := s.watchers[w.Key]; list != nil {
		for _, other := range list.on(w) {
			if other.Load != nil && !other.Changed && other.Load.Joinable() {
				return other.Load
			}
		}
	}
	return nil
}

// alert tells of a change to a key or, given one, a field.
func (s *Shard) alert(key string, f *Field, cause events.Cause) {
	if s.watchers != nil {
		s.watchers[key].alert(f, true, cause == events.Deleted || cause == events.Replaced)
	}
}

// alertDeadline tells of a new deadline. That is not news to a load: what it
// loads is missing, or has been written and has won already.
func (s *Shard) alertDeadline(key string) {
	if s.watchers != nil {
		s.watchers[key].alert(nil, true, false)
	}
}

// alertLoads tells of a deletion that found nothing.
func (s *Shard) alertLoads(key string, f *Field) {
	if s.watchers != nil {
		s.watchers[key].alert(f, false, true)
	}
}

func (l *watchList) alert(f *Field, plain, loads bool) {
	if l == nil {
		return
	}
	mark := func(watches []*Watch) {
		for _, w := range watches {
			if w.Load == nil && plain || w.Load != nil && loads {
				w.Changed = true
			}
		}
	}
	mark(l.whole)
	if f != nil {
		mark(l.fields[f.Name])
	} else if loads {
		for _, watches := range l.fields {
			mark(watches)
		}
	}
}
