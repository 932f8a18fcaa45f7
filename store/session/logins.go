package session

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// freshLogin travels in the context from LogIn, through scs, to CommitCtx.
type (
	freshLogin struct {
		login
		previous login
		oldToken string
		note     string // set once the login is stored
	}
	freshKey struct{ *Store }
)

var errMiswired = fmt.Errorf("%w: the manager's Store and Codec are not this store and its codec", store.ErrInvalidArgument)

// LogIn makes the request's session a user's, in place of any login that it had.
// It renews the token, so that one planted before the login is worthless, and
// commits the session. If the session was another user's, it starts from no
// values; otherwise it keeps them. An empty user gives [store.ErrInvalidArgument].
func (s *Store) LogIn(ctx context.Context, user string) error {
	if user == "" {
		return fmt.Errorf("%w: empty user", store.ErrInvalidArgument)
	}
	fresh := &freshLogin{login: login{rand.Text()[:idLength], user}, previous: s.current(ctx), oldToken: s.manager.Token(ctx)}
	if err := s.manager.RenewToken(ctx); err != nil {
		return err
	}
	if fresh.previous.id != "" && fresh.previous.user != user {
		if err := s.manager.Clear(ctx); err != nil {
			return err
		}
	}
	s.manager.Put(ctx, loginKey, fresh.String())
	_, _, err := s.manager.Commit(context.WithValue(ctx, freshKey{s}, fresh))
	if fresh.note == "" && (err == nil || errors.Is(err, ErrStale)) { // the commit went to another store
		err = errMiswired
	}
	switch {
	case err == nil:
		s.manager.Put(ctx, noteKey, fresh.note)
	case fresh.previous.id != "": // or the user's values would be left to whoever logs in next
		err = errors.Join(err, s.manager.Clear(ctx))
	default:
		s.manager.Remove(ctx, loginKey)
		s.manager.Remove(ctx, noteKey)
	}
	return err
}

// commitFresh is the commit that LogIn makes.
func (s *Store) commitFresh(ctx context.Context, d draft, name string, fresh *freshLogin) error {
	if d.login() != fresh.login {
		return errMiswired // as an anonymous session, it could never be revoked
	}
	backend := s.backend.Bind(ctx)
	last, err := s.endPrevious(backend, fresh)
	if err != nil {
		return err
	}
	r := record{name: name}
	merged, err := s.merge(d, last, r)
	if err != nil {
		return err
	}
	// The request's next commit is compared with what it holds, which lacks the changes of others.
	held := merged.Data
	if !bytes.Equal(last.Data, d.baseData) {
		if held, err = s.encode(d.contents, noRequest); err != nil {
			return err
		}
	}
	if err := backend.Set(s.tokenKey(name), pointer+fresh.String(), expiry.At(merged.Until)); err != nil {
		return err
	}
	var pushedOut bool
	err = s.withUser(backend, fresh.user, func(tx userTx) (err error) {
		if pushedOut, err = s.makeRoom(tx); err != nil {
			return err
		}
		return tx.put(fresh.id, loginState{version: merged, Field: name})
	})
	if pushedOut {
		err = s.synced(ctx, err)
	}
	if err == nil {
		fresh.note = loadNote(name, held)
	}
	return err
}

// endPrevious ends the session that a fresh login replaces, and returns it as it last was.
func (s *Store) endPrevious(backend store.Backend, fresh *freshLogin) (version, error) {
	if fresh.oldToken == "" {
		return version{}, nil
	}
	left, err := s.markReplaced(backend, hashToken(fresh.oldToken), replacedByLogin)
	if err != nil || fresh.previous.id == "" {
		return version{Data: after(anonymous, left)}, err
	}
	return s.revoke(backend, fresh.previous)
}

// makeRoom leaves a user's sessions one short of the cap, and reports whether it
// ended any. Those that do not decode go first, and then those that expire first.
func (s *Store) makeRoom(tx userTx) (bool, error) {
	if s.options.MaxPerUser == 0 {
		return false, nil
	}
	sessions, err := tx.HGetAllWithTTL(tx.active)
	surplus := len(sessions) - s.options.MaxPerUser + 1
	if err != nil || surplus <= 0 {
		return false, err
	}
	until := map[string]time.Time{}
	for field, item := range sessions {
		_, data := cutID(item.Value)
		if _, err := s.decode([]byte(data)); err == nil {
			until[field] = item.TTL.Deadline()
		}
	}
	fields := slices.SortedFunc(maps.Keys(sessions), func(a, b string) int { return until[a].Compare(until[b]) })
	_, err = tx.HDel(tx.active, fields[:surplus]...)
	return true, err
}

// User returns the user of the request's session, or "" if it has no login.
func (s *Store) User(ctx context.Context) string { return s.current(ctx).user }

// ID returns the [Info.ID] of the request's session, or "" if it has no login.
func (s *Store) ID(ctx context.Context) string { return s.current(ctx).id }

func (s *Store) current(ctx context.Context) login {
	return parseLogin(s.manager.GetString(ctx, loginKey))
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

// List returns a user's sessions, the one that expires last first. It leaves out
// those that do not decode.
func (s *Store) List(ctx context.Context, user string) ([]Info, error) {
	active, _ := s.userKeys(user)
	items, err := s.backend.Bind(ctx).HGetAllWithTTL(active)
	if err != nil {
		return nil, err
	}
	list := make([]Info, 0, len(items))
	for _, item := range items {
		id, data := cutID(item.Value)
		if c, ok := s.readable(ctx, login{id, user}, []byte(data)); ok {
			delete(c.values, loginKey)
			list = append(list, Info{id, item.TTL.Deadline(), c.values})
		}
	}
	slices.SortFunc(list, func(a, b Info) int { return cmp.Or(b.Expires.Compare(a.Expires), cmp.Compare(a.ID, b.ID)) })
	return list, nil
}

// Revoke ends the session of a user that has the given [Info.ID], if there is one.
// On a durable store, it returns once that is synced.
func (s *Store) Revoke(ctx context.Context, user, id string) error {
	if len(id) != idLength {
		return nil
	}
	_, err := s.revoke(s.backend.Bind(ctx), login{id, user})
	return s.synced(ctx, err)
}

// RevokeAll ends every session of a user, in one step. On a durable store, it
// returns once that is synced.
func (s *Store) RevokeAll(ctx context.Context, user string) error {
	_, err := s.backend.Bind(ctx).Del(s.userKeys(user))
	return s.synced(ctx, err)
}
