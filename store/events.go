package store

import (
	"iter"
	"strings"
	"time"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// Cause is what happened to a string, a field or a hash. Causes combine with |.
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
	// Written says that a call stored a value. The event has the new value and
	// deadline, and follows the Replaced of the old one. A hash that arrives whole,
	// by Rename, Copy or Restore, gives one for each field, and then a Rescheduled if
	// it has a deadline of its own.
	Written
	// Rescheduled says that a call set or removed a deadline and left the value
	// alone. The event has the value and the new deadline.
	Rescheduled
)

// String returns c as it is written in Go, as in "Expired|Evicted".
func (c Cause) String() string {
	var names []string
	for bit, name := range []string{"Expired", "Evicted", "Deleted", "Replaced", "Written", "Rescheduled"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, "|")
}

// Event tells of a change to one field, string or whole hash. Its Key and Field
// keep no other memory from being collected.
type Event struct {
	Key string
	// Field is the field's name if IsField is set. A field may be named "".
	Field string
	// Value is the last value of the field or the string: for Written, the new one.
	// For a whole hash that went, see [Event.Fields].
	Value string
	// Deadline is the entry's own deadline, or the zero Time: for Written and
	// Rescheduled, the new one.
	Deadline time.Time
	Cause    Cause
	// IsField tells a field from a whole key.
	IsField bool
	// KeyGone says that the key no longer exists. A hash that ends with its last
	// field has no event of its own; the event of the last to be removed has
	// KeyGone set.
	KeyGone bool

	isHash bool // the event is of a whole hash
	hash   *page.Object
}

// Type returns what the key held.
func (e Event) Type() Type {
	if e.IsField || e.isHash {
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
// A subscriber to all six causes hears enough to keep an exact copy of the store.
//
// No event is lost, unless [Options.DropEvents] is set. When fn is more than
// [Options.EventBuffer] behind, a write that gives it events waits, in turn, until fn
// has handled as many or the write's context ends. If fn stands still, the writers go on and the
// queue grows. Once that holds 128 MiB or, under a cap, [Options.MaxBytes] (at least 4 MiB), the
// writes that would add to it fail with [ErrBacklog]. Reads and deletions always work.
//
// stop returns once fn has handled the events that were queued. Called from one of
// the store's own handlers or loaders, it drops them instead; from those of any
// store, or inside a transaction, it returns at once. It can be called again. On a closed
// store, or with a nil fn, Subscribe does nothing.
func (s *Store) Subscribe(causes Cause, fn func(Event)) (stop func()) {
	return s.SubscribePrefix("", causes, fn)
}

// SubscribePrefix is [Store.Subscribe] for the keys that begin with prefix. However slow fn is,
// it has no effect on the calls, the expiries or the subscribers of other keys.
func (s *Store) SubscribePrefix(prefix string, causes Cause, fn func(Event)) (stop func()) {
	if fn == nil {
		return func() {}
	}
	subscription := s.caller.Hub.Subscribe(prefix, change.Cause(causes), func(e events.Event) { fn(eventOf(e)) })
	return func() { subscription.Stop(s.caller.Reentry() == nil) }
}

func eventOf(e events.Event) Event {
	event := Event{
		Key: e.Key, Field: e.Field, Value: e.Value,
		Cause: Cause(e.Cause), IsField: e.IsField, KeyGone: e.KeyGone, isHash: e.IsHash, hash: e.Hash,
	}
	if e.Deadline != deadline.Never {
		event.Deadline = time.UnixMilli(e.Deadline.UnixMilli())
	}
	return event
}
