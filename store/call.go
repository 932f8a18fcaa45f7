package store

import (
	"fmt"
	"sync/atomic"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/seal"
	"github.com/wilt/wilt/store/internal/shard"
)

// ops has the data operations, written once for both Store and Tx. One on a single
// key has one of two shapes:
//
//	var c call                 var c call
//	defer c.unlock()           defer o.commit(&c, &err)
//	o.read(&c, ...)            o.write(&c, ...)
//
// The call owns whatever lock has been taken for it, and the deferred function
// releases that on every path. In a Tx it owns none.
type ops struct {
	marker
	store *Store
	tx    *transaction // nil in a Store
	// endedAt is zero until a Tx ends, and then its instant. From then on tx serves
	// other transactions, and is not to be touched.
	endedAt atomic.Uint64
}

type marker = seal.Seal

// call is one operation on one key. It lives on the operation's stack.
type call struct {
	shard.Key
	until  deadline.Time // the call's When, or keep
	lock   shard.Mode    // how the call holds its key's shard
	chores               // of a write outside a transaction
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

var errReentered = fmt.Errorf("%w: the Store was called inside its own transaction; call the Tx", ErrInvalidArgument)

// acquire takes a shard's lock for the call, which holds none.
func (s *Store) acquire(c *call, sh *shard.Shard, mode shard.Mode) error {
	if !sh.Acquire(mode) {
		return errReentered
	}
	c.lock = mode
	if s.closed.Load() {
		return ErrClosed
	}
	return nil
}

// unlock releases the call's lock, if it holds one.
func (c *call) unlock() {
	switch c.lock {
	case shard.Shared:
		c.Shard().UnlockShared()
	case shard.Exclusive:
		c.receipt.Add(c.Shard().Unlock())
	}
	c.lock = shard.Unlocked
}

// read begins a call that changes nothing. A key that exists must hold want,
// unless that is TypeNone.
func (o *ops) read(c *call, key string, want Type) error {
	if o.tx != nil {
		hash, err := o.join(c, key, false)
		if err != nil {
			return err
		}
		c.Open(key, hash)
		return c.holds(want)
	}
	s := o.store
	hash := s.env.Hash(key)
	sh := s.env.ShardOf(hash)
	// A glance that came first has found that sharing will not do.
	if glanced := c.Shard() != nil; !glanced && s.env.ReadMode() == shard.Shared {
		c.JoinShared(sh)
		if err := s.acquire(c, sh, shard.Shared); err != nil {
			return err
		}
		if c.Open(key, hash); !c.Overdue() {
			return c.holds(want)
		}
		c.unlock()
	}
	return s.readExclusively(c, key, want)
}

// readExclusively is read for a call that may have to remove what has expired.
func (s *Store) readExclusively(c *call, key string, want Type) error {
	hash := s.env.Hash(key)
	sh := s.env.ShardOf(hash)
	c.JoinShared(sh)
	if err := s.acquire(c, sh, shard.Exclusive); err != nil {
		return err
	}
	c.Upgrade()
	c.Open(key, hash)
	return c.holds(want)
}

// glance is the short way to read a string or, given isField, a field. It holds no
// lock of its own when it returns. Unless it gives the answer, read must follow with
// the same call.
func (o *ops) glance(c *call, key, field string, isField, counts bool) (value string, until deadline.Time, sight shard.Sight) {
	env := &o.store.env
	var hash page.Hash
	var err error
	if o.tx == nil {
		hash = env.Hash(key)
	} else if hash, err = o.join(c, key, false); err != nil {
		return "", 0, shard.Unsure
	}
	value, until, sight = c.Glance(env, key, hash, field, isField, counts)
	if sight == shard.Absent && o.tx == nil && o.store.closed.Load() {
		sight = shard.Unsure
	}
	return value, until, sight
}

// holds refuses a key that exists and is not of the wanted type.
func (c *call) holds(want Type) error {
	if want == TypeHash && c.IsString() || want == TypeString && !c.IsString() && c.Resolve() {
		return ErrWrongType
	}
	return nil
}

// write is read for a call that may add size bytes and set a deadline: a field's
// if want is TypeHash, and else the key's. It refuses what it must before anything
// has changed.
func (o *ops) write(c *call, key string, want Type, when expiry.When, size payload) (err error) {
	var hash page.Hash
	if o.tx == nil {
		hash = o.store.env.Hash(key)
		err = o.store.enter(c, key, hash, want, when, size)
	} else if hash, err = o.join(c, key, true); err == nil {
		c.Aim(hash)
		err = o.tx.prepare(c, key, want, when, size)
	}
	if err != nil {
		return err
	}
	c.OpenAimed(key)
	return c.holds(want)
}

// enter locks a shard for a write. If the write must wait for room it does so
// without the lock, and then begins anew.
func (s *Store) enter(c *call, key string, hash page.Hash, want Type, when expiry.When, size payload) error {
	sh := s.env.ShardOf(hash)
	sh.FetchHome(hash.Position())
	s.hub.BeforeWrite(int64(size))
	for reclaimed := false; ; {
		c.Join(sh, true, 0)
		if err := s.acquire(c, sh, shard.Exclusive); err != nil {
			return err
		}
		c.Aim(hash) // the object comes while check reads the clock
		if err := c.check(want, when, size); err != nil {
			return err
		}
		if err := s.logRefusal(); err != nil {
			return err
		}
		answer := admitted
		if s.cap != nil && size > 0 {
			answer = s.admit(c, key, size, reclaimed)
		}
		switch answer {
		case admitted:
			c.entered, c.size = true, size
			return nil
		case refused:
			return ErrFull
		case afterReclaiming:
			c.unlock()
			c.receipt.Add(s.cap.Reclaim(int64(size), c.Now(), 0))
			reclaimed = !s.cap.Fits(int64(size))
		case afterWaiting:
			c.unlock()
			if err := s.awaitRoom(size); err != nil {
				return err
			}
		}
	}
}

var (
	errTooLate = fmt.Errorf("%w: deadline is too far away", ErrInvalidExpiry)
	errZeroTTL = fmt.Errorf("%w: a value cannot be written with a TTL of zero", ErrInvalidExpiry)
)

// check refuses a write's arguments, and turns its When into a deadline.
func (c *call) check(want Type, when expiry.When, size payload) error {
	latest := deadline.MaxKey
	if want == TypeHash {
		latest = deadline.MaxField
	}
	if milli, ok := when.RelativeMilli(); ok {
		if milli == 0 && size != 0 { // only the write of a value has a size
			return errZeroTTL
		}
		c.until = c.Now() + deadline.Time(milli)
	} else if milli, ok := when.AbsoluteMilli(); ok {
		c.until = deadline.FromUnixMilli(milli)
	} else if when == expiry.Keep() {
		c.until = keep
	} else if err := when.Err(); err != nil {
		return err
	} else {
		c.until, latest = deadline.Never, deadline.Never
	}
	switch {
	case c.until > latest:
		return errTooLate
	case size == tooLarge:
		return errTooLarge
	}
	return nil
}
