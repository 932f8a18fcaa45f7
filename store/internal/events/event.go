package events

import (
	"strings"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Event is what store.Event describes. Its names hold no other memory.
type Event struct {
	Key, Field, Value string
	Deadline          deadline.Time
	Hash              *page.Object // if a whole hash went
	Cause             change.Cause
	IsField, KeyGone  bool
	IsHash            bool
}

// bytesPerWeight is how many bytes weigh as much as one more event.
const bytesPerWeight = 512

// weightOf is the unit of every backlog and bound, which so limit both the number
// of events and their bytes.
func weightOf(bytes int64) int64 { return 1 + bytes/bytesPerWeight }

func (e *Event) weight() int64 {
	bytes := int64(len(e.Key)) + int64(len(e.Field)) + int64(len(e.Value))
	if e.Hash != nil {
		bytes += int64(e.Hash.Bytes())
	}
	return weightOf(bytes)
}

// ownNames copies the names, which may point into a large value or into the
// buffer of whoever made the call.
func (e *Event) ownNames() {
	var names strings.Builder
	names.Grow(len(e.Key) + len(e.Field))
	names.WriteString(e.Key)
	names.WriteString(e.Field)
	e.Key, e.Field = names.String()[:len(e.Key)], names.String()[len(e.Key):]
}

// translate queues the events of a record. It needs hub.mu.
func (s *subscriber) translate(r *change.Record) {
	if r.Causes()&s.causes == 0 {
		return
	}
	switch {
	case r.Scope == change.Keyspace && r.Cause == change.Deleted:
		for o := range r.Old.Keyspace.Objects() {
			s.tell(change.Deleted, &change.Record{Key: o.Key(), KeyGone: true}, change.StateOf(o))
		}
	case r.Scope == change.Keyspace:
		for o := range r.New.Keyspace.Objects() {
			s.tellWritten(&change.Record{Key: o.Key(), New: change.StateOf(o)})
		}
	case r.Cause == change.Written:
		if r.Old.Exists {
			s.tell(change.Replaced, r, r.Old)
		}
		s.tellWritten(r)
	case r.Cause == change.Rescheduled:
		s.tell(r.Cause, r, r.New)
	default:
		s.tell(r.Cause, r, r.Old)
	}
}

// tellWritten tells of a whole hash as if its fields had been written one by one,
// since an event has room for one deadline only.
func (s *subscriber) tellWritten(r *change.Record) {
	if r.New.Hash == nil {
		s.tell(change.Written, r, r.New)
		return
	}
	for f := range r.New.Hash.Fields() {
		s.tell(change.Written, &change.Record{Scope: change.Field, Key: r.Key, Field: f.Name},
			change.State{Value: f.Value, Deadline: f.Deadline})
	}
	if r.New.Deadline != deadline.Never {
		s.tell(change.Rescheduled, r, change.State{IsHash: true, Deadline: r.New.Deadline})
	}
}

func (s *subscriber) tell(cause change.Cause, r *change.Record, state change.State) {
	if s.causes&cause != 0 {
		s.enqueue(Event{
			Key: r.Key, Field: r.Field, Value: state.Value, Deadline: state.Deadline, Hash: state.Hash,
			Cause: cause, IsField: r.Scope == change.Field, KeyGone: r.KeyGone, IsHash: state.IsHash,
		})
	}
}
