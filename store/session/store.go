package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/errs"
)

// ErrStale is the result of a commit whose token is no longer valid, because the
// session has ended or another request has renewed it. The reply must not send
// that token, since the browser may have a newer one. manager.LoadAndSave sends
// the reply as usual, without a cookie, so only code that calls manager.Commit
// itself sees this error.
var ErrStale = errors.New("the session's token is no longer valid")

// Options configures a [Store]. The zero value works.
type Options struct {
	// MaxPerUser caps a user's sessions. A login past it ends the session that
	// would expire first: the oldest or, with an IdleTimeout, the longest idle.
	// Zero is no cap.
	MaxPerUser int
	// Prefix begins each key, and has none of the characters {}*?[\ in it. Empty
	// is "session:".
	Prefix string
	// Logger is told of sessions that do not decode. Nil is [slog.Default].
	Logger *slog.Logger
}

// Store is an scs.Store, with the context and iteration forms, which are for scs
// to call. A service calls LogIn, User, List, Revoke and RevokeAll. It is safe
// for concurrent use.
type Store struct {
	backend store.Backend
	manager Manager
	codec   Codec
	options Options
	hashes  *bool // the manager's HashTokenInStore, which may be set after New
	listed  listing
	wrap    sync.Once // see ignoreStale

	deadTokens sync.Map // from a request's Done channel to a name; see late.go
}

// New returns a store for the sessions of manager, whose Store the caller must
// then set to it. The codec is manager.Codec. On its first use, the store wraps
// manager.ErrorFunc so that it ignores [ErrStale].
//
// New fails with [store.ErrInvalidArgument] if an argument is nil, the options
// make no sense, or the backend is an embedded or durable store that evicts.
func New(backend store.Backend, manager Manager, codec Codec, options Options) (*Store, error) {
	var problem string
	switch {
	case backend == nil || manager == nil || codec == nil:
		problem = "nil backend, manager or codec"
	case options.MaxPerUser < 0:
		problem = "Options.MaxPerUser is negative"
	case strings.ContainsAny(options.Prefix, `{}*?[\`):
		problem = "Options.Prefix has a character of a hash tag or a pattern"
	case engine.Evicts(backend):
		problem = "the store evicts, which would log users out; give sessions a store without Options.Eviction"
	default:
		options.Prefix = cmp.Or(options.Prefix, "session:")
		hashes := cmp.Or(setting[bool](manager, "HashTokenInStore"), new(bool))
		return &Store{backend: backend, manager: manager, codec: codec, options: options, hashes: hashes}, nil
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

// synced takes the result of ending a session, and makes the end outlast a power cut.
func (s *Store) synced(ctx context.Context, err error) error {
	if err != nil {
		return err
	}
	return engine.Sync(ctx, s.backend)
}

func unlessNotFound(err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	return err
}

// unlessFull ignores the error of a store or disk that takes no more data.
func unlessFull(err error) error {
	if errors.Is(err, store.ErrFull) || errors.Is(err, errs.ErrUnwritable) {
		return nil
	}
	return err
}
