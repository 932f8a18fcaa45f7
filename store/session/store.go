package session

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
)

// Manager is what a [Store] uses of an *scs.SessionManager.
type Manager interface {
	RenewToken(ctx context.Context) error
	Commit(ctx context.Context) (token string, expiry time.Time, err error)
	GetString(ctx context.Context, key string) string
	Put(ctx context.Context, key string, value any)
	Remove(ctx context.Context, key string)
}

// Codec is what a [Store] uses of an scs.Codec.
type Codec interface {
	Decode(data []byte) (deadline time.Time, values map[string]any, err error)
}

// Options configures a [Store]. The zero value works.
type Options struct {
	// MaxPerUser caps a user's sessions. A login past it ends the session that
	// would expire first: the oldest or, with an IdleTimeout, the longest idle.
	// Zero is no cap.
	MaxPerUser int
	// Prefix begins each key, and has none of the characters {}*?[\ in it. Empty
	// is "session:".
	Prefix string
}

// Store is an scs.Store, with the context and iteration forms, which are for scs
// to call. A service calls LogIn, User, List, Revoke and RevokeAll. It is safe
// for concurrent use.
type Store struct {
	backend    store.Backend
	manager    Manager
	codec      Codec
	maxPerUser int
	prefix     string
}

// New returns a store for the sessions of manager, whose Store the caller must
// then set to it. The codec is manager.Codec. It fails with
// [store.ErrInvalidArgument] if an argument is nil or the options make no sense.
func New(backend store.Backend, manager Manager, codec Codec, options Options) (*Store, error) {
	var problem string
	switch {
	case backend == nil || manager == nil || codec == nil:
		problem = "nil backend, manager or codec"
	case options.MaxPerUser < 0:
		problem = "Options.MaxPerUser is negative"
	case strings.ContainsAny(options.Prefix, `{}*?[\`):
		problem = "Options.Prefix has a character of a hash tag or a pattern"
	default:
		return &Store{backend, manager, codec, options.MaxPerUser, cmp.Or(options.Prefix, "session:")}, nil
	}
	return nil, fmt.Errorf("%w: %s", store.ErrInvalidArgument, problem)
}

// Find is [Store.FindCtx] without a context.
func (s *Store) Find(token string) (data []byte, found bool, err error) {
	return s.FindCtx(context.Background(), token)
}

// Commit is [Store.CommitCtx] without a context.
func (s *Store) Commit(token string, data []byte, until time.Time) error {
	return s.CommitCtx(context.Background(), token, data, until)
}

// Delete is [Store.DeleteCtx] without a context.
func (s *Store) Delete(token string) error { return s.DeleteCtx(context.Background(), token) }

// All is [Store.AllCtx] without a context.
func (s *Store) All() (map[string][]byte, error) { return s.AllCtx(context.Background()) }
