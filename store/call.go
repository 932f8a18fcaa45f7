package store

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/seal"
	"github.com/wilt/wilt/store/internal/shard"
)

// ops has the data operations, written once for both Store and Tx. Each begins
// with read or write, which lock and check, and ends with release.
type ops struct {
	marker
	store *Store
	tx    *Tx // nil in a Store
}

type marker = seal.Seal

// call is one operation on one key. It lives on the operation's stack.
type call struct {
	shard.Key
	until   deadline.Time // the call's When, or keep
	writing bool
}

// keep stands for expiry.Keep. No instant is zero.
const keep deadline.Time = 0

// deadlineFor returns what the call's When makes of a current deadline.
func (c *call) deadlineFor(current deadline.Time) deadline.Time {
	if c.until == keep {
		return current
	}
	return c.until
}

// deletes reports whether the call's When is already due. Such a call is a
// deletion, which wins over a load even if it finds nothing.
func (c *call) deletes() bool { return c.until != keep && c.Passed(c.until) }

// ttl describes the deadline of an entry that exists.
func (c *call) ttl(until deadline.Time) expiry.TTL {
	if until == deadline.Never {
		return expiry.TTLWithout(expiry.NoDeadline)
	}
	return expiry.TTLUntilMilli(until.UnixMilli(), int64(min(until-c.Now(), 1<<63-1)))
}

// read begins a call that changes nothing. A key that exists must hold want,
// unless that is TypeNone. Unless read fails, release must follow.
func (o *ops) read(c *call, key string, want Type) error {
	return o.begin(c, key, want, expiry.Keep(), 0)
}

// write is read for a call that may add size bytes and set a deadline: a
// field's if want is TypeHash, and else the key's.
func (o *ops) write(c *call, key string, want Type, when expiry.When, size payload) error {
	c.writing = true
	return o.begin(c, key, want, when, size)
}

func (o *ops) begin(c *call, key string, want Type, when expiry.When, size payload) (err error) {
	s := o.store
	hash := s.env.Hash(key)
	sh := &s.shards[s.shardIndex(hash)]
	if o.tx == nil {
		c.Acquire(sh, c.writing)
		if s.closed.Load() {
			err = ErrClosed
		}
	} else if err = o.tx.allow(key, c.writing); err == nil {
		c.Join(sh, c.writing, o.tx.now)
	}
	if err == nil && c.writing {
		err = o.prepare(c, sh, want, when, size)
	}
	if err == nil {
		switch c.Open(key, hash); {
		case o.tx == nil && s.closed.Load(): // Open may have let go of the lock
			err = ErrClosed
		case want == TypeHash && c.IsString(), want == TypeString && !c.IsString() && c.Exists():
			err = ErrWrongType
		}
	}
	if err != nil {
		o.release(c)
	}
	return err
}

// prepare refuses a write before it has changed anything.
func (o *ops) prepare(c *call, sh *shard.Shard, want Type, when expiry.When, size payload) (err error) {
	latest := deadline.MaxKey
	if want == TypeHash {
		latest = deadline.MaxField
	}
	if c.until, err = c.resolve(when, latest); err != nil {
		return err
	}
	if size == tooLarge {
		return errTooLarge
	}
	if size > 0 && o.store.options.MaxBytes > 0 {
		return o.admit(sh, size, c.Now())
	}
	return nil
}

var errTooLate = fmt.Errorf("%w: deadline is too far away", ErrInvalidExpiry)

func (c *call) resolve(when expiry.When, latest deadline.Time) (deadline.Time, error) {
	var until deadline.Time
	if milli, ok := when.RelativeMilli(); ok {
		until = c.Now() + deadline.Time(milli)
	} else if milli, ok := when.AbsoluteMilli(); ok {
		until = deadline.FromUnixMilli(milli)
	} else if when == expiry.Keep() {
		return keep, nil
	} else {
		return deadline.Never, when.Err()
	}
	if until > latest {
		return 0, errTooLate
	}
	return until, nil
}

func (o *ops) release(c *call) {
	switch s := o.store; {
	case o.tx != nil:
		// The transaction holds the lock.
	case !c.writing:
		c.Release()
	case s.options.Eviction == EvictNone:
		if c.Release() || s.env.Hub.Overdrawn() {
			s.env.Hub.AwaitWriter()
		}
	default:
		now := c.Now()
		s.afterWrite(c.Release(), now)
	}
}

// afterWrite is what a writer owes once it holds no lock.
func (s *Store) afterWrite(crowded bool, now deadline.Time) {
	if s.evict(now) || crowded || s.env.Hub.Overdrawn() {
		s.env.Hub.AwaitWriter()
	}
}

// payload is about how many bytes a write adds.
type payload int64

const (
	tooLarge      payload = -1
	entryOverhead payload = 16
)

var errTooLarge = fmt.Errorf("%w: a key, field or value is over %d bytes", ErrTooLarge, MaxStringBytes)

func sizeOf(key, field, value string) payload {
	if max(len(key), len(field), len(value)) > MaxStringBytes {
		return tooLarge
	}
	return payload(len(key)) + payload(len(field)) + payload(len(value)) + entryOverhead
}

func sizeOfPairs(key string, pairs []Pair) payload {
	var total payload
	for _, pair := range pairs {
		size := sizeOf(key, pair.Name, pair.Value)
		if size == tooLarge {
			return tooLarge
		}
		total, key = total+size, ""
	}
	return total
}

// prepareAll is prepare for a write to several keys.
func (tx *Tx) prepareAll(when expiry.When, size payload) (deadline.Time, error) {
	var c call
	c.Join(nil, true, tx.now)
	err := tx.prepare(&c, nil, TypeNone, when, size)
	return c.until, err
}
