package shard

import "github.com/wilt/wilt/store/internal/page"

// edit readies the key's object to be changed in place. store must follow.
func (k *Key) edit() page.Measure {
	before := k.object.Measure()
	k.object = k.shard.table.Edit(k.at)
	return before
}

// store files the changed object, which may have moved.
func (k *Key) store(before page.Measure, o *page.Object) {
	if o != k.object || o.Measure() != before { // most overwrites and later deadlines change neither
		k.shard.table.Store(k.at, o, before.Due)
		k.account(before, o)
	}
}

// install makes o the key's object. Nil removes the key.
func (k *Key) install(o *page.Object) {
	before := k.object.Measure()
	switch table := &k.shard.table; {
	case k.object == nil && o == nil:
	case k.object == nil:
		k.at = table.Insert(o, k.position)
	case o == nil:
		table.Remove(k.at)
	default:
		table.Store(k.at, o, before.Due)
	}
	k.account(before, o)
}

func (k *Key) account(before page.Measure, o *page.Object) {
	k.object = o
	after, s := o.Measure(), k.shard
	if after == before {
		return
	}
	s.objectBytes += int64(after.Bytes - before.Bytes)
	s.dirty = true
	// The counts are on a cache line of their own, not to be claimed for nothing.
	if after.Fields != before.Fields {
		s.counts.fields += int64(after.Fields - before.Fields)
	}
	if after.Expiring && !before.Expiring {
		s.counts.expiring++
	} else if before.Expiring && !after.Expiring {
		s.counts.expiring--
	}
}
