package shard

import (
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Key is one call's handle on one key. It holds until the shard is unlocked or
// is changed through another handle.
type Key struct {
	shard    *Shard
	name     string
	object   *page.Object  // nil if the key does not exist
	at       int           // the object's index in the table
	now      deadline.Time // the instant, or zero until the clock is read
	seen     deadline.Time // the shard's latest when a shared holder read the clock
	gone     int           // entries that reaping has removed
	position uint32
	shared   bool // the lock is shared, so nothing may be removed
	writing  bool
	sweeping bool
	// Verb goes into the records of the writes and deletions that follow.
	Verb change.Verb
}

// Field is what a lookup found of one field. It holds until the hash changes. Its value
// comes from [Key.ValueOf], so that a call which does not ask can overwrite it in place.
type Field struct {
	Name     string
	Deadline deadline.Time
	spot     page.Spot
	value    string // if the lookup brought it along
}

// Found reports whether the field exists.
func (f *Field) Found() bool { return f.spot.Found() }

// Open returns a handle on a key whose shard the caller holds exclusively.
func (e *Env) Open(name string, writing bool, now deadline.Time) Key {
	hash := e.Hash(name)
	k := Key{shard: e.ShardOf(hash), writing: writing, now: now}
	k.Open(name, hash)
	return k
}

// Join readies the handle for a shard that the caller holds exclusively, at an
// instant or, given zero, at one still to be read.
func (k *Key) Join(s *Shard, writing bool, now deadline.Time) {
	k.shard, k.shared, k.writing, k.now = s, false, writing, now
}

// JoinShared readies the handle for reading, under a lock that may be shared.
func (k *Key) JoinShared(s *Shard) { k.shard, k.shared = s, true }

// Upgrade tells a reader's handle that the lock, which was shared and then let
// go, is now exclusive. A writer may have come between the two, and the call
// must not see its work from an earlier instant.
func (k *Key) Upgrade() {
	s := k.shard
	if k.shared = false; k.now == 0 { // the instant is still to be read
		return
	}
	if s.latest != k.seen { // if nobody came, a later one only means that the clock has stepped back
		k.now = max(k.now, s.latest)
	}
	s.latest = k.now
}

// Shard returns the shard that the handle last joined, or nil.
func (k *Key) Shard() *Shard { return k.shard }

// HasInstant reports whether the clock has been read.
func (k *Key) HasInstant() bool { return k.now != 0 }

// Now returns the call's instant. It reads the clock the first time only, so a
// call that meets no deadline never does.
func (k *Key) Now() deadline.Time {
	if k.now == 0 {
		k.readClock()
	}
	return k.now
}

func (k *Key) readClock() {
	k.now = k.shard.env.Clock()
	if k.shared {
		k.seen = k.shard.latest
	} else {
		k.shard.latest = k.now
	}
}

// Passed reports whether a deadline is due at the call's instant.
func (k *Key) Passed(until deadline.Time) bool {
	return (k.now == 0 || until <= k.now) && k.passed(until)
}

// passed is kept out of Passed, which so is small enough to be inlined.
//
//go:noinline
func (k *Key) passed(until deadline.Time) bool { return until != deadline.Never && until <= k.Now() }

// Overdue reports whether something under the key may have expired. Under a
// shared lock, the handle is then of no use until Upgrade and another Open.
func (k *Key) Overdue() bool { return k.object != nil && k.Passed(k.object.Due()) }

// Open looks a key up. Under an exclusive lock it also removes the key, if its
// own deadline has passed.
//
// Clearing a big hash of all its due fields could take long, so it is left to
// the lookups that follow, each of which removes as much as its answer needs.
func (k *Key) Open(name string, hash page.Hash) {
	k.Aim(hash)
	k.OpenAimed(name)
}

// Aim is the first half of Open. It starts loading the key's object, and the caller
// may do something else meanwhile.
func (k *Key) Aim(hash page.Hash) {
	k.position = hash.Position()
	if t := k.shard.trail(); t.leadsTo(hash) {
		k.at = int(t.at)
	} else {
		k.at = k.shard.table.FetchObject(k.position)
	}
}

// OpenAimed is the second half. The table may have changed since the first.
func (k *Key) OpenAimed(name string) {
	k.name = name
	k.object, k.at = k.shard.table.FindNear(k.at, name, k.position)
	if !k.shared && k.Passed(k.Deadline()) {
		k.Purge()
	}
}

// IsString reports whether the key holds a string.
func (k *Key) IsString() bool { return k.object != nil && !k.object.IsHash() }

// Resolve finds out whether the key is alive, which a hash is while a field is.
// It reaps as much as that takes.
func (k *Key) Resolve() (alive bool) {
	k.reapUntilAlive(1)
	return k.object != nil
}

// reapUntilAlive reaps until that many fields are known to be alive, or until
// nothing is due and so the hash's count is the truth.
func (k *Key) reapUntilAlive(fields int) {
	for k.Overdue() && k.object.KnownAlive(k.now) < fields {
		if _, alive := k.reapNext(); alive >= fields {
			return
		}
	}
}

// Purge removes all that is due under the key.
func (k *Key) Purge() {
	for k.Overdue() {
		k.reapNext()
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
	if !k.shared && k.Overdue() {
		if k.writing { // a hash that has ended must not be written to
			k.reapUntilAlive(1)
		}
		k.purgePage(hash.Position())
	}
	f.Name, f.value = name, ""
	if k.object == nil {
		f.Deadline, f.spot = deadline.Never, page.Vacancy(hash)
		return
	}
	if t := k.shard.trail(); t != nil { // a transaction needs the value, if only for its rollback
		f.value, f.Deadline, f.spot = k.object.FindNear(t.field, name, hash)
	} else {
		f.Deadline, f.spot = k.object.Locate(name, hash)
	}
}

// ValueOf returns a field's value, or "" if it was not found. It must come before the
// hash is next written to; only a new deadline may come between.
func (k *Key) ValueOf(f *Field) string {
	if f.value == "" && f.spot.Found() {
		return k.object.ValueAt(f.spot)
	}
	return f.value
}

// purgePage leaves nothing due in the page at position. It takes a loop because
// a reaped page may merge with one that is not.
func (k *Key) purgePage(position uint32) {
	for k.object != nil && k.Passed(k.object.DueAt(position)) {
		k.reapPage(position, k.now)
	}
}

// Page visits the live fields of the page at cursor, and returns the next cursor.
func (k *Key) Page(cursor uint32, visit func(page.Field)) uint64 {
	if k.purgePage(cursor); k.object == nil {
		return page.End
	}
	env := k.shard.env
	if env.Policy != nil {
		for use := range k.shard.table.PageUses(k.at, cursor) {
			env.Policy.Read(use)
		}
	}
	return k.object.Page(cursor, &env.Config, visit)
}

// reapNext reaps the key's earliest page or, once no field is due, removes the
// key, which must then be due itself. It returns how many fields it looked at and
// how many of them are alive.
//
// Fields that were due before their key go first, as they would have under a
// punctual sweeper, and may take the key with them.
func (k *Key) reapNext() (looked, alive int) {
	keyDeadline := k.object.Deadline()
	cutoff := min(k.now, keyDeadline)
	if k.object.FieldsDue() > cutoff {
		k.count(change.Expired, 1)
		k.shard.counts.expiredKeys++
		k.removeKey(change.Expired)
		return 1, 0
	}
	if k.object.KnownDue(cutoff) && k.shard.env.Feed.Wanted()&change.Expired == 0 {
		k.reapAll()
		return 1, 0
	}
	gone, kept := k.reapPage(k.object.FirstDue(), cutoff)
	if keyDeadline <= k.now {
		return gone + kept, 0
	}
	return gone + kept, kept
}

// Hit counts a read that found a string or, given one, a field.
func (k *Key) Hit(f *Field) {
	k.shard.hits.Add(1)
	if policy := k.shard.env.Policy; policy != nil {
		policy.Read(k.use(f))
	}
}

// CountRead counts a hit or a miss, and tells the policy nothing.
func (k *Key) CountRead(hit bool) {
	if hit {
		k.shard.hits.Add(1)
	} else {
		k.shard.Misses.Add(1)
	}
}

func (k *Key) use(f *Field) page.Use {
	if f == nil {
		return k.shard.table.Use(k.at, page.Vacancy(0))
	}
	return k.shard.table.Use(k.at, f.spot)
}
