package session

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// FindCtx returns the data of a session, unless it has expired or ended.
func (s *Store) FindCtx(ctx context.Context, token string) (data []byte, found bool, err error) {
	backend := s.backend.Bind(ctx)
	value, err := backend.Get(s.tokenKey(token))
	rest, found := strings.CutPrefix(value, anonymous)
	if l, ok := pointedTo(value); ok {
		active, _ := s.userKeys(l.user)
		value, err = backend.HGet(active, token)
		rest, found = strings.CutPrefix(value, l.id)
	}
	if !found {
		return nil, false, unlessNotFound(err)
	}
	return []byte(rest), true, nil
}

// AllCtx returns the data of every session, by token. It scans all the keys of
// the backend.
func (s *Store) AllCtx(ctx context.Context) (map[string][]byte, error) {
	all, prefix := map[string][]byte{}, s.tokenKey("")
	for key, err := range s.backend.Bind(ctx).Scan(prefix + "*") {
		if err != nil {
			return nil, err
		}
		token := strings.TrimPrefix(key, prefix)
		if data, found, err := s.FindCtx(ctx, token); err != nil {
			return nil, err
		} else if found {
			all[token] = data
		}
	}
	return all, nil
}

// CommitCtx stores a session until the given time. If the session has ended, it
// does nothing.
func (s *Store) CommitCtx(ctx context.Context, token string, data []byte, until time.Time) error {
	backend, when := s.backend.Bind(ctx), expiry.At(until)
	l, loggedIn := s.loginIn(data)
	fresh, isFresh := ctx.Value(freshKey{s}).(*freshLogin)
	switch {
	case isFresh && l != fresh.login:
		return errMiswired // as an anonymous session, it could never be revoked
	case !loggedIn:
		return s.commitAnonymous(backend, token, string(data), when)
	}
	active, _ := s.userKeys(l.user)
	value := l.id + string(data)
	stored, err := backend.HSetXX(active, token, value, when)
	if err == nil && !stored {
		stored, err = s.admit(backend, l, isFresh, store.Pair{Name: token, Value: value}, when)
	}
	if err != nil || !stored {
		return err
	}
	if isFresh {
		fresh.stored = true
	}
	return backend.Set(s.tokenKey(token), pointer+l.String(), when)
}

func (s *Store) commitAnonymous(backend store.Backend, token, data string, when expiry.When) error {
	key := s.tokenKey(token)
	old, err := backend.Get(key)
	if l, ok := pointedTo(old); ok { // manager.Clear has taken the login out of the data
		err = s.revoke(backend, l)
	}
	if unlessNotFound(err) != nil {
		return err
	}
	_, err = backend.SetIfNotEqual(key, tombstone, anonymous+data, when)
	return err
}

// DeleteCtx ends a session, if there is one.
func (s *Store) DeleteCtx(ctx context.Context, token string) error {
	if token == "" {
		return nil // scs destroys a session that it has never committed
	}
	backend, key := s.backend.Bind(ctx), s.tokenKey(token)
	value, ttl, err := backend.GetWithTTL(key)
	if unlessNotFound(err) != nil {
		return err
	}
	if l, ok := pointedTo(value); ok {
		return s.park(backend, l, token)
	}
	// Even a session that has just expired may be in the hands of a request.
	err = backend.Set(key, tombstone, expiry.After(max(ttl.Remaining(), longestRequest)))
	if errors.Is(err, store.ErrFull) && value != tombstone {
		_, err = backend.Del(key)
	}
	return err
}

func unlessNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}
