package session_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/session"
)

// manager makes the calls of a store that scs makes. The module examples has the
// tests against scs itself.
type manager struct {
	*session.Store
	t *testing.T
}

func newManager(t *testing.T, backend store.Backend, options session.Options) *manager {
	m := &manager{t: t}
	m.Store = must(session.New(backend, m, codec{}, options))
	return m
}

type codec struct{}

func (codec) Decode(data []byte) (_ time.Time, values map[string]any, err error) {
	err = json.Unmarshal(data, &values)
	return time.Time{}, values, err
}

// request is the context of a request, with its copy of a session.
type request struct {
	context.Context
	token  string
	values map[string]any
	life   time.Duration
}

type requestKey struct{}

func requestOf(ctx context.Context) *request { return ctx.Value(requestKey{}).(*request) }

// load begins a request. Unless the token is a session's, it has a new one.
func (m *manager) load(token string) *request {
	r := &request{token: rand.Text(), values: map[string]any{}, life: 24 * time.Hour}
	r.Context = context.WithValue(m.t.Context(), requestKey{}, r)
	data, found, err := m.Find(token)
	require.NoError(m.t, err)
	if found {
		r.token = token
		require.NoError(m.t, json.Unmarshal(data, &r.values))
	}
	return r
}

// save ends a request, and returns its cookie.
func (m *manager) save(r *request) string {
	token, _, err := m.Commit(r)
	require.NoError(m.t, err)
	return token
}

func (m *manager) logIn(user string) (token string) {
	r := m.load("")
	require.NoError(m.t, m.LogIn(r, user))
	return m.save(r)
}

func (m *manager) userOf(token string) string { return m.User(m.load(token)) }

func (m *manager) count(user string) int { return len(must(m.List(m.t.Context(), user))) }

func (m *manager) RenewToken(ctx context.Context) error {
	r := requestOf(ctx)
	old := r.token
	r.token = rand.Text()
	return m.DeleteCtx(ctx, old)
}

func (m *manager) Commit(ctx context.Context) (string, time.Time, error) {
	r := requestOf(ctx)
	until := time.Now().Add(r.life)
	return r.token, until, m.CommitCtx(ctx, r.token, must(json.Marshal(r.values)), until)
}

func (*manager) GetString(ctx context.Context, key string) string {
	text, _ := requestOf(ctx).values[key].(string)
	return text
}

func (*manager) Put(ctx context.Context, key string, value any) { requestOf(ctx).values[key] = value }

func (*manager) Remove(ctx context.Context, key string) { delete(requestOf(ctx).values, key) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
