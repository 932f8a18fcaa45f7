package libraries

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/alexedwards/scs/v2"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/examples/internal/redistest"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/remote"
	"github.com/wilt/wilt/store/session"
)

var _ interface {
	scs.CtxStore
	scs.IterableStore
	scs.IterableCtxStore
} = (*session.Store)(nil)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func embedded(t *testing.T) store.Backend {
	s := must(store.New(store.Options{}))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func onRedis(t *testing.T) store.Backend {
	client := redis.NewClient(must(redis.ParseURL(redistest.Start(t))))
	t.Cleanup(func() { _ = client.Close() })
	return must(remote.New(client))
}

// site is a manager with its store, driven as LoadAndSave drives them.
type site struct {
	*scs.SessionManager
	sessions *session.Store
	t        *testing.T
}

func newSite(t *testing.T, backend store.Backend) site {
	// scs.New would start a goroutine that never ends, for a store that is not used.
	manager := &scs.SessionManager{Lifetime: 24 * time.Hour, IdleTimeout: time.Hour, Codec: scs.GobCodec{}}
	sessions := must(session.New(backend, manager, manager.Codec, session.Options{MaxPerUser: 3}))
	manager.Store = sessions
	return site{manager, sessions, t}
}

func eachSite(t *testing.T, test func(*testing.T, site)) {
	for name, open := range map[string]func(*testing.T) store.Backend{"embedded": embedded, "redis": onRedis} {
		for _, hashed := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", hashed ", hashed), func(t *testing.T) {
				s := newSite(t, open(t))
				s.HashTokenInStore = hashed
				test(t, s)
			})
		}
	}
}

func (s site) load(token string) context.Context { return must(s.Load(s.t.Context(), token)) }

func (s site) save(ctx context.Context) string {
	token, _, err := s.Commit(ctx)
	assert.NoError(s.t, err)
	return token
}

func (s site) logIn(user string) string {
	ctx := s.load("")
	assert.NoError(s.t, s.sessions.LogIn(ctx, user))
	return s.save(ctx)
}

func (s site) userOf(token string) string { return s.sessions.User(s.load(token)) }

func TestALoginKeepsTheValuesAndRetiresTheToken(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		visit := s.load("")
		s.Put(visit, "cart", "tea")
		planted := s.save(visit)
		ctx := s.load(planted)
		require.NoError(t, s.sessions.LogIn(ctx, "ada"))
		first := s.save(ctx)
		_, _, err := s.Commit(visit)
		assert.Error(t, err)
		assert.Empty(t, s.Keys(s.load(planted)))

		require.NoError(t, s.RenewToken(ctx))
		renewed := s.save(ctx)
		assert.Equal(t, []string{"", "ada"}, []string{s.userOf(first), s.userOf(renewed)})
		list := must(s.sessions.List(ctx, "ada"))
		require.Len(t, list, 1)
		assert.Equal(t, s.sessions.ID(ctx), list[0].ID)
		assert.Equal(t, map[string]any{"cart": "tea"}, list[0].Values)
	})
}

func TestARequestInFlightBringsNoSessionBack(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		for name, end := range map[string]func(context.Context) error{
			"Destroy":   s.Destroy,
			"Revoke":    func(ctx context.Context) error { return s.sessions.Revoke(ctx, "ada", s.sessions.ID(ctx)) },
			"RevokeAll": func(ctx context.Context) error { return s.sessions.RevokeAll(ctx, "ada") },
			"Clear":     func(ctx context.Context) error { defer s.save(ctx); return s.Clear(ctx) },
		} {
			token := s.logIn("ada")
			inFlight := s.load(token)
			require.NoError(t, end(s.load(token)))
			_, _, err := s.Commit(inFlight)
			assert.ErrorIs(t, err, session.ErrStale, name)
			require.NoError(t, s.RenewToken(inFlight))
			_, _, _ = s.Commit(inFlight) // after Destroy, this may be the first of two renewals
			assert.Empty(t, s.userOf(token)+s.userOf(s.Token(inFlight)), name)
			assert.Empty(t, must(s.sessions.List(t.Context(), "ada")), name)
		}
	})
}

func TestTwentyLoginsLeaveThreeToIterate(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		var logins sync.WaitGroup
		for range 20 {
			logins.Go(func() { assert.NoError(t, s.sessions.LogIn(s.load(""), "ada")) })
		}
		logins.Wait()
		s.save(s.load(""))
		users := map[string]int{}
		require.NoError(t, s.Iterate(t.Context(), func(ctx context.Context) error {
			users[s.sessions.User(ctx)]++
			return nil
		}))
		assert.Equal(t, map[string]int{"ada": 3, "": 1}, users)
	})
}

func TestIterateAndDestroyLogEverybodyOut(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		ada, bob := s.logIn("ada"), s.logIn("bob")
		require.NoError(t, s.Iterate(t.Context(), s.Destroy))
		assert.Empty(t, s.userOf(ada)+s.userOf(bob))
	})
}

