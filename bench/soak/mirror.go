package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
)

const everyCause = store.Expired | store.Evicted | store.Deleted | store.Replaced | store.Written | store.Rescheduled

// entry is a string, a field or, with no text, a hash.
type entry struct {
	text     string
	deadline time.Time
}

// contents holds entries by key and field. The field "" is the key itself.
type contents map[string]map[string]entry

// mirror is a copy of a store, made from its events alone.
type mirror struct {
	events atomic.Int64

	mu      sync.Mutex
	held    contents
	failure error
}

// tell is the store's subscriber. Each event must follow from those before it.
func (m *mirror) tell(e store.Event) {
	m.events.Add(1)
	m.mu.Lock()
	defer m.mu.Unlock()
	old, held := m.held[e.Key][e.Field]
	if held == (e.Cause == store.Written) || held && old.text != e.Value {
		m.failure = cmp.Or(m.failure, fmt.Errorf("the mirror holds %.40q for %s %s, but was told %s of %.40q",
			old.text, e.Key, e.Field, e.Cause, e.Value))
	}
	switch {
	case e.Cause == store.Written || e.Cause == store.Rescheduled:
		if m.held[e.Key] == nil {
			m.held[e.Key] = map[string]entry{"": {}}
		}
		m.held[e.Key][e.Field] = entry{e.Value, e.Deadline}
	case e.IsField && !e.KeyGone:
		delete(m.held[e.Key], e.Field)
	default:
		delete(m.held, e.Key)
	}
}

// err returns the first failure.
func (m *mirror) err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.failure
}

// compare needs a store that nothing writes to, and whose events have been handled.
// Entries still expire meanwhile, so it leaves out those that are due by its end.
func (m *mirror) compare(s *store.Store) error {
	stored, err := readAll(s)
	if err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	stored.dropDue(now)
	mirrored := contents{}
	for key, entries := range m.held {
		mirrored[key] = maps.Clone(entries)
	}
	mirrored.dropDue(now)
	for _, side := range []contents{stored, mirrored} {
		for key, entries := range side {
			for field := range entries {
				if a, b := stored[key][field], mirrored[key][field]; a.text != b.text || !a.deadline.Equal(b.deadline) {
					return fmt.Errorf("%s %s is %.40q until %v in the store, but %.40q until %v in the mirror",
						key, field, a.text, a.deadline, b.text, b.deadline)
				}
			}
		}
	}
	return m.failure
}

// audit finds what compare leaves out, once every deadline has passed and been swept.
func (m *mirror) audit(stats store.Stats) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if int64(len(m.held)) != stats.Keys {
		return fmt.Errorf("the mirror holds %d keys, and the store %d", len(m.held), stats.Keys)
	}
	return m.failure
}

func (c contents) dropDue(now time.Time) {
	due := func(_ string, e entry) bool { return !e.deadline.IsZero() && !e.deadline.After(now) }
	for key, entries := range c {
		self := entries[""]
		maps.DeleteFunc(entries, due)
		if emptyHash := self.text == "" && len(entries) == 1; emptyHash || due("", self) {
			delete(c, key)
		}
	}
}

func readAll(s *store.Store) (contents, error) {
	all := contents{}
	for key, err := range s.Scan("*") {
		if err != nil {
			return nil, err
		}
		text, ttl, err := s.GetWithTTL(key)
		var fields map[string]store.Item
		if errors.Is(err, store.ErrWrongType) {
			if fields, err = s.HGetAllWithTTL(key); err == nil {
				ttl, err = s.TTL(key)
			}
		}
		if unlessMissing(err) != nil {
			return nil, err
		}
		if ttl.Exists() {
			all[key] = map[string]entry{"": {text, ttl.Deadline()}}
			for field, item := range fields {
				all[key][field] = entry{item.Value, item.TTL.Deadline()}
			}
		}
	}
	return all, nil
}
