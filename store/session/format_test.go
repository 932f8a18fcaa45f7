package session_test

import (
	"context"
	"encoding/json"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/session"
)

// golden is what one version stored, with a Lifetime of 200 years and, under the default
// prefix, an IdleTimeout of two hours. Each session has the value "name", under which
// Cookies has its token. The release 5b57a30 wrote version 1, for scs 2.9.
type golden struct {
	HashTokenInStore bool
	Prefix           string
	Cookies          map[string]string
	PhoneID          string
	Entries          []struct {
		Key, Field, TTL string
		Value           []byte
	}
}

var goldenUsers = map[string]string{"visitor": "", "phone": "ada", "laptop": "ada", "odd": "b{o}b é"}

func goldens(t *testing.T) (all []golden) {
	for _, file := range []string{"testdata/format1.json", "testdata/format2.json"} {
		var some []golden
		require.NoError(t, json.Unmarshal(must(os.ReadFile(file)), &some))
		all = append(all, some...)
	}
	require.Len(t, all, 6)
	return all
}

func (g golden) restore(t *testing.T, backend store.Backend) *manager {
	require.NoError(t, backend.FlushAll())
	for _, e := range g.Entries {
		if when := expiry.After(must(time.ParseDuration(e.TTL))); e.Field == "" {
			require.NoError(t, backend.Set(e.Key, string(e.Value), when))
		} else {
			must(backend.HSet(e.Key, e.Field, string(e.Value), when))
		}
	}
	m := newManager(t, backend, session.Options{Prefix: g.Prefix})
	m.HashTokenInStore = g.HashTokenInStore
	return m
}

func eachFormatIsFound(t *testing.T, b backendtest.Replicas) {
	for _, g := range goldens(t) {
		m := g.restore(t, b[0])
		assert.Equal(t, 2, m.count("ada"))
		for name, token := range g.Cookies {
			user, alive := goldenUsers[name]
			backendtest.Together(3, func(int) {
				r := m.load(token)
				assert.Equal(t, user, m.User(r))
				assert.Equal(t, alive, r.values["name"] == name, name)
			})
			if alive {
				assert.NotContains(t, dump(b[1]), token)
				assert.Empty(t, m.load(hash(token)).values)
				assert.Equal(t, values{"name": name, "more": 1}, m.load(m.put(token, "more", 1)).own())
			}
		}
		assert.Equal(t, 2, m.count("ada"))

		m = g.restore(t, b[0])
		require.NoError(t, m.Revoke(t.Context(), "ada", g.PhoneID))
		assert.Empty(t, m.userOf(g.Cookies["phone"]))
		assert.Equal(t, "ada", m.userOf(m.save(m.renew(m.load(g.Cookies["laptop"])))))
		expires := func() time.Time { return must(m.List(t.Context(), goldenUsers["odd"]))[0].Expires }
		before := expires()
		m.load(g.Cookies["odd"])
		assert.WithinDuration(t, before, expires(), 0, "moving a session keeps its deadline")

		m = g.restore(t, b[0])
		m.iterate(m.destroy)
		for name, token := range g.Cookies {
			assert.Empty(t, m.load(token).values, name)
		}
	}
}

// noReserve has no room to spare when it is full, like a Redis at its maxmemory.
type noReserve struct{ store.Backend }

func (b noReserve) Bind(context.Context) store.Backend { return b }

func TestEachFormatIsFoundAndEndedOnAFullStore(t *testing.T) {
	for _, g := range goldens(t) {
		s := open(t, store.Options{MaxBytes: 64 << 10})
		g.restore(t, s)
		for i, err := 0, error(nil); err == nil; i++ {
			err = s.Set(strconv.Itoa(i), "", expiry.Never())
		}
		m := newManager(t, noReserve{s}, session.Options{Prefix: g.Prefix})
		m.HashTokenInStore = g.HashTokenInStore
		for name := range goldenUsers {
			r := m.load(m.save(m.load(g.Cookies[name])))
			assert.Equal(t, values{"name": name}, r.own())
			m.destroy(r)
			assert.Empty(t, m.load(g.Cookies[name]).values)
		}
	}
}
