package session_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/gob"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/session"
)

// manager makes the calls of a store that scs makes. The module examples has the
// tests against scs itself.
type manager struct {
	*session.Store
	HashTokenInStore bool
	codec            codec
	t                *testing.T
}

func newManager(t *testing.T, backend store.Backend, options session.Options) *manager {
	m := &manager{t: t}
	m.Store = must(session.New(backend, m, &m.codec, options))
	return m
}

// codec has the format of scs's default. It refuses a session that has the value unknown.
type codec struct{ unknown string }

type encoded struct {
	Deadline time.Time
	Values   map[string]any
}

func (*codec) Encode(deadline time.Time, values map[string]any) ([]byte, error) {
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(encoded{deadline, values})
	return data.Bytes(), err
}

func (c *codec) Decode(data []byte) (time.Time, map[string]any, error) {
	var e encoded
	err := gob.NewDecoder(bytes.NewReader(data)).Decode(&e)
	if _, ok := e.Values[c.unknown]; ok {
		err = errors.New("unknown type")
	}
	return e.Deadline, e.Values, err
}

const lifetime = 24 * time.Hour

// request is the context of a request, with its copy of a session.
type request struct {
	context.Context
	token    string
	values   map[string]any
	deadline time.Time
	idle     time.Duration
}

type requestKey struct{}

func requestOf(ctx context.Context) *request { return ctx.Value(requestKey{}).(*request) }

// own returns the values that are the service's.
func (r *request) own() map[string]any {
	values := maps.Clone(r.values)
	maps.DeleteFunc(values, func(key string, _ any) bool { return strings.HasPrefix(key, "wilt.") })
	return values
}

func hash(token string) string {
	sum := sha256.Sum256([]byte(token))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

func (m *manager) passed(token string) string {
	if m.HashTokenInStore {
		return hash(token)
	}
	return token
}

func (m *manager) begin(token string, data []byte) *request {
	r := &request{values: map[string]any{}, deadline: time.Now().Add(lifetime), idle: 100 * lifetime}
	r.Context = context.WithValue(m.t.Context(), requestKey{}, r)
	if data != nil {
		var err error
		r.token = token
		r.deadline, r.values, err = m.codec.Decode(data)
		assert.NoError(m.t, err)
	}
	return r
}

// load begins a request. Unless the token is a session's, it has a new one.
func (m *manager) load(token string) *request {
	if token == "" {
		return m.begin("", nil)
	}
	data, found, err := m.Find(m.passed(token))
	assert.NoError(m.t, err)
	assert.Equal(m.t, found, data != nil)
	return m.begin(token, data)
}

// save ends a request, and returns its cookie, or "" if it sends none.
func (m *manager) save(r *request) string {
	token, _, err := m.Commit(r)
	if errors.Is(err, session.ErrStale) {
		return ""
	}
	assert.NoError(m.t, err)
	return token
}

// put is a whole request that sets a value.
func (m *manager) put(token, key string, value any) string {
	r := m.load(token)
	r.values[key] = value
	return m.save(r)
}

func (m *manager) renew(r *request) *request {
	assert.NoError(m.t, m.RenewToken(r))
	return r
}

func (m *manager) destroy(r *request) { assert.NoError(m.t, m.Delete(m.passed(r.token))) }

func (m *manager) iterate(fn func(*request)) {
	all, err := m.All()
	require.NoError(m.t, err)
	for name, data := range all {
		fn(m.begin(name, data))
	}
}

func (m *manager) logIn(user string) (token string) { return m.logInFrom("", user) }

func (m *manager) logInFrom(token, user string) string {
	r := m.load(token)
	assert.NoError(m.t, m.LogIn(r, user))
	return m.save(r)
}

func (m *manager) userOf(token string) string { return m.User(m.load(token)) }

func (m *manager) count(user string) int { return len(must(m.List(m.t.Context(), user))) }

func (m *manager) RenewToken(ctx context.Context) error {
	r := requestOf(ctx)
	if r.token != "" {
		if err := m.DeleteCtx(ctx, m.passed(r.token)); err != nil {
			return err
		}
	}
	r.token, r.deadline = rand.Text(), time.Now().Add(lifetime)
	return nil
}

func (m *manager) Commit(ctx context.Context) (string, time.Time, error) {
	r := requestOf(ctx)
	if r.token == "" {
		r.token = rand.Text()
	}
	until := time.Now().Add(r.idle)
	if r.deadline.Before(until) {
		until = r.deadline
	}
	return r.token, until, m.CommitCtx(ctx, m.passed(r.token), must(m.codec.Encode(r.deadline, r.values)), until)
}

func (*manager) Token(ctx context.Context) string { return requestOf(ctx).token }

func (*manager) GetString(ctx context.Context, key string) string {
	text, _ := requestOf(ctx).values[key].(string)
	return text
}

func (*manager) Put(ctx context.Context, key string, value any) { requestOf(ctx).values[key] = value }

func (*manager) Remove(ctx context.Context, key string) { delete(requestOf(ctx).values, key) }

func (*manager) Clear(ctx context.Context) error {
	clear(requestOf(ctx).values)
	return nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
