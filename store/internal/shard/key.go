package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/events"
	"github.com/wilt/wilt/store/internal/page"
)

// Key is one call's handle on one key. It holds until the shard is unlocked or
// is changed through another handle.
type Key struct {
	shard    *Shard
	name     string
	object   *page.Object // nil if the key does not exist
	at       int
	now      deadline.Time // zero until the clock is read
	position uint32
	shared   bool // only the read lock is held
	writing  bool
	sweeping bool
	gone     int // entries that reaping has removed
}

// Field is what a lookup found of one field. It holds until the hash changes.
type Field struct {
	page.Field
	spot page.Spot
}

// Found reports whether the field exists.
func (f *Field) Found() bool { return f.spot.Found() }

// Acquire locks the shard for one call, which Release must end. A reader takes
// only the read lock, unless its reads leave stamps.
func (k *Key) Acquire(s *Shard, writing bool) {
	if k.shared { // since a Glance
		return
	}
	k.shard, k.writing = s, writing
	if k.shared = !writing && !s.env.Stamped; k.shared {
		s.mu.rLock()
	} else {
		s.mu.lock()
	}
}

// Release ends what Acquire began, and reports as [Shard.Unlock] does.
func (k *Key) Release() (crowded bool) {
	if k.shared {
		k.shard.mu.rUnlock()
		return false
	}
	return k.shard.Unlock()
}

// Join readies the handle for a shard whose write lock the caller holds.
func (k *Key) Join(s *Shard, writing bool, now deadline.Time) {
	k.shard, k.writing, k.now = s, writing, now
}

// Now returns the call's instant. It reads the clock the first time only, so a
// call that meets no deadline never does.
func (k *Key) Now() deadline.Time {
	if k.now == 0 {
		k.now = k.shard.env.Clock()
		if !k.shared {
			k.shard.latest = k.now
		}
	}
	return k.now
}

// Passed reports whether a deadline is due at the call's instant.
func (k *Key) Passed(until deadline.Time) bool { return until != deadline.Never && until <= k.Now() }

// Open looks a key up, and removes it if its own deadline has passed.
//
// Clearing a big hash of all its due fields could take long, so it is left to
// the lookups that follow, each of which removes as much as its answer needs.
func (k *Key) Open(name string, hash page.Hash) {
	k.name, k.position = name, hash.Position()
	k.object, k.at = k.shard.table.Find(name, k.position)
	if !k.overdue() {
		return
	}
	if k.shared {
		k.upgrade()
	}
	if k.object != nil && k.Passed(k.object.Deadline()) {
		k.Purge()
	}
}

// Glance is a whole call, from lock to unlock, if it finds a live field. It
// leaves the field's neighbours to the sweeper, and so never needs the write lock.
//
// Otherwise the call must go on with Acquire and Open. It keeps the read lock
// for them, so that they work at the instant that it may have read.
func (k *Key) Glance(s *Shard, name string, hash page.Hash, field string, counts bool) (value string, until deadline.Time, alive bool) {
	k.shard, k.shared = s, true
	s.mu.rLock()
	fieldHash := s.env.Hash(field)
	o, _ := s.table.Find(name, hash.Position())
	if o == nil || !o.IsHash() {
		return "", 0, false
	}
	value, until, spot := o.Find(field, fieldHash)
	if !spot.Found() || k.Passed(min(until, o.Deadline())) {
		return "", 0, false
	}
	if counts {
		k.CountRead(true)
	}
	s.mu.rUnlock()
	return value, until, true
}

func (k *Key) overdue() bool { return k.object != nil && k.Passed(k.object.Due()) }

// upgrade trades the read lock for the write lock. A writer may come between
// the two, and the call must not then see its work from an earlier instant.
func (k *Key) upgrade() {
	s := k.shard
	seen := s.latest
	s.mu.rUnlock()
	s.mu.lock()
	k.shared = false
	if s.latest != seen {
		k.now = max(k.now, s.latest)
	}
	s.latest = k.now
	k.object, k.at = s.table.Find(k.name, k.position)
}

