package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// Put makes o the key's object, in place of whatever it holds.
func (k *Key) Put(o *page.Object) {
	k.Purge()
	if k.shard.observed(events.Replaced) {
		k.noteKey(events.Replaced, false)
	}
	k.install(o)
	k.touchWritten(nil)
}

// PutString makes the key a string, or deletes it if until has passed.
func (k *Key) PutString(value string, until deadline.Time) {
	if k.Passed(until) {
		k.Delete()
		return
	}
	k.Put(page.NewString(k.name, value, until))
}

// Append adds to the value of a key that holds a string.
func (k *Key) Append(suffix string) {
	k.noteKey(events.Replaced, false)
	before := k.edit()
	k.commit(before, k.object.Append(suffix))
	k.touchWritten(nil)
}

// SetDeadline sets the deadline of a key that exists, or deletes the key if
// until has passed.
func (k *Key) SetDeadline(until deadline.Time) {
	if k.Passed(until) {
		k.Delete()
		return
	}
	if k.shard.observed(0) {
		k.noteDeadline(nil)
	}
	before := k.edit()
	k.object.SetDeadline(until)
	k.commit(before, k.object)
	k.touchWritten(nil)
}

// Delete removes the key, and reports whether it existed.
func (k *Key) Delete() bool {
	if k.Purge(); k.object == nil {
		k.shard.alertLoads(k.name, nil)
		return false
	}
	k.removeKey(events.Deleted)
	return true
}

// PutField gives a field a value, or deletes it if until has passed.
func (k *Key) PutField(f *Field, value string, until deadline.Time) {
	if k.Passed(until) {
		k.DeleteField(f)
		return
	}
	config := &k.shard.env.Config
	if k.object == nil {
		k.logKey()
		k.install(page.NewHash(k.name, len(f.Name)+len(value), config))
	}
	if k.shard.observed(events.Replaced) {
		k.noteField(f, events.Replaced, false)
	}
	before := k.edit()
	o, spot := k.object.Put(f.spot, page.Field{Name: f.Name, Value: value, Deadline: until}, config)
	k.commit(before, o)
	f.spot = spot
	k.touchWritten(f)
}

// SetFieldDeadline sets the deadline of a field that exists, or deletes the
// field if until has passed.
func (k *Key) SetFieldDeadline(f *Field, until deadline.Time) {
	if k.Passed(until) {
		k.DeleteField(f)
		return
	}
	if k.shard.observed(0) {
		k.noteDeadline(f)
	}
	before := k.edit()
	k.object.SetFieldDeadline(f.spot, until)
	k.commit(before, k.object)
	k.touchWritten(f)
}

// DeleteField removes a field, and reports whether it existed.
func (k *Key) DeleteField(f *Field) bool {
	if !f.Found() {
		k.shard.alertLoads(k.name, f)
		return false
	}
	k.removeField(f, events.Deleted)
	return true
}

func (k *Key) removeKey(cause events.Cause) {
	k.noteKey(cause, true)
	k.install(nil)
}

func (k *Key) removeField(f *Field, cause events.Cause) {
	if k.overdue() {
		k.settle(2) // to know whether the hash outlives this field
		k.Find(f, f.Name)
	}
	last := k.object.Len() == 1
	k.noteField(f, cause, last)
	before := k.edit()
	k.commit(before, k.object.Delete(f.spot, &k.shard.env.Config))
	if last {
		k.logKey() // the empty hash remembers the key's deadline
		k.install(nil)
	}
}

// reapPage removes the fields that are due by cutoff from the page at position.
func (k *Key) reapPage(position uint32, cutoff deadline.Time, cause events.Cause) (removed, kept int) {
	var batch page.Batch
	before := k.edit()
	o, gone, kept := k.object.Reap(position, cutoff, &batch, &k.shard.env.Config)
	k.commit(before, o)
	k.count(cause, len(gone))
	k.noteReaped(gone, cause)
	if o.Len() == 0 {
		k.install(nil)
	}
	return len(gone), kept
}

// reapAll removes a hash whose fields have all expired, and tells no subscriber.
func (k *Key) reapAll() {
	k.count(events.Expired, k.object.Len())
	k.shard.alert(k.name, nil, events.Expired)
	k.install(nil)
}

// count tallies entries that expired or were evicted.
func (k *Key) count(cause events.Cause, entries int) {
	k.gone += entries
	switch counts := &k.shard.counts; {
	case cause == events.Evicted:
		counts.evicted += int64(entries)
	case k.sweeping:
		counts.swept += int64(entries)
	default:
		counts.expiredLazily += int64(entries)
	}
}

// measure is what the totals and the index know of an object.
type measure struct {
	bytes, fields int
	due           deadline.Time
}

func measureOf(o *page.Object) measure {
	if o == nil {
		return measure{}
	}
	return measure{o.Bytes(), o.Len(), o.Due()}
}

// edit readies the key's object to be changed in place. commit must follow.
func (k *Key) edit() measure {
	before := measureOf(k.object)
	if k.shard.table.Shares(k.at) {
		k.object = k.object.Clone(k.object.Key())
	}
	return before
}

func (k *Key) commit(before measure, o *page.Object) {
	k.shard.table.Store(k.at, o, before.due)
	k.account(before, o)
}

// install makes o the key's object. Nil removes the key.
func (k *Key) install(o *page.Object) {
	before := measureOf(k.object)
	switch table := &k.shard.table; {
	case k.object == nil && o == nil:
	case k.object == nil:
		k.at = table.Insert(o, k.position)
	case o == nil:
		table.Remove(k.at)
	default:
		table.Store(k.at, o, before.due)
	}
	k.account(before, o)
}

func (k *Key) account(before measure, o *page.Object) {
	k.object = o
	if after := measureOf(o); after != before {
		k.shard.objectBytes += int64(after.bytes - before.bytes)
		if after.fields != before.fields { // or its cache line would be claimed for nothing
			k.shard.counts.fields += int64(after.fields - before.fields)
		}
		k.shard.dirty = true
	}
}
