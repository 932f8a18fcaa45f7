package session

import (
	"bytes"
	"cmp"
	"context"
	"errors"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// scs destroys a session and renews its token with the same call of Delete, and
// only a later commit under a new token shows that it was a renewal. So each
// Delete parks the login and is counted, and each such commit takes one off the
// count. At zero the login is back, and every one of the new tokens is valid,
// since the browser may keep any of them. After a logout the count never gets
// there, and the login expires where it is parked.
//
// The fields of the parked hash are:
//
//	ID           the NAME that the login was parked from; deleting this ends it
//	ID ":state"  its loginState, as JSON
const stateSuffix = ":state"

// park counts a Delete of the token r, wherever its login has got to.
func (s *Store) park(backend store.Backend, r record) error {
	// The pointer lasts as long as the parked login, so that a second Delete finds it.
	if _, err := backend.Expire(s.tokenKey(r.name), expiry.After(longestRequest), expiry.Always); err != nil {
		return err
	}
	return s.withUser(backend, r.login.user, func(tx userTx) error {
		state, found, err := tx.take(r.login.id, r.field)
		if err != nil || !found {
			return err
		}
		if state.Deletes++; state.Deletes == 1 {
			state.From = state.Field
		}
		if state.Field == r.field {
			state.Field = ""
		}
		return tx.put(r.login.id, state)
	})
}

// resume commits a login under r, a token that does not point to it yet.
func (s *Store) resume(ctx context.Context, d draft, r record) error {
	backend, l, key := s.backend.Bind(ctx), d.login(), s.tokenKey(r.name)
	// A Delete that found no pointer left a tombstone, and was not counted. Its
	// commit must not cancel another, which may be a logout.
	old, err := backend.Get(s.tokenKey(d.from))
	if unlessNotFound(err) != nil {
		return err
	}
	if old == tombstone && d.base != nil || r.value == tombstone || d.from == r.name {
		return ErrStale
	}
	if r.login.id != "" { // manager.MergeSession has put another login in its place
		if _, err := s.revoke(backend, r.login); err != nil {
			return err
		}
	}
	if _, err := s.markReplaced(backend, d.from, replacedByLogin); err != nil {
		return err
	}
	// The pointer comes first, so that a commit that is repeated does not count twice.
	if err := backend.Set(key, pointer+l.String(), expiry.At(d.until)); err != nil {
		return err
	}
	var field string
	pushedOut := r.login.id != ""
	err = s.withUser(backend, l.user, func(tx userTx) error {
		state, found, err := tx.take(l.id, r.name)
		if err != nil || !found || state.Deletes == 0 {
			return cmp.Or(err, store.ErrNotFound)
		}
		if state.version, err = s.merge(d, state.version, r); err != nil {
			return err
		}
		field = cmp.Or(state.Field, r.name)
		state.Field = field
		if state.Deletes--; state.Deletes == 0 {
			ended, err := s.makeRoom(tx)
			if pushedOut = pushedOut || ended; err != nil {
				return err
			}
		}
		return tx.put(l.id, state)
	})
	if errors.Is(err, store.ErrNotFound) {
		return ErrStale
	}
	if err == nil && field != r.name {
		err = backend.Set(key, alias+field+":"+l.String(), expiry.At(d.until))
	}
	if pushedOut {
		return s.synced(ctx, err)
	}
	return err
}

// updateLogin commits a login under r, which points to it and may have been deleted since.
func (s *Store) updateLogin(backend store.Backend, d draft, r record) error {
	if _, err := backend.Expire(s.tokenKey(r.name), expiry.At(d.until), expiry.GT); err != nil {
		return err
	}
	var valid bool
	err := s.withUser(backend, r.login.user, func(tx userTx) error {
		valid = false
		state, err := tx.find(r.login.id, r.field)
		if err != nil {
			return unlessNotFound(err)
		}
		next, err := s.merge(d, state.version, r)
		if err != nil {
			return err
		}
		if valid = state.Field == r.field; !valid {
			next.Until = earlier(next.Until, state.Until)
		}
		if !bytes.Equal(next.Data, state.Data) {
			state.version = next
			return tx.put(r.login.id, state)
		}
		if valid { // a full store takes this, too
			_, err = tx.HExpire(tx.active, state.Field, expiry.At(next.Until), expiry.Always)
		}
		return err
	})
	if err == nil && !valid {
		return ErrStale
	}
	return err
}

// ofLogin drops a base that manager.MergeSession has brought in from another session.
func (d draft) ofLogin() draft {
	if d.base != nil && d.base.login() != d.login() {
		d.base = nil
	}
	return d
}
