package engine

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/shard"
)

// Key is one operation's handle on one key, with the lock that was taken for it. It lives on
// the operation's stack.
type Key struct {
	shard.Key
	// Until is the deadline that a write was given, or Keep.
	Until deadline.Time

	caller *Caller // of a write outside a transaction
	after  afterUnlock
}

// Keep stands for expiry.Keep. No instant is zero.
const Keep deadline.Time = 0

// Type is what an operation needs its key to hold, if that exists.
type Type uint8

// The types.
const (
	Any Type = iota
	String
	Hash
)

// TypeOf returns the type of the key that an entry is, or is a field of.
func TypeOf(entry shard.Entry) Type {
	if entry.IsField {
		return Hash
	}
	return String
}

// Read locks a key for an operation that changes nothing. Unless it fails, Release must follow.
func (c *Caller) Read(name string, want Type) (k *Key, err error) {
	k = new(Key) // which stays on the caller's stack, since this is inlined
	return k, c.read(k, name, want, shard.Shared)
}

// ReadExclusively is Read for an operation that corrects the deadline index as it goes.
func (c *Caller) ReadExclusively(name string, want Type) (k *Key, err error) {
	k = new(Key)
	return k, c.read(k, name, want, shard.Exclusive)
}

func (c *Caller) read(k *Key, name string, want Type, mode shard.Mode) (err error) {
	if c.tx != nil {
		err = c.readInTransaction(k, name)
	} else {
		err = c.Group.Lock(c.ctx, &k.Key, name, mode)
	}
	if err == nil && !k.holds(want) {
		k.Release()
		return errs.ErrWrongType
	}
	return err
}

// Release ends a Read.
func (k *Key) Release() { k.Unlock(nil) }

func (k *Key) holds(want Type) bool {
	if k.IsString() {
		return want != Hash
	}
	return want != String || !k.Exists()
}

// Write locks a key for an operation that may add size bytes and set a deadline: a field's if
// want is Hash, and else the key's. Unless it refuses the write, Commit must follow.
func (c *Caller) Write(name string, want Type, when expiry.When, size Size) (k *Key, err error) {
	k = new(Key)
	return k, c.write(k, name, want, when, size)
}

func (c *Caller) write(k *Key, name string, want Type, when expiry.When, size Size) (err error) {
	if k.Writing = true; c.tx != nil {
		err = c.writeInTransaction(k, name, want, when, size)
	} else if err = c.Group.Lock(c.ctx, &k.Key, name, shard.Exclusive); err == nil {
		k.caller = c
		if err = k.setUntil(want, when, size); err == nil && c.mayRefuse() {
			err = c.admit(k, want, when, size)
		}
	}
	if err == nil && k.IsString() != (want == String) && !k.holds(want) {
		err = errs.ErrWrongType
	}
	if err != nil {
		k.Commit(&err) // of the expiries that the lookup came upon
	}
	return err
}

var (
	errTooLate = fmt.Errorf("%w: deadline is too far away", expiry.ErrInvalid)
	errZeroTTL = fmt.Errorf("%w: a value cannot be written with a TTL of zero", expiry.ErrInvalid)
)

// setUntil refuses a write's arguments, or gives the handle the deadline that its When stands for.
func (k *Key) setUntil(want Type, when expiry.When, size Size) error {
	latest := deadline.MaxKey
	if want == Hash {
		latest = deadline.MaxField
	}
	if milli, ok := when.RelativeMilli(); ok {
		if milli == 0 && size != 0 { // only the write of a value has a size
			return errZeroTTL
		}
		k.Until = k.Now() + deadline.Time(milli)
	} else if milli, ok := when.AbsoluteMilli(); ok {
		k.Until = deadline.FromUnixMilli(milli)
	} else if when == expiry.Keep() {
		k.Until = Keep
	} else if err := when.Err(); err != nil {
		return err
	} else {
		k.Until, latest = deadline.Never, deadline.Never
	}
	switch {
	case k.Until > latest:
		return errTooLate
	case size == TooLarge:
		return ErrStringTooLarge
	}
	return nil
}

// DeadlineFor returns what the write's When makes of a current deadline.
func (k *Key) DeadlineFor(current deadline.Time) deadline.Time {
	if k.Until == Keep {
		return current
	}
	return k.Until
}

// Deletes reports whether the write's When has passed already. Such a write is a
// deletion, which wins over a load even if it finds nothing.
func (k *Key) Deletes() bool { return k.Until != Keep && k.Passed(k.Until) }

// Set makes the key a string, with the write's When.
func (k *Key) Set(value string) {
	until := k.Until
	if until == Keep {
		if !k.IsString() {
			k.Purge() // a hash that has lost its last field has no deadline to keep
		}
		until = k.Deadline()
	}
	k.PutString(value, until)
}

// SetField gives a field a value, with the write's When.
func (k *Key) SetField(f *shard.Field, value string) { k.PutField(f, value, k.DeadlineFor(f.Deadline)) }

// TTL describes the deadline of an entry that exists.
func (k *Key) TTL(until deadline.Time) expiry.TTL {
	if until == deadline.Never { // which takes no clock
		return ttlAt(until, 0)
	}
	return ttlAt(until, k.Now())
}

func ttlAt(until, now deadline.Time) expiry.TTL {
	if until == deadline.Never {
		return expiry.TTLWithout(expiry.NoDeadline)
	}
	return expiry.TTLUntilMilli(until.UnixMilli(), int64(min(until-now, 1<<63-1)))
}

// peek looks up a string or a field, and counts no hit or miss. The value is good until the
// next write.
func (k *Key) peek(entry *shard.Entry, f *shard.Field) (value string, until deadline.Time, found bool) {
	if entry.IsField {
		if *f = k.Find(entry.Field); f.Found() {
			return k.PeekValueOf(f), f.Deadline, true
		}
	} else if k.IsString() {
		return k.PeekValue(), k.Deadline(), true
	}
	return "", deadline.Never, false
}

// setEntry is Set or SetField, for what peek has looked up.
func (k *Key) setEntry(entry *shard.Entry, f *shard.Field, value string) {
	if entry.IsField {
		k.SetField(f, value)
	} else {
		k.Set(value)
	}
}
