package shard

import (
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Each mutator holds the lock exclusively, changes the object through edit and
// store or through install, and describes what it did in one record. None keeps a string
// that it is given as a value.

// Put makes o the key's object, in place of whatever it holds. From is the key
// that o was renamed or copied from, if any.
func (k *Key) Put(o *page.Object, from string) {
	k.Purge()
	old := k.object
	if k.wants(change.Written) {
		k.record(&change.Record{Cause: change.Written, KeyNew: old == nil, From: from, Old: change.StateOf(old), New: change.StateOf(o)})
		if o.IsHash() { // the record's hash must never change
			o = o.Clone(k.name)
		}
	}
	k.install(o)
	k.wrote(nil, createdIf(old == nil || old.IsHash()))
}

// PutString makes the key a string, or deletes it if until has passed.
func (k *Key) PutString(value string, until deadline.Time) {
	switch {
	case k.Passed(until):
		k.Delete()
	case k.object != nil && !k.wants(change.Written) && k.shard.table.TryOverwrite(k.index, value): // a record needs the old value
		if until != k.object.Deadline() {
			k.setDeadline(until)
		}
		k.wrote(nil, Overwritten)
	default:
		k.Put(page.NewString(k.name, value, until), "")
	}
}

// Append adds to the value of a key that holds a string.
func (k *Key) Append(suffix string) {
	old, before := change.StateOf(k.object), k.edit()
	k.store(before, k.object.Append(suffix))
	if k.wants(change.Written) {
		k.Verb = change.Appended
		k.record(&change.Record{Cause: change.Written, Old: old, New: change.StateOf(k.object)})
	}
	k.wrote(nil, Overwritten)
}

// SetDeadline sets the deadline of a key that exists, or deletes the key if
// until has passed.
func (k *Key) SetDeadline(until deadline.Time) {
	if k.Passed(until) {
		k.Delete()
		return
	}
	if k.wants(change.Rescheduled) {
		r := change.Record{Cause: change.Rescheduled, Old: change.StateOf(k.object)}
		r.Old.Hash = nil // it lives on, and changes
		r.New = r.Old
		r.New.Deadline = until
		k.record(&r)
	}
	k.setDeadline(until)
	k.wrote(nil, Rescheduled)
}

func (k *Key) setDeadline(until deadline.Time) {
	before := k.edit()
	k.object.SetDeadline(until)
	k.store(before, k.object)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	k.Purge()
	existed := k.object != nil
	k.removeKey(change.Deleted)
	return existed
}

func (k *Key) removeKey(cause change.Cause) {
	if k.wants(cause) {
		k.record(&change.Record{Cause: cause, KeyGone: true, Old: change.StateOf(k.object)})
	}
	k.install(nil)
}

// stateOf returns the state of a field that may not exist.
func (k *Key) stateOf(f *Field) change.State {
	if !f.Found() {
		return change.State{Deadline: deadline.Never}
	}
	return change.State{Exists: true, Value: k.ValueOf(f), Deadline: f.Deadline}
}

// PutField gives a field a value, or deletes it if until has passed.
func (k *Key) PutField(f *Field, value string, until deadline.Time) {
	switch {
	case k.Passed(until):
		k.DeleteField(f)
	case k.wants(change.Written):
		r := change.Record{Cause: change.Written, Scope: change.Field, Field: f.Name, KeyNew: k.object == nil, Old: k.stateOf(f)}
		k.putField(f, value, until)
		r.New = k.stateOf(f)
		k.record(&r)
	case f.Found() && k.shard.table.TryOverwriteField(k.index, f.location, value, until):
		k.wrote(f, Overwritten)
	default:
		k.putField(f, value, until)
	}
}

func (k *Key) putField(f *Field, value string, until deadline.Time) {
	if k.object == nil {
		k.install(page.NewHash(k.name, len(f.Name)+len(value)))
	}
	created, before := !f.Found(), k.edit()
	o, location := k.object.Put(f.location, page.Field{Name: f.Name, Value: value, Deadline: until}, &k.shard.group.Config)
	k.store(before, o)
	f.location, f.Deadline = location, until
	k.wrote(f, createdIf(created))
}

// SetFieldDeadline sets the deadline of a field that exists, or deletes the
// field if until has passed.
func (k *Key) SetFieldDeadline(f *Field, until deadline.Time) {
	if k.Passed(until) {
		k.DeleteField(f)
		return
	}
	if k.wants(change.Rescheduled) {
		r := change.Record{Cause: change.Rescheduled, Scope: change.Field, Field: f.Name, Old: k.stateOf(f)}
		r.New = r.Old
		r.New.Deadline = until
		k.record(&r)
	}
	if !k.shard.table.TryExtendField(k.index, f.location, until) {
		before := k.edit()
		k.object.SetFieldDeadline(f.location, until)
		k.store(before, k.object)
	}
	k.wrote(f, Rescheduled)
}

// DeleteField removes a field, and reports whether it existed.
func (k *Key) DeleteField(f *Field) bool {
	k.removeField(f, change.Deleted)
	return f.Found()
}

func (k *Key) removeField(f *Field, cause change.Cause) {
	if f.Found() && k.mayHaveExpired() {
		k.expireUntilAlive(2) // to know whether the hash outlives this field
		*f = k.Find(f.Name)
	}
	last := f.Found() && k.object.Len() == 1
	if k.wants(cause) {
		k.record(&change.Record{
			Cause: cause, Scope: change.Field, Field: f.Name, KeyGone: last, Old: k.stateOf(f),
			Location: f.location, KeyDeadline: k.Deadline(),
		})
	}
	if last {
		k.install(nil)
	} else if f.Found() {
		before := k.edit()
		k.store(before, k.object.Delete(f.location, &k.shard.group.Config))
	}
}

// wrote follows a write to the key's object or, given one, a field.
func (k *Key) wrote(f *Field, write Write) {
	if k.shard.group.Policy != nil {
		k.tellPolicy(f, write)
	}
}

func (k *Key) tellPolicy(f *Field, write Write) {
	if entry := (Entry{Key: k.name}); write != Rescheduled {
		if f != nil {
			entry.Field, entry.IsField = f.Name, true
		}
		k.shard.journal.spare(entry)
	}
	if f != nil || k.IsString() { // a policy knows fields, and not hashes
		k.shard.group.Policy.Wrote(k.shard, k.ref(f), write)
	}
}

func createdIf(isNew bool) Write {
	if isNew {
		return Created
	}
	return Overwritten
}

// edit readies the key's object to be changed in place. store must follow.
func (k *Key) edit() page.Summary {
	before := k.object.Summary()
	k.object = k.shard.table.Edit(k.index)
	return before
}

// store puts the changed object, which may have moved, back in the table.
func (k *Key) store(before page.Summary, o *page.Object) {
	if after := o.Summary(); o != k.object || after != before { // most overwrites and later deadlines change neither
		k.shard.table.Store(k.index, o, before.MinDeadline)
		k.account(before, after, o)
	}
}

// install makes o the key's object. Nil removes the key.
func (k *Key) install(o *page.Object) {
	before := k.object.Summary()
	switch table := &k.shard.table; {
	case k.object == nil && o == nil:
	case k.object == nil:
		k.index = table.Insert(o, k.position)
	case o == nil:
		table.Remove(k.index)
	default:
		table.Store(k.index, o, before.MinDeadline)
	}
	k.account(before, o.Summary(), o)
}

func (k *Key) account(before, after page.Summary, o *page.Object) {
	k.object = o
	// A later deadline alone leaves the index as it is.
	if after.MinDeadline > before.MinDeadline {
		after.MinDeadline = before.MinDeadline
	}
	if after != before {
		k.shard.table.Account(before, after)
		k.shard.dirty = true
	}
}
