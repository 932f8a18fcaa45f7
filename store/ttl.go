package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
)

// judge returns what an Expire does to an entry that exists, and the deadline
// that it would set.
func (c *call) judge(cond expiry.Cond, current deadline.Time) (expiry.Result, deadline.Time) {
	until := c.deadlineFor(current)
	switch {
	case cond&expiry.NX != 0 && current != deadline.Never,
		cond&expiry.XX != 0 && current == deadline.Never,
		cond&expiry.GT != 0 && until <= current,
		cond&expiry.LT != 0 && until >= current:
		return expiry.NotMet, until
	case c.Passed(until):
		return expiry.Deleted, until
	default:
		return expiry.Updated, until
	}
}

// persisted turns the result of expiring never, if there is a deadline, into
// that of a Persist.
func persisted(result expiry.Result) expiry.Result {
	if result == expiry.NotMet {
		return expiry.NoDeadline
	}
	return result
}

// Expire gives a key of either type a new deadline if cond holds. It answers
// NoKey, NotMet, Updated, or Deleted if when is already due. [expiry.Never]
// counts as later than any deadline. A hash's own deadline is apart from those
// of its fields, and ends them all.
//
// Redis: EXPIRE, PEXPIRE, EXPIREAT, PEXPIREAT.
func (o *ops) Expire(key string, when expiry.When, cond expiry.Cond) (_ expiry.Result, err error) {
	if err := cond.Err(); err != nil {
		return expiry.NoKey, err
	}
	var c call
	defer o.commit(&c, &err)
	if err := o.write(&c, key, TypeNone, when, 0); err != nil {
		return expiry.NoKey, err
	}
	if !c.Resolve() {
		if c.deletes() {
			c.Delete()
		}
		return expiry.NoKey, nil
	}
	result, until := c.judge(cond, c.Deadline())
	if result != expiry.NotMet {
		c.SetDeadline(until)
	}
	return result, nil
}

// TTL returns a key's own deadline, or that there is no key or no deadline.
//
// Redis: TTL, PTTL, EXPIRETIME, PEXPIRETIME.
func (o *ops) TTL(key string) (expiry.TTL, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeNone); err != nil {
		return expiry.TTL{}, err
	}
	if !c.Resolve() {
		return expiry.TTL{}, nil
	}
	return c.ttl(c.Deadline()), nil
}

// Persist removes a key's own deadline. It answers NoKey, NoDeadline or Updated.
//
// Redis: PERSIST.
func (o *ops) Persist(key string) (expiry.Result, error) {
	result, err := o.Expire(key, expiry.Never(), expiry.XX)
	return persisted(result), err
}
