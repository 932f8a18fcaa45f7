package session

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// loginKey is where a session's values have its login.
const loginKey = "wilt.login"

// freshLogin travels in the context from LogIn, through scs, to CommitCtx.
type (
	freshLogin struct {
		login
		stored bool
	}
	freshKey struct{ *Store }
)

var errMiswired = fmt.Errorf("%w: the manager's Store and Codec are not this store and its codec", store.ErrInvalidArgument)

// LogIn makes the request's session a user's, in place of any login that it had.
// It renews the token, so that one planted before the login is worthless, and
// commits the session. The session keeps its values, and gains "wilt.login".
// An empty user gives [store.ErrInvalidArgument].
func (s *Store) LogIn(ctx context.Context, user string) error {
	if user == "" {
		return fmt.Errorf("%w: empty user", store.ErrInvalidArgument)
	}
	if err := s.manager.RenewToken(ctx); err != nil {
		return err
	}
	fresh := &freshLogin{login: login{rand.Text()[:idLength], user}}
	s.manager.Put(ctx, loginKey, fresh.String())
	_, _, err := s.manager.Commit(context.WithValue(ctx, freshKey{s}, fresh))
	if err == nil && !fresh.stored {
		err = errMiswired
	}
	if err != nil {
		s.manager.Remove(ctx, loginKey)
	}
	return err
}

// User returns the user of the request's session, or "" if it has no login.
func (s *Store) User(ctx context.Context) string { return s.current(ctx).user }

// ID returns the [Info.ID] of the request's session, or "" if it has no login.
func (s *Store) ID(ctx context.Context) string { return s.current(ctx).id }

func (s *Store) current(ctx context.Context) login {
	l, _ := parseLogin(s.manager.GetString(ctx, loginKey))
	return l
}

// loginIn returns the login in a session's data. What does not decode has none.
func (s *Store) loginIn(data []byte) (login, bool) {
	_, values, err := s.codec.Decode(data)
	text, _ := values[loginKey].(string)
	if err != nil {
		return login{}, false
	}
	return parseLogin(text)
}

// Info describes one of a user's sessions.
type Info struct {
	// ID names the session to Revoke. It is no token, and so is safe to show. It
	// stays the same when the token is renewed.
	ID      string
	Expires time.Time
	// Values is what the service has put in the session, such as a device's name.
	Values map[string]any
}

// List returns a user's sessions, the one that expires last first.
func (s *Store) List(ctx context.Context, user string) ([]Info, error) {
	active, _ := s.userKeys(user)
	items, err := s.backend.Bind(ctx).HGetAllWithTTL(active)
	if err != nil {
		return nil, err
	}
	list := make([]Info, 0, len(items))
	for _, item := range items {
		id, data, _ := cutID(item.Value)
		_, values, err := s.codec.Decode([]byte(data))
		if err != nil {
			return nil, fmt.Errorf("session %q of user %q: %w", id, user, err)
		}
		delete(values, loginKey)
		list = append(list, Info{id, item.TTL.Deadline(), values})
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Or(b.Expires.Compare(a.Expires), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

// Revoke ends the session of a user that has the given [Info.ID], if there is one.
func (s *Store) Revoke(ctx context.Context, user, id string) error {
	return s.revoke(s.backend.Bind(ctx), login{id, user})
}

// RevokeAll ends every session of a user, in one step.
func (s *Store) RevokeAll(ctx context.Context, user string) error {
	_, err := s.backend.Bind(ctx).Del(s.userKeys(user))
	return err
}

func (s *Store) revoke(backend store.Backend, l login) error {
	active, parked := s.userKeys(l.user)
	return backend.Atomically([]string{active, parked}, func(tx store.Commands) error {
		sessions, err := tx.HGetAll(active)
		if err != nil {
			return err
		}
		for token, value := range sessions {
			if id, _, _ := cutID(value); id == l.id {
				_, err = tx.HDel(active, token)
				return err
			}
		}
		_, err = tx.HDel(parked, l.id)
		return err
	})
}

// admit adds a session to its user's, if its login is fresh or was parked by
// another token, and makes room for it under the cap.
func (s *Store) admit(backend store.Backend, l login, fresh bool, session store.Pair, when expiry.When) (admitted bool, err error) {
	active, parked := s.userKeys(l.user)
	err = backend.Atomically([]string{active, parked}, func(tx store.Commands) error {
		if admitted = fresh; !fresh {
			oldToken, err := tx.HGet(parked, l.id)
			if admitted = err == nil && oldToken != session.Name; !admitted {
				return unlessNotFound(err)
			}
			if _, err := tx.HDel(parked, l.id); err != nil {
				return err
			}
		}
		if err := s.makeRoom(tx, active); err != nil {
			return err
		}
		_, err := tx.HSet(active, session.Name, session.Value, when)
		return err
	})
	return admitted, err
}

// makeRoom leaves a user's sessions one short of the cap.
func (s *Store) makeRoom(tx store.Commands, active string) error {
	if s.maxPerUser == 0 {
		return nil
	}
	count, err := tx.HLen(active)
	if err != nil || count < s.maxPerUser {
		return err
	}
	surplus, err := tx.HSoonest(active, count-s.maxPerUser+1)
	if err != nil {
		return err
	}
	for _, session := range surplus {
		if _, err := tx.HDel(active, session.Name); err != nil {
			return err
		}
	}
	return nil
}

// park takes a login from its token, and keeps it for a renewal.
func (s *Store) park(backend store.Backend, l login, token string) error {
	// The pointer lasts as long as the parked login, so that a second Delete finds it.
	if _, err := backend.Expire(s.tokenKey(token), expiry.After(longestRequest), expiry.Always); err != nil {
		return err
	}
	active, parked := s.userKeys(l.user)
	err := backend.Atomically([]string{active, parked}, func(tx store.Commands) error {
		if _, err := tx.HGetDel(active, token); err != nil {
			return err
		}
		_, err := tx.HSet(parked, l.id, token, expiry.After(longestRequest))
		return err
	})
	// If the token has been deleted before, one of the two may be a logout and the
	// other a renewal, which must not outlive it. A full store cannot park.
	if errors.Is(err, store.ErrNotFound) || errors.Is(err, store.ErrFull) {
		return s.revoke(backend, l)
	}
	return err
}
