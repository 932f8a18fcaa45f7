package effect

import (
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// AddRecord appends the effects of a change: one or more. It is not for the keys that
// Restore brings, which only a snapshot records.
func (enc *Encoder) AddRecord(r *change.Record) {
	e := Effect{Kind: Delete, IsField: r.Scope == change.Field, Key: r.Key, Field: r.Field, Deadline: deadline.Never}
	switch {
	case r.Scope == change.Keyspace:
		enc.Add(&Effect{Kind: Flush, Deadline: deadline.Never})
		return
	case r.Cause == change.Rescheduled:
		e.Kind, e.Deadline = Reschedule, r.New.Deadline
	case r.Cause != change.Written:
	case r.Verb == change.Renamed:
		e.Kind, e.Value = Rename, r.From
	case r.Verb == change.Copied:
		e.Kind, e.Value = Copy, r.From
	case r.Verb == change.Appended && r.Old.Exists:
		e.Kind, e.Value = Append, r.New.Value[len(r.Old.Value):]
	case r.New.Hash != nil:
		enc.Add(&e)
		enc.addObject(r.Key, r.New.Hash)
		return
	default:
		e.Kind, e.Value, e.Deadline = Put, r.New.Value, r.New.Deadline
	}
	enc.Add(&e)
}

// addObject appends what makes o of a key that does not exist.
func (enc *Encoder) addObject(key string, o *page.Object) {
	if !o.IsHash() {
		enc.Add(&Effect{Kind: Put, Key: key, Value: o.Value(), Deadline: o.Deadline()})
		return
	}
	for f := range o.Fields() {
		enc.Add(&Effect{Kind: Put, IsField: true, Key: key, Field: f.Name, Value: f.Value, Deadline: f.Deadline})
	}
	if o.Deadline() != deadline.Never {
		enc.Add(&Effect{Kind: Reschedule, Key: key, Deadline: o.Deadline()})
	}
}

// PendingOf returns the effect that keeps an expiry pending. It carries the whole event, since
// it may outlive the snapshot that had the entry.
func PendingOf(r *change.Record, number uint64) Effect {
	e := Effect{
		Kind: Pending, IsField: r.Scope == change.Field, KeyGone: r.KeyGone, Key: r.Key, Field: r.Field,
		Value: r.Old.Value, Deadline: r.Old.Deadline, Number: number, Hash: r.Old.Hash,
	}
	if e.Hash != nil {
		e.Kind = PendingHash
	}
	return e
}

// Expiry is the reverse of [PendingOf].
func (e *Effect) Expiry() change.Record {
	r := change.Record{
		Cause: change.Expired, KeyGone: e.KeyGone, Key: e.Key, Field: e.Field,
		Old: change.State{Exists: true, IsHash: e.Hash != nil, Value: e.Value, Deadline: e.Deadline, Hash: e.Hash},
	}
	if e.IsField {
		r.Scope = change.Field
	}
	return r
}