// serve makes a request through LoadAndSave.
func (s site) serve(token string, handle func(context.Context)) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, "/", nil)
	r.Header.Set("Cookie", "session="+token)
	s.LoadAndSave(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handle(r.Context())
		fmt.Fprint(w, "done")
	})).ServeHTTP(w, r)
	return w
}

func TestASlowReplyGoesOutWithoutItsOldCookie(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		s.Cookie.Name = "session"
		s.ErrorFunc = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusTeapot) }
		old, renewed := s.logIn("ada"), ""
		reply := s.serve(old, func(slow context.Context) {
			quick := s.serve(old, func(ctx context.Context) { assert.NoError(t, s.RenewToken(ctx)) })
			renewed = must(http.ParseSetCookie(quick.Header().Get("Set-Cookie"))).Value
			s.Put(slow, "theme", "dark")
		})
		assert.Equal(t, []any{http.StatusOK, "done", ""}, []any{reply.Code, reply.Body.String(), reply.Header().Get("Set-Cookie")})
		assert.Equal(t, []string{"ada", "dark"}, []string{s.userOf(renewed), s.GetString(s.load(renewed), "theme")})

		reply = s.serve(renewed, func(ctx context.Context) { s.Put(ctx, "unregistered", struct{ N int }{}) })
		assert.Equal(t, http.StatusTeapot, reply.Code, "other errors still reach ErrorFunc")
	})
}

func TestMergeSessionBringsInValuesAndALogin(t *testing.T) {
	eachSite(t, func(t *testing.T, s site) {
		visit := func(key string) string {
			ctx := s.load("")
			s.Put(ctx, key, true)
			return s.save(ctx)
		}
		merge := func(into, from string) string {
			ctx := s.load(into)
			require.NoError(t, s.MergeSession(ctx, from))
			defer func() { assert.Empty(t, s.Keys(s.load(from))) }()
			return s.save(ctx)
		}
		token := merge(merge(visit("a"), visit("b")), merge(s.logIn("ada"), visit("c")))
		assert.Equal(t, "ada", s.userOf(token))
		ctx := s.load(token)
		require.NoError(t, s.MergeSession(ctx, visit("d")))
		require.NoError(t, s.RenewToken(ctx))
		assert.Equal(t, "ada", s.userOf(s.save(ctx)))
		assert.Equal(t, map[string]any{"a": true, "b": true, "c": true, "d": true}, must(s.sessions.List(t.Context(), "ada"))[0].Values)
	})
}

func TestTheCapEndsTheSessionThatIsLongestIdle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSite(t, embedded(t))
		var tokens []string
		for range 4 {
			tokens = append(tokens, s.logIn("ada"))
			time.Sleep(time.Minute)
			s.save(s.load(tokens[0]))
		}
		users := func() (users []string) {
			for _, token := range tokens {
				users = append(users, s.userOf(token))
			}
			return users
		}
		assert.Equal(t, []string{"ada", "", "ada", "ada"}, users())
		time.Sleep(s.IdleTimeout - time.Millisecond)
		assert.Equal(t, []string{"ada", "", "", ""}, users())
	})
}

func TestARequestThatArrivesWithAReplacedTokenLogsNobodyOut(t *testing.T) {
	now := clock.NewMock()
	now.Set(time.Now())
	backend := must(store.New(store.Options{Clock: now}))
	defer backend.Close()
	s := newSite(t, backend)
	s.Cookie.Name = "session"
	server := httptest.NewServer(s.LoadAndSave(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/login":
			assert.NoError(t, s.sessions.LogIn(r.Context(), "ada"))
		case "/renew":
			assert.NoError(t, s.RenewToken(r.Context()))
		default:
			s.Put(r.Context(), "flash", "please log in")
		}
	})))
	defer server.Close()
	cookieFrom := func(path, token string) string {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+path, nil))
		request.AddCookie(&http.Cookie{Name: s.Cookie.Name, Value: token})
		reply := must(server.Client().Do(request))
		defer reply.Body.Close()
		require.Equal(t, http.StatusOK, reply.StatusCode)
		for _, cookie := range reply.Cookies() {
			return cookie.Value
		}
		return ""
	}

	visitor := cookieFrom("/put", "")
	login := cookieFrom("/login", visitor)
	renewed := cookieFrom("/renew", login)
	for _, old := range []string{visitor, login} {
		assert.Empty(t, cookieFrom("/put", old))
		assert.Empty(t, cookieFrom("/renew", old))
		assert.Equal(t, "ada", s.userOf(cookieFrom("/login", old)), "a browser that lost the reply can log in again")
	}
	assert.Equal(t, "ada", s.userOf(renewed))

	now.Add(10 * time.Second)
	assert.NotEmpty(t, cookieFrom("/put", login), "by now it is a browser that never got the new token")
}
