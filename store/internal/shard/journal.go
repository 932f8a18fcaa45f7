package shard

import (
	"cmp"
	"slices"
	"strings"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// gatheredChanges is the most changes that a journal holds, unless it is tentative.
const gatheredChanges = 64

// Journal records what happens under a lock: changes for the subscribers and,
// in a transaction, how to undo them. Expiry is never undone.
type Journal struct {
	Undoable bool
	// Tentative says that the changes may yet be called off, so that none can be
	// published early.
	Tentative bool
	crowded   bool // a subscriber was too far behind at some flush
	changes   []events.Change
	undo      []undo
}

// undo is a key or a field as it was before a change.
type undo struct {
	shard  *Shard
	key    string
	kind   undoKind
	object *page.Object // for undoKey: a hash, or nil if there was no key
	field  page.Field   // for the other kinds
	spot   page.Spot    // for undoField
}

type undoKind uint8

const (
	undoKey undoKind = iota
	undoString
	undoDeadline
	undoField
	undoNewField
)

// Publish hands the changes to the hub, and reports as [events.Hub.Publish] does.
func (j *Journal) Publish(hub *events.Hub) (crowded bool) {
	if len(j.changes) > 0 {
		j.flush(hub)
	}
	crowded, j.crowded = j.crowded, false
	return crowded
}

func (j *Journal) flush(hub *events.Hub) {
	j.crowded = hub.Publish(j.changes) || j.crowded
	clear(j.changes)
	j.changes = j.changes[:0]
}

// Rollback undoes all but the expiries, and forgets the changes that it undid.
func (j *Journal) Rollback(now deadline.Time) {
	j.Undoable = false
	for _, u := range slices.Backward(j.undo) {
		var k Key
		k.Join(u.shard, true, now)
		k.Open(u.key, u.shard.env.Hash(u.key))
		k.revert(u)
	}
	j.undo = nil
	j.changes = slices.DeleteFunc(j.changes, func(c events.Change) bool { return c.Cause != events.Expired })
}

func (k *Key) revert(u undo) {
	switch u.kind {
	case undoKey:
		if u.object != nil {
			u.object = u.object.Clone(u.key) // a snapshot may be reading the original
		}
		k.install(u.object)
	case undoString:
		k.PutString(u.field.Value, u.field.Deadline)
	case undoDeadline:
		k.SetDeadline(u.field.Deadline)
	case undoField, undoNewField:
		var f Field
		if k.Find(&f, u.field.Name); u.kind == undoField {
			k.PutField(&f, u.field.Value, u.field.Deadline)
			k.object.MoveBack(f.spot, u.spot)
		} else {
			k.DeleteField(&f)
		}
	}
}

// observed reports whether a change with this cause, or with none, needs a note.
// The commonest writes ask first, to spare themselves the calls.
func (s *Shard) observed(cause events.Cause) bool {
	return s.watchers != nil || s.journal.Undoable || s.env.Hub.Wants(cause)
}

// The note methods come before a change, and tell whoever needs to know of it.

func (k *Key) noteKey(cause events.Cause, gone bool) {
	s, o := k.shard, k.object
	if cause != events.Expired {
		k.logKey()
	}
	s.alert(k.name, nil, cause)
	if o == nil || !s.env.Hub.Wants(cause) {
		return
	}
	change := events.Change{Key: o.Key(), Deadline: o.Deadline(), Cause: cause, KeyGone: gone}
	if o.IsHash() {
		change.Hash = o
	} else {
		change.Value = o.Value()
	}
	s.tell(change)
}

func (k *Key) noteField(f *Field, cause events.Cause, last bool) {
	k.logField(f)
	k.shard.alert(k.name, f, cause)
	if f.Found() && k.shard.env.Hub.Wants(cause) {
		gone := f.Field
		gone.Name = strings.Clone(gone.Name) // it is the caller's
		k.tellField(gone, cause, last)
	}
}

// noteDeadline notes a new deadline for the key or, given one, a field.
func (k *Key) noteDeadline(f *Field) {
	k.shard.alertDeadline(k.name)
	if f != nil {
		k.logField(f)
	} else {
		k.log(undo{kind: undoDeadline, field: page.Field{Deadline: k.object.Deadline()}})
	}
}

// noteReaped alone comes after its change, as there is nothing to undo.
func (k *Key) noteReaped(gone []page.Field, cause events.Cause) {
	if len(gone) == 0 {
		return
	}
	k.shard.alert(k.name, nil, events.Expired)
	if !k.shard.env.Hub.Wants(cause) {
		return
	}
	slices.SortStableFunc(gone, func(a, b page.Field) int { return cmp.Compare(a.Deadline, b.Deadline) })
	for i, f := range gone {
		k.tellField(f, cause, i == len(gone)-1 && k.object.Len() == 0)
	}
}

func (k *Key) tellField(f page.Field, cause events.Cause, last bool) {
	k.shard.tell(events.Change{
		Key: k.object.Key(), Field: f.Name, Value: f.Value, Deadline: f.Deadline,
		Cause: cause, IsField: true, KeyGone: last,
	})
}

// tell publishes a long run of changes as it goes, so that the subscribers can
// start on them and they are not all held twice.
func (s *Shard) tell(change events.Change) {
	j := s.journal
	if len(j.changes) >= gatheredChanges && !j.Tentative {
		j.flush(s.env.Hub)
	}
	j.changes = append(j.changes, change)
}

func (k *Key) logKey() {
	switch {
	case !k.shard.journal.Undoable:
	case k.IsString(): // by value, since Append changes the object in place
		k.log(undo{kind: undoString, field: page.Field{Value: k.Value(), Deadline: k.Deadline()}})
	default:
		k.log(undo{kind: undoKey, object: k.object})
	}
}

func (k *Key) logField(f *Field) {
	switch {
	case !k.shard.journal.Undoable:
	case f.Found():
		k.log(undo{kind: undoField, field: f.Field, spot: f.spot})
	default:
		k.log(undo{kind: undoNewField, field: f.Field})
	}
}

func (k *Key) log(u undo) {
	if j := k.shard.journal; j.Undoable {
		u.shard, u.key = k.shard, k.name
		j.undo = append(j.undo, u)
	}
}
