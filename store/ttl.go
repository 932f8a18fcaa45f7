package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/engine"
)

// resultOfExpire returns what an Expire does to an entry that exists, and the deadline
// that it would set.
func resultOfExpire(k *engine.Key, cond expiry.Cond, current deadline.Time) (expiry.Result, deadline.Time) {
	until := k.DeadlineFor(current)
	switch {
	case cond != expiry.Always && !isMet(cond, current, until):
		return expiry.NotMet, until
	case k.Passed(until):
		return expiry.Deleted, until
	default:
		return expiry.Updated, until
	}
}

func isMet(cond expiry.Cond, current, until deadline.Time) bool {
	return (cond&expiry.NX == 0 || current == deadline.Never) && (cond&expiry.XX == 0 || current != deadline.Never) &&
		(cond&expiry.GT == 0 || until > current) && (cond&expiry.LT == 0 || until < current)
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
	k, err := o.caller.Write(key, engine.Any, when, 0)
	if err != nil {
		return expiry.NoKey, err
	}
	defer k.Commit(&err)
	if !k.Exists() {
		if k.Deletes() {
			k.Delete()
		}
		return expiry.NoKey, nil
	}
	result, until := resultOfExpire(k, cond, k.Deadline())
	if result != expiry.NotMet {
		k.SetDeadline(until)
	}
	return result, nil
}

// TTL returns a key's own deadline, or that there is no key or no deadline.
//
// Redis: TTL, PTTL, EXPIRETIME, PEXPIRETIME.
func (o *ops) TTL(key string) (expiry.TTL, error) {
	k, err := o.caller.Read(key, engine.Any)
	if err != nil {
		return expiry.TTL{}, err
	}
	defer k.Release()
	if !k.Exists() {
		return expiry.TTL{}, nil
	}
	return k.TTL(k.Deadline()), nil
}

// Persist removes a key's own deadline. It answers NoKey, NoDeadline or Updated.
//
// Redis: PERSIST.
func (o *ops) Persist(key string) (expiry.Result, error) {
	result, err := o.Expire(key, expiry.Never(), expiry.XX)
	return persisted(result), err
}
