package session

import (
	"context"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// FindCtx returns the data of a session, unless it has expired or ended, or does
// not decode.
func (s *Store) FindCtx(ctx context.Context, token string) (data []byte, found bool, err error) {
	s.wrap.Do(s.ignoreStale)
	r, err := s.locate(ctx, token)
	if err != nil {
		return nil, false, err
	}
	if r.data == nil && r.value != "" {
		s.noteDeadToken(ctx, r.name)
	}
	data, _, err = s.load(ctx, r)
	return data, data != nil, err
}

// load returns the session at r as scs is to have it, or nil.
func (s *Store) load(ctx context.Context, r record) (data []byte, deadline time.Time, err error) {
	c, ok := s.readable(ctx, r.login, r.data)
	if ok {
		data, err = s.encode(c, loadNote(r.name, r.data))
	}
	return data, c.deadline, err
}

// CommitCtx stores a request's changes to a session, and keeps the session until
// the given time. If the token is no longer valid, it returns [ErrStale]. The
// changes then still reach a login that was renewed. They cannot reach the
// successor of a session without a login, and that loss is an error of its own.
func (s *Store) CommitCtx(ctx context.Context, token string, data []byte, until time.Time) error {
	s.wrap.Do(s.ignoreStale)
	d, err := s.parseCommit(data, until)
	if err != nil {
		return err
	}
	name := s.nameOf(token)
	if fresh, ok := ctx.Value(freshKey{s}).(*freshLogin); ok {
		return s.commitFresh(ctx, d, name, fresh)
	}
	if d.base != nil && d.from == name {
		if done, err := s.commitUncontended(s.backend.Bind(ctx), d); done || unlessFull(err) != nil {
			return err
		}
	} else if d.login().id != "" {
		// A renewal that is not committed is a logout, and a browser may hang up at any time.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(context.WithoutCancel(ctx), renewalTimeout)
		defer cancel()
	} else if err := s.refuseIfLate(ctx); err != nil {
		return err
	}

	var r record
	if d.from == token {
		r, err = s.locate(ctx, token)
	} else {
		r, err = s.lookUp(s.backend.Bind(ctx), name)
	}
	if err == nil {
		r, err = s.orListed(ctx, r, token)
	}
	switch {
	case err != nil:
		return err
	case d.login().id == "":
		return s.commitAnonymous(ctx, d, r)
	case d.login() == r.login:
		return s.updateLogin(s.backend.Bind(ctx), d.ofLogin(), r)
	}
	return s.resume(ctx, d.ofLogin(), r)
}

// renewalTimeout bounds the commit of a renewal, in place of the request's context.
const renewalTimeout = 5 * time.Second

// commitUncontended commits with no read, if the session is still as it was loaded.
func (s *Store) commitUncontended(backend store.Backend, d draft) (done bool, err error) {
	l, key := d.login(), s.tokenKey(d.from)
	if l != d.base.login() {
		return false, nil
	}
	next, err := s.merge(d, version{Data: d.baseData}, record{name: d.from})
	if err != nil {
		return false, err
	}
	when := expiry.At(next.Until)
	if l.id == "" {
		return backend.SetIfEqual(key, anonymous+string(d.baseData), anonymous+string(next.Data), when)
	}
	if _, err := backend.Expire(key, when, expiry.GT); err != nil {
		return false, err
	}
	active, _ := s.userKeys(l.user)
	return backend.HSetIfEqual(active, d.from, l.id+string(d.baseData), l.id+string(next.Data), when)
}

// DeleteCtx ends a session, if there is one. On a durable store, it returns once
// that is synced.
func (s *Store) DeleteCtx(ctx context.Context, token string) error {
	if token == "" || token == hashToken("") {
		return nil // scs destroys a session that it has never committed
	}
	r, err := s.locate(ctx, token)
	if err == nil {
		r, err = s.orListed(ctx, r, token)
	}
	if err != nil {
		return err
	}
	// A backend that is too full to keep the session for a renewal still takes a deletion.
	backend := s.backend.Bind(ctx)
	if r.login.id != "" {
		if err = s.park(backend, r); err != nil {
			_, err = s.revoke(backend, r.login)
		}
	} else if err = s.deleteAnonymous(backend, r.name); err != nil {
		_, err = backend.DelIfNotEqual(s.tokenKey(r.name), tombstone)
	}
	return s.synced(ctx, err)
}
