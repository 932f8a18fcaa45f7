package shard

import (
	"context"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Key is one call's handle on one key. It is good until the shard is unlocked or
// is changed through another handle.
type Key struct {
	shard    *Shard
	name     string
	object   *page.Object  // nil if the key does not exist
	index    int           // of the object, in the table
	now      deadline.Time // the call's instant, or zero until the clock is read
	position uint32
	mode     Mode // how the handle holds the lock; Unlocked if that is a transaction's
	sweeping bool
	// Writing says that the call may change the key.
	Writing bool
	// Verb goes into the records of the writes and deletions that follow.
	Verb change.Verb
}

// Field is what a lookup found of one field. It is good until the hash changes. Its value
// comes from [Key.ValueOf], so that a call which does not ask can overwrite it in place.
type Field struct {
	Name     string
	Deadline deadline.Time
	location page.Location
}

// Found reports whether the field exists.
func (f *Field) Found() bool { return f.location.Found() }

// Lock locks a key's shard, and makes k a handle on the key. Unless it fails, as [Shard.Lock]
// does, [Key.Unlock] must follow. A reader who asks for Shared gets Exclusive if something
// under the key may have expired.
func (g *Group) Lock(ctx context.Context, k *Key, name string, mode Mode) error {
	hash := g.Hash(name)
	s := g.ShardOf(hash)
	if s.prefetcher.Large() {
		s.prefetcher.PrefetchEntry(hash.Position())
	}
	if err := s.Lock(ctx, mode); err != nil {
		return err
	}
	k.shard, k.name, k.position, k.mode, k.now = s, name, hash.Position(), mode, 0
	if s.prefetcher.Large() {
		k.now = s.prefetch(k.position)
	}
	k.object, k.index = s.table.Find(name, k.position) // as lookUp does, but that a reader may not remove
	if mode == Shared && k.mayHaveExpired() {
		return k.upgrade(ctx)
	}
	if k.Passed(k.Deadline()) {
		k.Purge()
	}
	return nil
}

// prefetch starts loading a key's object. If the call is likely to need the time, it reads the
// clock while the object is on its way, and otherwise it returns zero.
func (s *Shard) prefetch(position uint32) deadline.Time {
	if s.table.PrefetchObject(position); s.table.MinDeadline() == deadline.Never {
		return 0
	}
	return s.group.Clock()
}

// upgrade trades a shared lock for the exclusive one.
func (k *Key) upgrade(ctx context.Context) error {
	s, version := k.shard, k.shard.version
	s.mu.unlockShared()
	k.mode = Unlocked
	if err := s.Lock(ctx, Exclusive); err != nil {
		return err
	}
	if k.mode = Exclusive; s.version != version {
		k.now = 0 // a writer came between the two, whose work must not be seen at an earlier instant
	}
	k.lookUp()
	return nil
}

// Open returns a handle for writing on a key whose shard the caller holds exclusively, at the
// given instant.
func (g *Group) Open(name string, now deadline.Time) Key {
	k := Key{Writing: true}
	g.OpenHashed(&k, name, g.Hash(name), now)
	return k
}

// At returns a handle on no key, which only knows an instant.
func At(now deadline.Time) Key { return Key{now: now} }

// OpenHashed is Open for a caller who has the key's hash.
func (g *Group) OpenHashed(k *Key, name string, hash page.Hash, now deadline.Time) {
	k.shard, k.name, k.position, k.now = g.ShardOf(hash), name, hash.Position(), now
	k.lookUp()
}

// lookUp finds the key, and removes it if its own deadline has passed. Clearing a big hash of all
// its expired fields could take long, so that is left to the lookups that follow, each of which
// removes as much as its answer needs.
func (k *Key) lookUp() {
	k.object, k.index = k.shard.table.Find(k.name, k.position)
	if k.Passed(k.Deadline()) {
		k.Purge()
	}
}

// Unlock releases the lock, unless that is a transaction's. See [Shard.Unlock].
func (k *Key) Unlock(pending *Pending) {
	switch k.mode {
	case Shared:
		k.shard.mu.unlockShared()
	case Exclusive:
		k.shard.Unlock(pending)
	}
	k.mode = Unlocked
}

// Shard returns the key's shard.
func (k *Key) Shard() *Shard { return k.shard }

// Name returns the key.
func (k *Key) Name() string { return k.name }

// Now returns the call's instant. It reads the clock the first time only, so a
// call that meets no deadline never does.
func (k *Key) Now() deadline.Time {
	if k.now == 0 {
		k.now = k.shard.group.Clock()
	}
	return k.now
}

// Passed reports whether a deadline has come by the call's instant.
func (k *Key) Passed(until deadline.Time) bool {
	return (k.now == 0 || until <= k.now) && k.passed(until)
}

// passed is kept out of Passed, which so is small enough to be inlined.
//
//go:noinline
func (k *Key) passed(until deadline.Time) bool { return until != deadline.Never && until <= k.Now() }

// IsString reports whether the key holds a string.
func (k *Key) IsString() bool { return k.object != nil && !k.object.IsHash() }

// Exists reports whether the key is alive, which a hash is while a field is.
func (k *Key) Exists() bool {
	if k.mayHaveExpired() {
		k.expireUntilAlive(1)
	}
	return k.object != nil
}

// Object returns the key's object with nothing expired left in it, or nil. The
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

// PeekValue is Value for a caller who is done with the string before the next write, which can
// then overwrite it in place.
func (k *Key) PeekValue() string { return k.object.PeekValue() }

// Find looks up a field of a key that holds no string. It first removes what has expired in the
// field's page.
func (k *Key) Find(name string) Field {
	hash := k.shard.group.Hash(name)
	if k.object != nil && k.Passed(k.object.MinDeadline()) { // mayHaveExpired, without a call
		if k.Writing { // a hash that has ended must not be written to
			k.expireUntilAlive(1)
		}
		k.purgePage(hash.Position())
	}
	if k.object == nil {
		return Field{name, deadline.Never, page.Missing(hash)}
	}
	until, location := k.object.Find(name, hash)
	return Field{name, until, location}
}

// ValueOf returns the value of a field that was found. It must come before the hash is next
// written to; only a new deadline may come between.
func (k *Key) ValueOf(f *Field) string { return k.object.ValueAt(f.location) }

// PeekValueOf is to ValueOf as PeekValue is to Value.
func (k *Key) PeekValueOf(f *Field) string { return k.object.PeekValueAt(f.location) }

// Page visits the live fields of the page at cursor, and returns the next cursor.
func (k *Key) Page(cursor uint32, visit func(page.Field)) uint64 {
	if k.purgePage(cursor); k.object == nil {
		return page.End
	}
	g := k.shard.group
	if g.Policy != nil {
		for entry := range k.shard.table.PageRefs(k.index, cursor) {
			g.Policy.Read(entry)
		}
	}
	return k.object.Page(cursor, &g.Config, visit)
}

// Hit counts a read that found a string or, given one, a field.
func (k *Key) Hit(f *Field) {
	k.shard.Hits.Add(1)
	if policy := k.shard.group.Policy; policy != nil {
		policy.Read(k.ref(f))
	}
}

// CountRead counts a hit or a miss, and tells the policy nothing.
func (k *Key) CountRead(hit bool) {
	if hit {
		k.shard.Hits.Add(1)
	} else {
		k.shard.Misses.Add(1)
	}
}

func (k *Key) ref(f *Field) page.Ref {
	if f == nil {
		return k.shard.table.Ref(k.index, page.Missing(0))
	}
	return k.shard.table.Ref(k.index, f.location)
}
