package session

import (
	"context"
	"net/http"
	"time"
)

// A browser may send a request just before a reply gives it a new token. That request arrives
// with a token that no longer works, and so is a visitor's. If it stores a value, the cookie of
// its new session must not replace the login's.
//
// scs does not tell a commit which token the request came with. But all the contexts of one HTTP
// request share their Done channel, so that leads from FindCtx to CommitCtx.

// longestTransit is how long after a login's new token was issued the old one may still be on its way.
const longestTransit = 10 * time.Second

// noteDeadToken remembers, until an HTTP request ends, that it came with the token of this name.
func (s *Store) noteDeadToken(ctx context.Context, name string) {
	if done := ctx.Done(); done != nil && ctx.Value(http.ServerContextKey) != nil {
		s.deadTokens.Store(done, name)
		context.AfterFunc(ctx, func() { s.deadTokens.Delete(done) })
	}
}

// refuseIfLate returns ErrStale if the request came with a token that a login's has just replaced.
func (s *Store) refuseIfLate(ctx context.Context) error {
	name, ok := s.deadTokens.Load(ctx.Done())
	if !ok {
		return nil
	}
	by, ttl, err := s.backend.Bind(ctx).GetWithTTL(s.deletedKey(name.(string)))
	if by == replacedByLogin && longestRequest-ttl.Remaining() < longestTransit {
		return ErrStale
	}
	return unlessNotFound(err)
}