// IsString reports whether the key holds a string.
func (k *Key) IsString() bool { return k.object != nil && !k.object.IsHash() }

// Exists reports whether the key is alive, which a hash is while a field is.
func (k *Key) Exists() bool {
	k.settle(1)
	return k.object != nil
}

// settle reaps until that many fields are known to be alive, or until nothing is
// due and so the hash's count is the truth.
func (k *Key) settle(fields int) {
	for k.overdue() && k.object.KnownAlive(k.now) < fields {
		if _, alive := k.reapNext(k.now, events.Expired); alive >= fields {
			return
		}
	}
}

// Purge removes all that is due under the key.
func (k *Key) Purge() {
	for k.overdue() {
		k.reapNext(k.now, events.Expired)
	}
}

// Object returns the key's object with nothing due left in it, or nil. The
// caller must not change it.
func (k *Key) Object() *page.Object {
	k.Purge()
	return k.object
}

// Deadline returns the key's own deadline, or Never if there is no key.
func (k *Key) Deadline() deadline.Time {
	if k.object == nil {
		return deadline.Never
	}
	return k.object.Deadline()
}

// Value returns the value of a key that holds a string.
func (k *Key) Value() string { return k.object.Value() }

// Find looks up a field of a key that holds no string.
func (k *Key) Find(f *Field, name string) {
	hash := k.shard.env.Hash(name)
	if !k.shared && k.overdue() { // Open has vouched for what a shared lock finds
		if k.writing { // a hash that has ended must not be written to
			k.settle(1)
		}
		k.purgePage(hash.Position())
	}
	f.Name = name
	if k.object == nil {
		f.Value, f.Deadline, f.spot = "", deadline.Never, page.Vacancy(hash)
		return
	}
	f.Value, f.Deadline, f.spot = k.object.Find(name, hash)
}

// purgePage leaves nothing due in the page at position. It takes a loop because
// a reaped page may merge with one that is not.
func (k *Key) purgePage(position uint32) {
	for k.object != nil && k.Passed(k.object.DueAt(position)) {
		k.reapPage(position, k.now, events.Expired)
	}
}

// Page visits the live fields of the page at cursor, and returns the next cursor.
func (k *Key) Page(cursor uint32, visit func(page.Field)) uint64 {
	if k.purgePage(cursor); k.object == nil {
		return page.End
	}
	env := k.shard.env
	if env.Stamped {
		k.object.TouchPage(cursor, env.readStamp())
	}
	return k.object.Page(cursor, &env.Config, visit)
}

// reapNext removes the key's earliest page of fields that are due by cutoff or,
// once there are none, the key if it is due. It returns how many fields it
// looked at and how many of them are alive.
//
// Fields that were due before their key go first, as they would have under a
// punctual sweeper, and may take the key with them.
func (k *Key) reapNext(cutoff deadline.Time, cause events.Cause) (looked, alive int) {
	keyDeadline := k.object.Deadline()
	fieldCutoff := min(cutoff, keyDeadline)
	if k.object.FieldsDue() > fieldCutoff {
		k.count(cause, 1)
		k.removeKey(cause)
		return 1, 0
	}
	if cause == events.Expired && k.object.KnownDue(fieldCutoff) && !k.shard.env.Hub.Wants(cause) {
		k.reapAll()
		return 1, 0
	}
	gone, kept := k.reapPage(k.object.FirstDue(), fieldCutoff, cause)
	if keyDeadline <= cutoff {
		return gone + kept, 0
	}
	return gone + kept, kept
}

// Hit counts a read that found a string or, given one, a field.
func (k *Key) Hit(f *Field) {
	k.CountRead(true)
	if k.shard.env.Stamped {
		k.touch(f, (*Env).readStamp)
	}
}

// Miss counts a read that found nothing.
func (k *Key) Miss() { k.CountRead(false) }

// CountRead counts a hit or a miss.
func (k *Key) CountRead(hit bool) {
	if hit {
		k.shard.Hits.Add(1)
	} else {
		k.shard.Misses.Add(1)
	}
}
