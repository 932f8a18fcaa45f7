package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// measure is what the totals and the deadline index know of an object.
type measure struct {
	bytes, fields int
	due           deadline.Time
	expiring      bool // the key has a deadline of its own
}

func measureOf(o *page.Object) measure {
	if o == nil {
		return measure{}
	}
	bytes, fields, due := o.Measure()
	return measure{bytes, fields, due, o.Deadline() != deadline.Never}
}

// edit readies the key's object to be changed in place. store must follow.
func (k *Key) edit() measure {
	before := measureOf(k.object)
	k.object = k.shard.table.Edit(k.at)
	return before
}

// store files the changed object, which may have moved.
func (k *Key) store(before measure, o *page.Object) {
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
	after, s := measureOf(o), k.shard
	if after == before {
		return
	}
	s.objectBytes += int64(after.bytes - before.bytes)
	s.dirty = true
	// The counts are on a cache line of their own, not to be claimed for nothing.
	if after.fields != before.fields {
		s.counts.fields += int64(after.fields - before.fields)
	}
	if after.expiring && !before.expiring {
		s.counts.expiring++
	} else if before.expiring && !after.expiring {
		s.counts.expiring--
	}
}
