package session

import (
	"context"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// locate looks a token up. The first format named a session by its token in the
// clear, unless scs had hashed it. Such a session is moved to its hash when it is
// met, or is used where it is if the backend takes no writes.
func (s *Store) locate(ctx context.Context, token string) (record, error) {
	backend, name := s.backend.Bind(ctx), s.nameOf(token)
	r, err := s.lookUp(backend, name)
	if err != nil || r.data != nil || r.value == tombstone || name == token {
		return r, err
	}
	old, err := s.lookUp(backend, token)
	if err != nil {
		return r, err
	}
	// What has a note is named by a hash, which must not pass for a token.
	if c, ok := s.readable(ctx, old.login, old.data); ok && c.note == "" {
		if s.rename(s.backend.Bind(engine.WithReserve(ctx)), old, c, name) != nil {
			old.unhashed = true
			return old, nil
		}
	}
	return s.lookUp(backend, name) // another request may have moved it, too
}

// rename moves a session to a new name. After each step locate can find it, and
// several requests may take the same steps at once.
func (s *Store) rename(backend store.Backend, old record, c contents, name string) error {
	noted, err := s.encode(c, noRequest)
	if err != nil {
		return err
	}
	ttl, err := backend.TTL(s.tokenKey(old.name))
	if err != nil {
		return err
	}
	value := old.value
	if old.login.id == "" {
		value = anonymous + string(noted)
	}
	if _, err := backend.SetNX(s.tokenKey(name), value, ttl.When()); err != nil {
		return err
	}
	if id := old.login.id; id != "" {
		err = s.withUser(backend, old.login.user, func(tx userTx) error {
			_, ttl, err := tx.HGetWithTTL(tx.active, old.name)
			if err != nil {
				return unlessNotFound(err)
			}
			if _, err := tx.HDel(tx.active, old.name); err != nil {
				return err
			}
			return tx.put(id, loginState{version: version{noted, ttl.Deadline()}, Field: name})
		})
	}
	if err == nil {
		_, err = backend.Del(s.tokenKey(old.name))
	}
	return err
}
