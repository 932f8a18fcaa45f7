package shard

import (
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// undo is what it takes to undo a deletion, besides its record's old state.
type undo struct {
	spot        page.Spot     // of a field, for its place in the order of creation
	keyDeadline deadline.Time // of a hash that ended with this field
	sizes       []sizes       // of the tables of a keyspace
}

// supplement follows the record of a Deleted that found something.
func (j *Journal) supplement(u undo) {
	if j.undoable {
		j.undo = append(j.undo, u)
	}
}

// Rollback undoes all but the removals, and drops the records of what it undid.
func (j *Journal) Rollback(env *Env, now deadline.Time) {
	done, undos := j.records, j.undo
	// The mutators record their work as ever. Of that, too, only removals count.
	j.records, j.undo, j.undoable, j.withheld = nil, nil, false, true
	for i := len(done) - 1; i >= 0; i-- {
		var u undo
		if done[i].Cause == change.Deleted {
			u, undos = undos[len(undos)-1], undos[:len(undos)-1]
		}
		if done[i].Cause&removals == 0 {
			env.revert(&done[i], &u, now)
		}
	}
	j.records = slices.DeleteFunc(append(done, j.records...), func(r change.Record) bool { return r.Cause&removals == 0 })
	j.withheld, j.written = false, nil
	j.causes = 0
	for i := range j.records {
		j.causes |= j.records[i].Cause
	}
	if j.causes == 0 {
		j.shards = 0
	}
}

func (e *Env) revert(r *change.Record, u *undo, now deadline.Time) {
	if r.Scope == change.Keyspace {
		for i, table := range *r.Old.Keyspace {
			e.Shards[i].swapIn(table, u.sizes[i])
		}
		return
	}
	k := e.Open(r.Key, true, now)
	switch old := r.Old; {
	case r.Scope == change.Field:
		k.revertField(r, u)
	case r.Cause == change.Rescheduled:
		k.SetDeadline(old.Deadline)
	case old.IsHash:
		k.install(old.Hash.Clone(r.Key)) // a snapshot may be reading the original
	case old.Exists:
		k.PutString(old.Value, old.Deadline)
	default:
		k.install(nil)
	}
}

func (k *Key) revertField(r *change.Record, u *undo) {
	var f Field
	switch k.Find(&f, r.Field); {
	case r.Cause == change.Rescheduled:
		k.SetFieldDeadline(&f, r.Old.Deadline)
	case r.Old.Exists:
		k.PutField(&f, r.Old.Value, r.Old.Deadline)
		if r.Cause == change.Deleted {
			k.object.MoveBack(f.spot, u.spot)
		}
	default:
		k.DeleteField(&f)
	}
	if r.KeyGone {
		k.SetDeadline(u.keyDeadline)
	}
	if k.object != nil && k.shard.env.Tight {
		// A call that stores nothing evicts nothing, so it must leave no more bytes.
		before := k.edit()
		k.store(before, k.object.Trim(f.spot))
	}
}
