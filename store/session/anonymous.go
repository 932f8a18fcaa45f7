package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// The token of a session without a login may have been planted by someone else.
// So once it is replaced, nothing leads from it to the session that follows.

var errChangesLost = errors.New("another request has replaced the session's token, so this one's changes are not stored")

// commitAnonymous commits a session that has no login.
func (s *Store) commitAnonymous(ctx context.Context, d draft, r record) error {
	backend := s.backend.Bind(ctx)
	if r.login.id != "" {
		return s.commitCleared(ctx, d, r)
	}
	var inherited version
	if d.base != nil && d.from != r.name {
		if r.value != "" {
			d.base = nil // the note is of a session that manager.MergeSession brought in, or has been used
		} else {
			left, err := s.markReplaced(backend, d.from, replacedByRenewal)
			if err != nil {
				return err
			}
			if left == replacedByLogin {
				return d.replacedError()
			}
			inherited = version{Data: after(anonymous, left)}
		}
	}
	key, deleted := s.tokenKey(r.name), s.deletedKey(r.name)
	var result error // apart from the transaction's, which would undo its writes
	err := backend.Atomically([]string{key, deleted}, func(tx store.Commands) error {
		result = nil
		value, ttl, err := tx.GetWithTTL(key)
		if unlessNotFound(err) != nil {
			return err
		}
		stored, alive := inherited, after(anonymous, value)
		if alive != nil {
			stored = version{alive, ttl.Deadline()}
		} else if value != "" || d.from == r.name {
			replaced, err := s.commitDeleted(tx, d, r)
			if result = ErrStale; replaced {
				result = d.replacedError()
			}
			return err
		}
		next, err := s.merge(d, stored, r)
		switch {
		case err != nil:
		case alive != nil && bytes.Equal(next.Data, alive): // a full store takes this, too
			_, err = tx.Expire(key, expiry.At(next.Until), expiry.Always)
		default:
			err = tx.Set(key, anonymous+string(next.Data), expiry.At(next.Until))
		}
		return err
	})
	return cmp.Or(err, result)
}

// commitDeleted keeps the changes to a deleted session for its renewal, in case
// one is under way. It reports whether it is too late for that.
func (s *Store) commitDeleted(tx store.Commands, d draft, r record) (replaced bool, _ error) {
	left, err := tx.Get(s.deletedKey(r.name))
	data := after(anonymous, left)
	if data == nil {
		return err == nil && data == nil, unlessNotFound(err)
	}
	next, err := s.merge(d, version{Data: data}, r)
	if err != nil {
		return false, err
	}
	return false, tx.Set(s.deletedKey(r.name), anonymous+string(next.Data), expiry.Keep())
}

// replacedError is the result of a commit whose session has a successor.
func (d draft) replacedError() error {
	if d.changed() {
		return errChangesLost
	}
	return ErrStale
}

// commitCleared commits a session from which manager.Clear has taken the login.
func (s *Store) commitCleared(ctx context.Context, d draft, r record) error {
	backend := s.backend.Bind(ctx)
	if _, err := s.revoke(backend, r.login); err != nil {
		return err
	}
	next, err := s.merge(d, version{}, r)
	switch {
	case r.data == nil:
		err = ErrStale
	case err == nil:
		_, err = backend.SetIfEqual(s.tokenKey(r.name), r.value, anonymous+string(next.Data), expiry.At(next.Until))
		if len(d.values) == 0 {
			err = unlessFull(err) // the logout is done, and there was nothing to store
		}
	}
	return cmp.Or(s.synced(ctx, nil), err)
}

// deleteAnonymous deletes a session without a login, and keeps its data for a renewal.
func (s *Store) deleteAnonymous(backend store.Backend, name string) error {
	key, deleted := s.tokenKey(name), s.deletedKey(name)
	return backend.Atomically([]string{key, deleted}, func(tx store.Commands) error {
		value, ttl, err := tx.GetWithTTL(key)
		if unlessNotFound(err) != nil {
			return err
		}
		if strings.HasPrefix(value, anonymous) {
			if err := tx.Set(deleted, value, expiry.After(longestRequest)); err != nil {
				return err
			}
		}
		// Even a session that has just expired may be in the hands of a request.
		return tx.Set(key, tombstone, expiry.After(max(ttl.Remaining(), longestRequest)))
	})
}

// markReplaced notes that a deleted token has a successor, and returns what was there.
func (s *Store) markReplaced(backend store.Backend, name, by string) (left string, err error) {
	key := s.deletedKey(name)
	err = backend.Atomically([]string{key}, func(tx store.Commands) error {
		if left, err = tx.Get(key); unlessNotFound(err) != nil || left == replacedByLogin {
			return err
		}
		return tx.Set(key, by, expiry.After(longestRequest))
	})
	return left, err
}
