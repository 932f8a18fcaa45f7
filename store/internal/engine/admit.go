package engine

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/shard"
)

// Size is about how many bytes a write adds. That of a deletion or a new deadline is zero.
type Size int64

const (
	// MaxStringBytes is store.MaxStringBytes.
	MaxStringBytes = 512 << 20
	// TooLarge is the size of a write that has a text past that.
	TooLarge Size = -1

	entryOverhead Size = 16
)

// ErrStringTooLarge refuses a write that is TooLarge.
var ErrStringTooLarge = fmt.Errorf("%w: a key, field or value is over %d bytes", errs.ErrTooLarge, MaxStringBytes)

// SizeOf returns the size of the write of one entry.
func SizeOf(key, field, value string) Size {
	if max(len(key), len(field), len(value)) > MaxStringBytes {
		return TooLarge
	}
	return Size(len(key)) + Size(len(field)) + Size(len(value)) + entryOverhead
}

// Outweighs reports whether an entry of this size is too large for the store to evict for.
func (db *DB) Outweighs(size Size) bool { return db.cap != nil && db.cap.Outweighs(int64(size)) }

// mayRefuse reports whether the store has anything that could refuse a write.
func (db *DB) mayRefuse() bool { return db.Group.Log != nil || db.cap != nil || db.Hub.AnyFull() }

// admit refuses a write outside a transaction that the log, an event queue or the cap cannot
// take. To find room it may let go of the lock, and then takes it again at a later instant.
func (c *Caller) admit(k *Key, want Type, when expiry.When, size Size) error {
	for reclaimed := false; ; {
		if log := c.Group.Log; log != nil {
			if err := log.Refusal(size == 0 || c.reserve); err != nil {
				return err
			}
		}
		if c.Hub.AnyFull() && c.Hub.Refuses(k.Name(), k.causes(size)) {
			return errs.ErrBacklog
		}
		unlocked, err := c.findRoom(k, size, &reclaimed)
		if err != nil || !unlocked {
			k.after.admitted = err == nil
			return err
		}
		if err := c.Group.Lock(c.ctx, &k.Key, k.Name(), shard.Exclusive); err != nil {
			return err
		}
		if err := k.setUntil(want, when, size); err != nil {
			return err
		}
	}
}

// causes returns those of the events that a write may give, now or when what it stores goes.
// A deletion has none to speak of, since its events only take the place of data.
func (k *Key) causes(size Size) change.Cause {
	switch {
	case size > 0:
		return change.All &^ change.Rescheduled
	case k.Until != Keep && !k.Deletes():
		return change.Rescheduled
	default:
		return 0
	}
}

func (c *Caller) needsRoom(size Size) bool {
	return c.cap != nil && size > 0 && (!c.reserve || c.Options.Eviction != evict.None)
}

// findRoom admits a write under the cap, by the protocol of package evict. If that takes work
// or waiting, it unlocks and does so. Reclaimed says that no more
// expired data is to be had.
func (c *Caller) findRoom(k *Key, size Size, reclaimed *bool) (unlocked bool, err error) {
	if !c.needsRoom(size) {
		return false, nil
	}
	w := evict.Write{Key: k.Name(), Size: int64(size), Held: k.Shard().Bit()}
	if !*reclaimed && c.cap.NeedsExpired(w) {
		if _, earliest := c.Group.Earliest(shard.All); k.Passed(earliest) {
			k.Unlock(&k.after.Pending)
			k.after.Pending = c.cap.Reclaim(w.Size, k.Now(), 0, k.after.Pending)
			*reclaimed = !c.cap.Fits(w.Size)
			return true, nil
		}
	}
	if !c.cap.Admits(w) {
		return false, errs.ErrFull
	}
	var ok bool
	if k.after.reserved, ok = c.cap.Reserve(w.Size); ok {
		return false, nil
	}
	k.Unlock(&k.after.Pending)
	return true, c.awaitRoom(size)
}

func (c *Caller) awaitRoom(size Size) error {
	if err := c.Reentry(); err != nil { // an evictor may be waiting for its shards
		return err
	}
	return c.cap.Wait(c.ctx, int64(size))
}

// writeInTransaction is step 1 of a transaction's write to one key.
func (c *Caller) writeInTransaction(k *Key, name string, want Type, when expiry.When, size Size) error {
	hash, err := c.declared(name, true)
	if err != nil {
		return err
	}
	tx := c.tx
	c.Group.OpenHashed(&k.Key, name, hash, tx.Now)
	if err := k.setUntil(want, when, size); err != nil {
		return err
	}
	if err := tx.admit(name, k.causes(size), size); err != nil || !c.needsRoom(size) {
		return err
	}
	err = tx.findRoom(name, size)
	c.Group.OpenHashed(&k.Key, name, hash, tx.Now) // which may have moved meanwhile
	return err
}

// Admit is step 1 of a write that stores something under each of the keys. It returns the
// deadline that when stands for, and ends every handle.
func (tx *Transaction) Admit(when expiry.When, size Size, keys ...string) (until deadline.Time, err error) {
	k := Key{Key: shard.At(tx.Now)}
	if err := k.setUntil(Any, when, size); err != nil {
		return 0, err
	}
	for _, key := range keys {
		if err := tx.admit(key, change.All, size); err != nil {
			return 0, err
		}
	}
	if tx.caller.needsRoom(size) {
		err = tx.findRoom("", size)
	}
	return k.Until, err
}

// admit refuses a write that the log or an event queue cannot take.
func (tx *Transaction) admit(key string, causes change.Cause, size Size) error {
	switch hub := tx.caller.Hub; {
	case size > 0 && tx.dataRefusal != nil:
		return tx.dataRefusal
	case causes != 0 && (tx.journal.HeardBytes() >= hub.Bound() || hub.Refuses(key, causes)):
		return errs.ErrBacklog
	}
	return nil
}

// findRoom admits a transaction's write under the cap. It never waits, since the transaction
// holds its shards.
func (tx *Transaction) findRoom(key string, size Size) error {
	limit, w := tx.caller.cap, evict.Write{Key: key, Size: int64(size), Earlier: int64(tx.size), Held: tx.held}
	if limit.NeedsExpired(w) {
		limit.Reclaim(w.Size, tx.Now, tx.held, shard.Pending{})
	}
	if !limit.Admits(w) {
		return errs.ErrFull
	}
	tx.size += size
	return nil
}
