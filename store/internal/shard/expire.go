package shard

import (
	"cmp"
	"math"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// mayHaveExpired reports whether the lower bound on the key's deadlines has passed. It never
// has under a shared lock, once Lock has returned.
func (k *Key) mayHaveExpired() bool { return k.object != nil && k.Passed(k.object.MinDeadline()) }

// Purge removes all that has expired under the key.
func (k *Key) Purge() {
	for k.mayHaveExpired() {
		k.expireNext()
	}
}

// expireUntilAlive removes expired fields until that many are known to be alive, or until none
// is left and so the hash's count is the truth.
func (k *Key) expireUntilAlive(fields int) {
	for k.mayHaveExpired() && k.object.KnownAlive(k.now) < fields {
		if _, alive := k.expireNext(); alive >= fields {
			return
		}
	}
}

// purgePage leaves nothing expired in the page at position. It takes a loop because a page that
// has lost fields may merge with another.
func (k *Key) purgePage(position uint32) {
	for k.object != nil && k.Passed(k.object.MinDeadlineAt(position)) {
		k.expirePage(position, k.now)
	}
}

// expireNext clears the key's earliest page or, once no field has expired, removes the key,
// which must then have expired itself. It returns how many fields it looked at and how many of
// them are alive.
//
// Fields that expired before their key go first, as they would have under a punctual sweeper,
// and may take the key with them.
func (k *Key) expireNext() (looked, alive int) {
	s, keyDeadline := k.shard, k.object.Deadline()
	cutoff := min(k.now, keyDeadline)
	switch {
	case k.object.MinFieldDeadline() > cutoff:
		k.countExpired(1)
		s.Stats.ExpiredKeys.Add(1)
		k.removeKey(change.Expired)
		return 1, 0
	case k.object.KnownExpired(cutoff) && !s.group.publishes(k.name, change.Expired): // so it can go in one step
		k.countExpired(k.object.Len())
		s.watches.notify(k.name)
		k.install(nil)
		return 1, 0
	}
	gone, kept := k.expirePage(k.object.Soonest(), cutoff)
	if keyDeadline <= k.now {
		return gone + kept, 0
	}
	return gone + kept, kept
}

// expirePage removes the fields that have expired by cutoff from the page at position.
func (k *Key) expirePage(position uint32, cutoff deadline.Time) (removed, kept int) {
	var room page.FieldBuffer
	before := k.edit()
	o, gone, kept := k.object.RemoveExpired(position, cutoff, &room, &k.shard.group.Config)
	k.store(before, o)
	k.countExpired(len(gone))
	if k.wants(change.Expired) {
		slices.SortStableFunc(gone, func(a, b page.Field) int { return cmp.Compare(a.Deadline, b.Deadline) })
		for i, f := range gone {
			k.record(&change.Record{
				Cause: change.Expired, Scope: change.Field, Field: f.Name, KeyGone: i == len(gone)-1 && o.Len() == 0,
				Old: change.State{Exists: true, Value: f.Value, Deadline: f.Deadline},
			})
		}
	}
	if o.Len() == 0 {
		k.install(nil)
	}
	return len(gone), kept
}

func (k *Key) countExpired(entries int) {
	if k.sweeping {
		k.shard.Stats.Swept.Add(int64(entries))
	} else {
		k.shard.Stats.ExpiredLazily.Add(int64(entries))
	}
}

// sliceSize is about how many entries one slice of a sweep looks at. It ends
// with a whole page.
const sliceSize = 16

// Sweep removes a slice of what has expired by cutoff, earliest first, and returns how
// many keys and fields reached their own deadline. The caller is the sweeper.
func (s *Shard) Sweep(cutoff deadline.Time) int {
	before := s.Stats.Swept.Load()
	s.expire(Key{now: min(cutoff, s.group.Clock()), sweeping: true}, sliceSize) // the clock may have stepped back since
	return int(s.Stats.Swept.Load() - before)
}

// Yield follows a slice's Unlock. It lets in whoever has been waiting, before
// the next slice takes the lock straight back.
func (s *Shard) Yield() {
	if s.mu.wanted.Load() {
		s.mu.wanted.Store(false)
		pause()
	}
}

// Reclaim is Sweep for a call that needs the memory.
func (s *Shard) Reclaim(now deadline.Time) { s.expire(Key{now: now}, sliceSize) }

// Purge removes all that has expired.
func (s *Shard) Purge(now deadline.Time) { s.expire(Key{now: now}, math.MaxInt) }

// expire works through the table with k, until it has looked at budget entries.
func (s *Shard) expire(k Key, budget int) {
	k.shard = s
	for budget > 0 && s.table.MinDeadline() <= k.now {
		s.dirty = true // even if all that changes is the index
		index, found, looked := s.table.NextExpired(k.now)
		budget -= looked + 1
		if !found {
			continue
		}
		k.openAt(index)
		for more := true; more; more = budget > 0 && k.mayHaveExpired() {
			looked, _ := k.expireNext()
			budget -= looked + 1
		}
	}
}

func (k *Key) openAt(index int) {
	k.index = index
	k.object, k.position = k.shard.table.At(index)
	k.name = k.object.Key()
}

// CountExpired adds up the keys and fields that have expired and are still there, with about
// the bytes that they hold.
func (s *Shard) CountExpired(now deadline.Time) (entries, bytes int64) {
	for bucket, bound := range s.table.BucketsByDeadline() {
		if bound > now {
			break
		}
		for index := range s.table.Bucket(bucket) {
			o, _ := s.table.At(index)
			if o.Deadline() <= now {
				entries, bytes = entries+1, bytes+int64(o.Bytes())
				continue
			}
			for position, bound := range o.PagesByDeadline() {
				if bound > now {
					break
				}
				o.Page(position, &s.group.Config, func(f page.Field) {
					if f.Deadline <= now {
						entries, bytes = entries+1, bytes+int64(len(f.Name)+len(f.Value)+page.BytesPerField)
					}
				})
			}
		}
	}
	return entries, bytes
}
