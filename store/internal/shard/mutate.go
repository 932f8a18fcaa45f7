package shard

import (
	"cmp"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Each mutator holds the lock exclusively, changes the object through edit and
// store or through install, and describes what it did in one record.

// Put makes o the key's object, in place of whatever it holds. From is the key
// that o was renamed or copied from, if any.
func (k *Key) Put(o *page.Object, from string) {
	k.Purge()
	old := k.object
	if k.shard.wants(change.Written) {
		r := k.draft(change.Written, change.Key)
		r.Verb, r.KeyNew, r.From = k.Verb, old == nil, from
		r.Old, r.New = change.StateOf(old), change.StateOf(o)
		k.note(r)
		if o.IsHash() { // the record's hash must never change
			o = o.Clone(k.name)
		}
	}
	k.install(o)
	k.wrote(nil, old == nil || old.IsHash())
}

// PutString makes the key a string, or deletes it if until has passed.
func (k *Key) PutString(value string, until deadline.Time) {
	if k.Passed(until) {
		k.Delete()
		return
	}
	k.Put(page.NewString(k.name, value, until), "")
}

// Append adds to the value of a key that holds a string.
func (k *Key) Append(suffix string) {
	old := change.StateOf(k.object)
	before := k.edit()
	k.store(before, k.object.Append(suffix))
	if k.shard.wants(change.Written) {
		r := k.draft(change.Written, change.Key)
		r.Verb, r.Old, r.New = change.Appended, old, change.StateOf(k.object)
		k.note(r)
	}
	k.wrote(nil, false)
}

// SetDeadline sets the deadline of a key that exists, or deletes the key if
// until has passed.
func (k *Key) SetDeadline(until deadline.Time) {
	if k.Passed(until) {
		k.Delete()
		return
	}
	if k.shard.wants(change.Rescheduled) {
		r := k.draft(change.Rescheduled, change.Key)
		r.Old = change.StateOf(k.object)
		r.Old.Hash = nil // it lives on, and changes
		r.New = r.Old
		r.New.Deadline = until
		k.note(r)
	}
	before := k.edit()
	k.object.SetDeadline(until)
	k.store(before, k.object)
	k.touch(nil, Rescheduled)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	k.Purge()
	existed := k.object != nil
	k.removeKey(change.Deleted)
	return existed
}

func (k *Key) removeKey(cause change.Cause) {
	if k.shard.wants(cause) {
		r := k.draft(cause, change.Key)
		r.Verb, r.KeyGone, r.Old = k.verbOf(cause), true, change.StateOf(k.object)
		k.noteRemoval(r, undo{})
	}
	k.install(nil)
}

// noteRemoval is note for an entry that went, with what it takes to bring it back.
func (k *Key) noteRemoval(r *change.Record, u undo) {
	if r.Cause == change.Deleted && r.Old.Exists {
		k.shard.journal.supplement(u)
	}
	k.note(r)
}

// verbOf keeps the call's verb from the removals that it comes upon.
func (k *Key) verbOf(cause change.Cause) change.Verb {
	if cause&removals != 0 {
		return change.Plain
	}
	return k.Verb
}

// describe fills in what a draft says of a field as it was.
func describe(r *change.Record, name, value string, until deadline.Time, existed bool) {
	r.Field = name
	r.Old.Exists, r.Old.Value, r.Old.Deadline = existed, value, until
}

// PutField gives a field a value, or deletes it if until has passed.
func (k *Key) PutField(f *Field, value string, until deadline.Time) {
	if k.Passed(until) {
		k.DeleteField(f)
		return
	}
	config, keyNew, created := &k.shard.env.Config, k.object == nil, !f.Found()
	if keyNew {
		k.install(page.NewHash(k.name, len(f.Name)+len(value), config))
	}
	var old string
	recorded := k.shard.wants(change.Written) // asked once, since a subscriber may come at any time
	if recorded {
		old = k.ValueOf(f)
	}
	before := k.edit()
	o, spot := k.object.Put(f.spot, page.Field{Name: f.Name, Value: value, Deadline: until}, config)
	k.store(before, o)
	if recorded {
		if k.shard.env.Feed.Wanted() != 0 { // an observer may keep it, so it must not be the caller's
			value = o.ValueAt(spot)
		}
		r := k.draft(change.Written, change.Field)
		describe(r, f.Name, old, f.Deadline, !created)
		r.Verb, r.KeyNew = k.Verb, keyNew
		r.New.Exists, r.New.Value, r.New.Deadline = true, value, until
		k.note(r)
	}
	f.spot = spot
	k.wrote(f, created)
}

// SetFieldDeadline sets the deadline of a field that exists, or deletes the
// field if until has passed.
func (k *Key) SetFieldDeadline(f *Field, until deadline.Time) {
	if k.Passed(until) {
		k.DeleteField(f)
		return
	}
	before := k.edit()
	k.object.SetFieldDeadline(f.spot, until)
	k.store(before, k.object)
	if k.shard.wants(change.Rescheduled) {
		r := k.draft(change.Rescheduled, change.Field)
		describe(r, f.Name, k.ValueOf(f), f.Deadline, true)
		r.New.Exists, r.New.Value, r.New.Deadline = true, r.Old.Value, until
		k.note(r)
	}
	k.touch(f, Rescheduled)
}

// DeleteField removes a field, and reports whether it existed.
func (k *Key) DeleteField(f *Field) bool {
	k.removeField(f, change.Deleted)
	return f.Found()
}

func (k *Key) removeField(f *Field, cause change.Cause) {
	if f.Found() && k.Overdue() {
		k.reapUntilAlive(2) // to know whether the hash outlives this field
		k.Find(f, f.Name)
	}
	last := f.Found() && k.object.Len() == 1
	if k.shard.wants(cause) {
		r := k.draft(cause, change.Field)
		describe(r, f.Name, k.ValueOf(f), f.Deadline, f.Found())
		r.Verb, r.KeyGone = k.verbOf(cause), last
		k.noteRemoval(r, undo{spot: f.spot, keyDeadline: k.Deadline()})
	}
	if last {
		k.install(nil)
	} else if f.Found() {
		before := k.edit()
		k.store(before, k.object.Delete(f.spot, &k.shard.env.Config))
	}
}

// reapPage removes the fields that are due by cutoff from the page at position.
func (k *Key) reapPage(position uint32, cutoff deadline.Time) (removed, kept int) {
	var batch page.Batch
	before := k.edit()
	o, gone, kept := k.object.Reap(position, cutoff, &batch, &k.shard.env.Config)
	k.store(before, o)
	k.count(change.Expired, len(gone))
	if k.shard.wants(change.Expired) {
		slices.SortStableFunc(gone, func(a, b page.Field) int { return cmp.Compare(a.Deadline, b.Deadline) })
		for i, f := range gone {
			r := k.draft(change.Expired, change.Field)
			describe(r, f.Name, f.Value, f.Deadline, true)
			r.KeyGone = i == len(gone)-1 && o.Len() == 0
			k.note(r)
		}
	}
	if o.Len() == 0 {
		k.install(nil)
	}
	return len(gone), kept
}

// reapAll removes a hash whose fields have all expired, in one step. It is for
// when no observer wants their records.
func (k *Key) reapAll() {
	k.count(change.Expired, k.object.Len())
	k.shard.watches.trip(k.name)
	k.install(nil)
}

// wrote follows the storing of the key's object or, given one, a field.
func (k *Key) wrote(f *Field, created bool) {
	if k.shard.env.Policy == nil {
		return
	}
	entry := Entry{Key: k.name}
	if f != nil {
		entry.Field, entry.IsField = f.Name, true
	}
	k.shard.journal.spare(entry)
	if created {
		k.touch(f, Created)
	} else {
		k.touch(f, Overwritten)
	}
}

// touch tells the policy of a write to a string or, given one, a field.
func (k *Key) touch(f *Field, write Write) {
	if policy := k.shard.env.Policy; policy != nil && (f != nil || k.IsString()) {
		policy.Wrote(k.shard, k.use(f), write)
	}
}

// count tallies entries that expired or were evicted.
func (k *Key) count(cause change.Cause, entries int) {
	k.gone += entries
	switch counts := &k.shard.counts; {
	case cause == change.Evicted:
		counts.evicted += int64(entries)
	case k.sweeping:
		counts.swept += int64(entries)
	default:
		counts.expiredLazily += int64(entries)
	}
}
