package durable

import (
	"fmt"
	"maps"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// model is what a store should hold, by key. It shares no code with the store.
// Deadlines are Unix milliseconds, and zero for none.
type model map[string]modelKey

type modelKey struct {
	modelEntry
	Fields map[string]modelEntry // nil for a string
}

type modelEntry struct {
	Value    string
	Deadline int64
}

func (e modelEntry) due(now int64) bool { return e.Deadline != 0 && e.Deadline <= now }

func (k modelKey) clone() modelKey { return modelKey{k.modelEntry, maps.Clone(k.Fields)} }

func (m model) clone() model {
	clone := model{}
	for name, k := range m {
		clone[name] = k.clone()
	}
	return clone
}

func (m model) equal(other model) bool {
	return maps.EqualFunc(m, other, func(a, b modelKey) bool {
		return a.modelEntry == b.modelEntry && maps.Equal(a.Fields, b.Fields)
	})
}

func (m model) putField(key, field string, e modelEntry) {
	if m[key].Fields == nil {
		m[key] = modelKey{Fields: map[string]modelEntry{}}
	}
	m[key].Fields[field] = e
}

func (m model) deleteField(key, field string) {
	if delete(m[key].Fields, field); len(m[key].Fields) == 0 {
		delete(m, key)
	}
}

// toldKey is the hash in which noteExpiry writes down each event, so that a lost
// event and a lost write of the handler both show as a wrong state.
const toldKey = "told"

func noteExpiry(s *store.Store, e store.Event) { _, _ = s.HSet(toldKey, describe(e), "", never) }

func describe(e store.Event) string {
	switch milli := e.Deadline.UnixMilli(); {
	case e.IsField:
		return fmt.Sprintf("%s.%s=%s@%d", e.Key, e.Field, e.Value, milli)
	case e.Type() == store.TypeHash:
		return fmt.Sprintf("%s=%v@%d", e.Key, maps.Collect(e.Fields()), milli)
	default:
		return fmt.Sprintf("%s=%s@%d", e.Key, e.Value, milli)
	}
}

// expired returns m once all that is due has gone, and has been noted.
func (m model) expired(now int64) model {
	after := m.clone()
	note := func(format string, args ...any) { after.putField(toldKey, fmt.Sprintf(format, args...), modelEntry{}) }
	for name, k := range m {
		left := map[string]string{}
		for field, e := range k.Fields {
			if e.due(now) && (k.Deadline == 0 || e.Deadline <= k.Deadline) {
				note("%s.%s=%s@%d", name, field, e.Value, e.Deadline)
				after.deleteField(name, field)
			} else {
				left[field] = e.Value
			}
		}
		switch {
		case !k.due(now):
			continue
		case k.Fields == nil:
			note("%s=%s@%d", name, k.Value, k.Deadline)
		case len(left) > 0:
			note("%s=%v@%d", name, left, k.Deadline)
		}
		delete(after, name)
	}
	return after
}

// contents reads a store as its users do.
func contents(s store.Commands) model {
	milli := func(ttl expiry.TTL) int64 {
		if !ttl.HasDeadline() {
			return 0
		}
		return ttl.Deadline().UnixMilli()
	}
	m := model{}
	for _, name := range must(s.Keys("*")) {
		k := modelKey{modelEntry: modelEntry{Deadline: milli(must(s.TTL(name)))}}
		if must(s.Type(name)) == store.TypeString {
			k.Value = must(s.Get(name))
		} else {
			k.Fields = map[string]modelEntry{}
			for field, item := range must(s.HGetAllWithTTL(name)) {
				k.Fields[field] = modelEntry{item.Value, milli(item.TTL)}
			}
		}
		m[name] = k
	}
	return m
}
