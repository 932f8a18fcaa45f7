package events

import (
	"strings"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Event is what store.Event describes. Its names keep no large value from being collected.
type Event struct {
	Key, Field, Value string
	Deadline          deadline.Time
	Hash              *page.Object // if a whole hash went
	Serial            uint64       // that of its record
	Cause             change.Cause
	IsField, KeyGone  bool
	IsHash            bool
}

// bytesPerWeight is how many bytes weigh as much as one more event.
const bytesPerWeight = 512

func (e *Event) weight() int64 { return 1 + (int64(len(e.Key))+e.dataBytes())/bytesPerWeight }

func (e *Event) dataBytes() int64 {
	bytes := int64(len(e.Field)) + int64(len(e.Value))
	if e.Hash != nil {
		bytes += int64(e.Hash.Bytes())
	}
	return bytes
}

// translate queues the events of a record. It needs s.mu.
func (s *Subscription) translate(r *change.Record) {
	switch {
	case r.Scope == change.Keyspace && r.Cause&s.causes&change.Deleted != 0:
		for o := range r.Old.Keyspace.Objects() {
			s.tell(change.Deleted, &change.Record{Key: o.Key(), KeyGone: true}, change.StateOf(o))
		}
	case r.Scope == change.Keyspace && r.Cause == change.Written:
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
func (s *Subscription) tellWritten(r *change.Record) {
	switch {
	case !s.hears(r.Key, change.Written):
	case r.New.Hash == nil:
		s.tell(change.Written, r, r.New)
	default:
		for f := range r.New.Hash.Fields() {
			s.tell(change.Written, &change.Record{Scope: change.Field, Key: r.Key, Field: f.Name},
				change.State{Value: f.Value, Deadline: f.Deadline})
		}
		if r.New.Deadline != deadline.Never {
			s.tell(change.Rescheduled, r, change.State{IsHash: true, Deadline: r.New.Deadline})
		}
	}
}

func (s *Subscription) hears(key string, cause change.Cause) bool {
	return s.causes&cause != 0 && strings.HasPrefix(key, s.prefix)
}

func (s *Subscription) tell(cause change.Cause, r *change.Record, state change.State) {
	if s.hears(r.Key, cause) {
		s.enqueue(&Event{
			Key: r.Key, Field: r.Field, Value: state.Value, Deadline: state.Deadline, Hash: state.Hash, Serial: r.Serial,
			Cause: cause, IsField: r.Scope == change.Field, KeyGone: r.KeyGone, IsHash: state.IsHash,
		})
	}
}
