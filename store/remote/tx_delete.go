package remote

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Deleting what is not there changes nothing in the scratch store, and yet must stop
// a load. So the calls of a transaction that can do so note their keys for the commit.

func (t *transaction) deleting(keys ...string) *transaction { return t.changing(longAgo, keys...) }

func (t *transaction) changing(when expiry.When, keys ...string) *transaction {
	at, absolute := when.AbsoluteMilli()
	if when == expiry.After(0) || absolute && at <= t.now {
		for _, key := range keys {
			if k := t.remotes[key]; k != nil {
				k.deleted = true
			}
		}
	}
	return t
}

func (t *transaction) Del(keys ...string) (int, error) {
	return t.deleting(keys...).Commands.Del(keys...)
}

func (t *transaction) GetDel(key string) (string, error) { return t.deleting(key).Commands.GetDel(key) }

func (t *transaction) GetEx(key string, when expiry.When) (string, error) {
	return t.changing(when, key).Commands.GetEx(key, when)
}

func (t *transaction) Expire(key string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	return t.changing(when, key).Commands.Expire(key, when, cond)
}

func (t *transaction) Set(key, value string, when expiry.When) error {
	return t.changing(when, key).Commands.Set(key, value, when)
}

func (t *transaction) MSet(when expiry.When, pairs ...store.Pair) error {
	return t.changing(when, namesOf(pairs)...).Commands.MSet(when, pairs...)
}
