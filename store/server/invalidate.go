package server

import (
	"hash/maphash"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
)

// invalidator tells the clients that cache what they read when it changes.
//
// No invalidation is lost, because a client joins a key's readers before it reads
// the key, and a change takes the readers while the key is still locked. So a
// change that the read did not see finds the client there. One that it did see
// may too, which only costs the client a second read.
//
// None overtakes the reply that it is about, because it goes through the mailbox,
// and a connection holds its mu from before it joins until the reply is encoded.
type invalidator struct {
	store *store.Store
	table readerTable

	changing sync.Mutex // held through set; the observer never takes it
	stop     func()     // nil while no client tracks

	mu sync.RWMutex
	// The clients that track, and those of them that listen to prefixes.
	all, broadcast map[*tracker]struct{}
}

// tracker is a client as the table knows it. It is small, since the table can
// hold it long after its connection has gone.
type tracker struct {
	id   int64
	mode atomic.Pointer[trackingMode] // nil while tracking is off
}

// trackingMode is what CLIENT TRACKING has asked for. It never changes.
type trackingMode struct {
	client                           *conn
	redirect                         *conn // or nil
	broadcast, optIn, optOut, noLoop bool
	prefixes                         []string // sorted, and none begins with another
}

func newInvalidator(s *store.Store) *invalidator {
	v := &invalidator{store: s, all: map[*tracker]struct{}{}, broadcast: map[*tracker]struct{}{}}
	v.table.seed = maphash.MakeSeed()
	v.table.maxKeys.Store(defaultTrackedKeys)
	return v
}

// set gives t a mode, or nil. The store is observed only while a client tracks.
func (v *invalidator) set(t *tracker, mode *trackingMode) {
	v.changing.Lock()
	defer v.changing.Unlock()
	v.mu.Lock()
	t.mode.Store(mode)
	delete(v.all, t)
	delete(v.broadcast, t)
	if mode != nil {
		v.all[t] = struct{}{}
	}
	if mode != nil && mode.broadcast {
		v.broadcast[t] = struct{}{}
	}
	wanted := len(v.all) > 0
	v.mu.Unlock()

	switch {
	case wanted && v.stop == nil:
		v.stop = engine.Of(v.store).Observe(change.All, v.observe)
	case !wanted && v.stop != nil:
		v.stop()
		v.stop = nil
		v.table.clear()
	}
}

// remember must come before the keys are read.
func (v *invalidator) remember(t *tracker, keys []string) {
	for _, key := range keys {
		v.table.add(key, t)
		v.trim()
	}
}

// trim makes room in the table by invalidating keys that have not changed.
func (v *invalidator) trim() {
	for v.table.isOverfull() {
		key, readers := v.table.takeAny()
		for _, t := range readers {
			t.mode.Load().tell([]string{key})
		}
	}
}

// observe runs under the store's locks, and never waits for a client.
func (v *invalidator) observe(batch []change.Record) {
	for i := range batch {
		switch r := &batch[i]; {
		case r.Scope != change.Keyspace:
			v.changed(r)
		case r.Cause == change.Deleted: // which Restore begins with too
			v.flushed()
		}
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	for t := range v.broadcast {
		t.mode.Load().announce(batch)
	}
}

func (v *invalidator) changed(r *change.Record) {
	var keys []string
	for _, t := range v.table.take(r.Key) {
		mode := t.mode.Load()
		switch {
		case mode == nil || mode.broadcast:
		case mode.ignores(r):
			// It is not told, so it keeps what it has cached, and stays a reader.
			v.table.add(r.Key, t)
		default:
			if keys == nil {
				keys = []string{strings.Clone(r.Key)} // it may point into a large value
			}
			mode.tell(keys)
		}
	}
}

func (v *invalidator) flushed() {
	v.table.clear() // first, so that whoever loses an entry is told afterwards
	v.mu.RLock()
	defer v.mu.RUnlock()
	for t := range v.all {
		t.mode.Load().tell(nil)
	}
}

// ignores reports whether r is the client's own doing, which NOLOOP spares it.
func (m *trackingMode) ignores(r *change.Record) bool {
	return m.noLoop && r.Origin != nil && r.Origin.Client == m.client.id && r.Cause&(change.Expired|change.Evicted) == 0
}

// announce tells a client of the keys of a batch that have one of its prefixes.
func (m *trackingMode) announce(batch []change.Record) {
	var keys []string
	for i := range batch {
		r := &batch[i]
		if r.Scope == change.Keyspace || len(keys) > 0 && keys[len(keys)-1] == r.Key || m.ignores(r) {
			continue
		}
		// Only the last prefix that sorts before the key can begin it.
		if at, equal := slices.BinarySearch(m.prefixes, r.Key); equal || at > 0 && strings.HasPrefix(r.Key, m.prefixes[at-1]) {
			keys = append(keys, strings.Clone(r.Key))
		}
	}
	if keys != nil {
		slices.Sort(keys)
		m.tell(slices.Compact(keys))
	}
}

// tell invalidates keys, or every key if there are none. A nil mode is that of a
// client that has stopped tracking.
func (m *trackingMode) tell(keys []string) {
	switch {
	case m == nil:
	case m.redirect == nil:
		m.client.post(message{kind: invalidation, keys: keys})
	case !m.redirect.post(message{kind: redirectedInvalidation, keys: keys}):
		m.client.post(message{kind: brokenRedirect, client: m.redirect.id})
	}
}

// counts returns how many clients track, and how many prefixes they listen to.
func (v *invalidator) counts() (clients, prefixes int) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	distinct := map[string]struct{}{}
	for t := range v.broadcast {
		for _, prefix := range t.mode.Load().prefixes {
			distinct[prefix] = struct{}{}
		}
	}
	return len(v.all), len(distinct)
}
