package shard

import (
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
)

// A transaction's steps are its records other than removals.

// Rollback undoes the steps, and drops their records.
func (j *Journal) Rollback(g *Group, now deadline.Time) {
	j.undo(g, 0, now)
	j.written, j.squash = nil, squashState{}
	if j.causes &= change.Removals; j.causes == 0 {
		j.shards = 0
	}
}

// undo reverts the steps from an index of the records on, last first.
func (j *Journal) undo(g *Group, from int, now deadline.Time) {
	undone := j.records[from:]
	j.records = appendRemovals(slices.Clone(j.records[:from]), undone)

	// A step that replaced all that a key held is reverted by putting that back. The key's
	// later steps need no reverting, and doing so could take quadratic time.
	var steps []*change.Record
	replaced := map[string]bool{}
	for i := range undone {
		if r := &undone[i]; r.Scope == change.Keyspace {
			steps = append(steps, r)
			break
		} else if r.Cause&change.Removals == 0 && !replaced[r.Key] {
			steps, replaced[r.Key] = append(steps, r), replacesKey(r)
		}
	}

	j.mode = undoing // the mutators may come upon expired fields, as ever
	for _, r := range slices.Backward(steps) {
		g.revert(r, now)
	}
	j.mode = undoable
}

func appendRemovals(to, records []change.Record) []change.Record {
	for i := range records {
		if records[i].Cause&change.Removals != 0 {
			to = append(to, records[i])
		}
	}
	return to
}

// replacesKey reports whether nothing that the key held before the step is left after it.
func replacesKey(r *change.Record) bool {
	return r.KeyNew || r.KeyGone || r.Scope == change.Key && r.Cause == change.Written
}

func (g *Group) revert(r *change.Record, now deadline.Time) {
	if r.Scope == change.Keyspace {
		for i, table := range *r.Old.Keyspace {
			g.Shards[i].swapIn(table)
		}
		return
	}
	k := g.Open(r.Key, now)
	switch old := r.Old; {
	case r.KeyNew:
		k.install(nil)
	case r.Scope == change.Field:
		k.revertField(r)
	case r.Cause == change.Rescheduled:
		k.SetDeadline(old.Deadline)
	case old.IsHash:
		k.install(old.Hash.Clone(r.Key)) // an event, a snapshot or a renamed hash may share the original
	default:
		k.PutString(old.Value, old.Deadline)
	}
}

func (k *Key) revertField(r *change.Record) {
	if r.KeyGone {
		k.install(nil)
	}
	f := k.Find(r.Field)
	switch {
	case r.Cause == change.Rescheduled:
		k.SetFieldDeadline(&f, r.Old.Deadline)
	case r.Old.Exists:
		k.PutField(&f, r.Old.Value, r.Old.Deadline)
		if r.Cause == change.Deleted {
			k.object.MoveBack(f.location, r.Location)
		}
	default:
		k.DeleteField(&f)
	}
	if r.KeyGone {
		k.SetDeadline(r.KeyDeadline)
	}
	if k.object != nil && k.shard.group.Tight {
		// A call that stores nothing evicts nothing, so it must leave no more bytes.
		before := k.edit()
		k.store(before, k.object.Trim(f.location))
	}
}
