package server

import (
	"strings"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
)

// This file turns change records into the events that Redis has for the same
// commands, in its order.

// timedSuffix ends the name of a command that gives a deadline with its value.
const timedSuffix = " EX"

// LabelsWrites reports whether anything would read the origin of a write.
func (c *conn) LabelsWrites() bool {
	return c.server.notifier.hearsWrites() || c.tracks() && c.tracking.noLoop
}

// Origin returns the label for one command.
func (c *conn) Origin(name string, timed bool) *change.Origin {
	if timed {
		name += timedSuffix
	}
	return &change.Origin{Client: c.id, Command: name}
}

// commandOf returns the command that made r, which is empty for a call of the Go API.
func commandOf(r *change.Record) (name string, timed bool) {
	if r.Origin == nil {
		return "", false
	}
	return strings.CutSuffix(r.Origin.Command, timedSuffix)
}

// isTimed reports whether a Written gave a deadline. Only its command can tell
// one that was given again from one that was kept.
func isTimed(r *change.Record) bool {
	_, timed := commandOf(r)
	return r.New.Deadline != deadline.Never && (timed || !r.Old.Exists || r.New.Deadline != r.Old.Deadline)
}

func (a announcer) batch(batch []change.Record) {
	for len(batch) > 0 {
		n := 1
		switch batch[0].Scope {
		case change.Key:
			a.key(&batch[0])
		case change.Field:
			for n < len(batch) && isOneEvent(&batch[n-1], &batch[n]) {
				n++
			}
			a.fields(batch[:n])
		case change.Keyspace: // FLUSHALL has no event
		}
		batch = batch[n:]
	}
}

// isOneEvent reports whether next is the same change as r, to another field. A
// field that expires or is evicted always has an event of its own.
func isOneEvent(r, next *change.Record) bool {
	return next.Scope == change.Field && next.Key == r.Key && next.Origin == r.Origin && !r.KeyGone &&
		r.Cause&(change.Expired|change.Evicted) == 0 && fieldEvent(next) == fieldEvent(r)
}

func (a announcer) key(r *change.Record) {
	switch {
	case r.Cause == change.Written:
		a.written(r)
	case r.Cause == change.Rescheduled && r.New.Deadline == deadline.Never:
		a.ofKey(generic, "persist", r.Key)
	case r.Cause == change.Rescheduled:
		a.ofKey(generic, "expire", r.Key)
	case r.Cause == change.Expired:
		a.ofKey(keyExpiry, "expired", r.Key)
	case r.Cause == change.Evicted:
		a.ofKey(eviction, "evicted", r.Key)
	case r.Verb != change.Renamed:
		a.ofKey(generic, "del", r.Key)
	}
}

func (a announcer) written(r *change.Record) {
	moved := r.Verb == change.Renamed || r.Verb == change.Copied
	if r.KeyNew || moved {
		a.ofKey(newKeys, "new", r.Key)
	}
	switch name, _ := commandOf(r); {
	case r.Verb == change.Renamed:
		a.ofKey(generic, "rename_from", r.From)
		a.ofKey(generic, "rename_to", r.Key)
		a.replaced(r)
	case r.Verb == change.Copied:
		a.ofKey(generic, "copy_to", r.Key)
		a.replaced(r)
	case r.Verb == change.Appended:
		a.edited(r, "append")
	case r.Verb == change.Added:
		a.edited(r, "incrby")
	case r.Verb == change.AddedFloat:
		a.edited(r, "incrbyfloat")
	case name == "SETRANGE":
		a.edited(r, "setrange")
	case name == "MSETEX":
		a.replaced(r)
		a.timed(r)
		a.ofKey(ofStrings, "set", r.Key)
	default:
		a.replaced(r)
		a.ofKey(ofStrings, "set", r.Key)
		a.timed(r)
	}
}

func (a announcer) replaced(r *change.Record) {
	if r.Old.Exists {
		a.ofKey(overwrites, "overwritten", r.Key)
	}
	if r.Old.Exists && r.Old.IsHash != r.New.IsHash {
		a.ofKey(typeChanges, "type_changed", r.Key)
	}
}

func (a announcer) timed(r *change.Record) {
	if isTimed(r) {
		a.ofKey(generic, "expire", r.Key)
	}
}

// edited is for a write that keeps the deadline unless it is told otherwise.
func (a announcer) edited(r *change.Record, event string) {
	a.ofKey(ofStrings, event, r.Key)
	a.timed(r)
	if r.Old.Exists && r.Old.Deadline != deadline.Never && r.New.Deadline == deadline.Never {
		a.ofKey(generic, "persist", r.Key)
	}
}

func fieldEvent(r *change.Record) string {
	switch {
	case r.Cause == change.Expired:
		return "hexpired"
	case r.Cause == change.Evicted:
		return "hevicted"
	case r.Cause == change.Deleted:
		return "hdel"
	case r.Cause == change.Rescheduled && r.New.Deadline == deadline.Never:
		return "hpersist"
	case r.Cause == change.Rescheduled:
		return "hexpire"
	case r.Verb == change.Added:
		return "hincrby"
	case r.Verb == change.AddedFloat:
		return "hincrbyfloat"
	default:
		return "hset"
	}
}

// fields announces records that are one event.
func (a announcer) fields(records []change.Record) {
	first, last := &records[0], &records[len(records)-1]
	class, endClass, end := ofHashes, generic, "del"
	if first.Cause == change.Evicted {
		class, endClass, end = eviction, eviction, "evicted"
	}
	if first.KeyNew {
		a.ofKey(newKeys, "new", first.Key)
	}
	a.ofFields(class, fieldEvent(first), records)
	if first.Cause == change.Written {
		var timed []change.Record
		for i := range records {
			if isTimed(&records[i]) {
				timed = append(timed, records[i])
			}
		}
		if timed != nil {
			a.ofFields(class, "hexpire", timed)
		}
	}
	if last.KeyGone {
		a.ofKey(endClass, end, last.Key)
	}
}
