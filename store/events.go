package store

import (
	"iter"
	"strings"
	"time"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// Cause is why a value left the store. Causes combine with |.
type Cause uint8

const (
	// Expired says that the entry's own deadline passed.
	Expired Cause = 1 << iota
	// Evicted says that the entry made room under [Options.MaxBytes].
	Evicted
	// Deleted says that a call removed the entry: by deleting or renaming it, by
	// giving it a deadline that was already due, by FlushAll or by Restore.
	Deleted
	// Replaced says that a call wrote another value over this one.
	Replaced
)

// String returns c as it is written in Go, as in "Expired|Evicted".
func (c Cause) String() string {
	var names []string
	for bit, name := range []string{"Expired", "Evicted", "Deleted", "Replaced"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// Event tells of one field, string or whole hash that left the store.
type Event struct {
	Key string
	// Field is the field's name if IsField is set. A field may be named "".
	Field string
	// Value is the last value of the field or the string. For a whole hash, see
	// [Event.Fields].
	Value string
	// Deadline is the deadline that the entry had, or the zero Time.
	Deadline time.Time
	Cause    Cause
	// IsField tells a field from a whole key.
	IsField bool
	// KeyGone says that the key no longer exists. A hash that ends with its last
	// field has no event of its own; the event of the last to be removed has
	// KeyGone set.
	KeyGone bool

	hash *page.Object
}

// Type returns what the key held.
func (e Event) Type() Type {
	if e.IsField || e.hash != nil {
		return TypeHash
	}
	return TypeString
}

// Fields iterates over the names and values that a whole hash had when it went.
// For any other event it yields nothing. It can be used after the handler has
// returned.
func (e Event) Fields() iter.Seq2[string, string] {
	return func(yield func(string, string) bool) {
		if e.hash == nil {
			return
		}
		for f := range e.hash.Fields() {
			if !yield(f.Name, f.Value) {
				return
			}
		}
	}
}

// Subscribe calls fn for every later event with one of the given causes, until
// stop is called or the store is closed.
//
// Each expiry is told exactly once, whether the sweeper, a read or a write
// finds it. Events come one at a time, on a goroutine of the subscription, in
// order for each key, and outside all locks: fn may call the store. If fn
// panics, the panic is logged with slog and counted in [Stats.HandlerPanics],
// and the next event follows.
//
// An event tells of the past: by the time fn runs, the key may have been
// written again. Fields that are found due together need not be told in the
// order of their deadlines. A hash that goes as a whole gives one event, not one
// for each field; see [Event.Fields].
//
// No event is lost, unless [Options.DropEvents] is set. When fn falls behind by
// half of [Options.EventBuffer] the sweeper pauses, which changes no reply. When
// it falls behind by all of it, a write that causes an event waits before it
// returns, and after as many writes again every write does; so do not write while
// holding a lock that fn needs. Reads never wait, and neither do calls from a
// handler or a loader.
//
// stop returns once fn has handled the events that were queued. Called from a
// handler or a loader, it drops them instead and returns at once. It can be
// called again. On a closed store, or with a nil fn, Subscribe does nothing.
func (s *Store) Subscribe(causes Cause, fn func(Event)) (stop func()) {
	if fn == nil {
		return func() {}
	}
	return s.env.Hub.Subscribe(events.Cause(causes), func(c events.Change) {
		event := Event{
			Key: c.Key, Field: c.Field, Value: c.Value,
			Cause: Cause(c.Cause), IsField: c.IsField, KeyGone: c.KeyGone, hash: c.Hash,
		}
		if c.Deadline != deadline.Never {
			event.Deadline = time.UnixMilli(c.Deadline.UnixMilli())
		}
		fn(event)
	})
}
