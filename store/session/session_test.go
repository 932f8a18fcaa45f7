package session_test

import (
	"context"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/session"
)

func open(t *testing.T, options store.Options) *store.Store {
	s := must(store.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"tokens": anyTokenHoldsAnyData, "users": anyUserHasSessionsOfTheirOwn, "list": sessionsAreListedAndCapped,
		"twenty logins": twentyLoginsLeaveThree, "renewal": aLoginSurvivesRenewal, "ended": whatHasEndedStaysEnded,
		"races": aRevocationWinsEveryRace,
	})
}

func anyTokenHoldsAnyData(t *testing.T, b backendtest.Replicas) {
	s, inHour := newManager(t, b[0], session.Options{}).Store, time.Now().Add(time.Hour)
	newManager(t, b[0], session.Options{Prefix: "other:"}).logIn("ada")
	want := map[string][]byte{}
	assert.Equal(t, want, must(s.All()))
	for i, token := range backendtest.OddNames {
		want[token] = []byte([]string{"", "x", "l0123456789abcdefada", "\x00\xff"}[i%4])
		require.NoError(t, s.Commit(token, []byte("first"), inHour))
		require.NoError(t, s.Commit(token, want[token], inHour))
	}
	require.NoError(t, s.Commit("past", []byte("data"), time.Now().Add(-time.Hour)))
	assert.Equal(t, want, must(s.All()))

	for _, token := range append([]string{"", "unknown"}, backendtest.OddNames...) {
		require.NoError(t, s.Delete(token))
		require.NoError(t, s.Commit("*", []byte("again"), time.Now().Add(-time.Hour)))
	}
	for token := range want {
		require.NoError(t, s.Commit(token, []byte("in flight"), inHour))
	}
	assert.Empty(t, must(s.All()))
}

func anyUserHasSessionsOfTheirOwn(t *testing.T, b backendtest.Replicas) {
	m, tokens := newManager(t, b[0], session.Options{MaxPerUser: 1}), map[string]string{}
	for _, user := range backendtest.OddNames {
		r := m.load(m.logIn(user))
		require.NoError(t, m.RenewToken(r))
		r.token = "{" + user
		tokens[user] = m.save(r)
	}
	assert.Len(t, must(m.All()), len(tokens))
	for user, token := range tokens {
		assert.Equal(t, user, m.userOf(token))
		require.NoError(t, m.RevokeAll(t.Context(), user))
		assert.Empty(t, m.userOf(token))
	}
}

func sessionsAreListedAndCapped(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{MaxPerUser: 3})
	logIn := func(m *manager, hours time.Duration) *request {
		r := m.load("")
		r.life, r.values["hours"] = hours*time.Hour, float64(hours)
		require.NoError(t, m.LogIn(r, "ada"))
		return r
	}
	listed := func() (hours []any) {
		for _, info := range must(m.List(t.Context(), "ada")) {
			require.Len(t, info.Values, 1)
			hours = append(hours, info.Values["hours"])
			assert.InDelta(t, info.Values["hours"], time.Until(info.Expires).Hours(), 0.5)
		}
		return hours
	}
	logIn(m, 3)
	logIn(m, 2)
	four := logIn(m, 4)
	logIn(m, 1)
	assert.Equal(t, []any{4.0, 3.0, 1.0}, listed(), "a new session never pushes itself out")
	assert.Equal(t, m.ID(four), must(m.List(t.Context(), "ada"))[0].ID)

	require.NoError(t, m.Revoke(t.Context(), "bob", m.ID(four)))
	require.NoError(t, m.Revoke(t.Context(), "ada", ""))
	assert.Len(t, listed(), 3)
	require.NoError(t, m.Revoke(t.Context(), "ada", m.ID(four)))
	assert.Equal(t, []any{3.0, 1.0}, listed())

	logIn(newManager(t, b[1], session.Options{MaxPerUser: 1}), 5)
	assert.Equal(t, []any{5.0}, listed())
}

func twentyLoginsLeaveThree(t *testing.T, b backendtest.Replicas) {
	options := session.Options{MaxPerUser: 3}
	managers := []*manager{newManager(t, b[0], options), newManager(t, b[1], options)}
	tokens := make([]string, 20)
	backendtest.Together(len(tokens), func(i int) { tokens[i] = managers[i%2].logIn("ada") })
	users := map[string]int{}
	for _, token := range tokens {
		users[managers[0].userOf(token)]++
	}
	assert.Equal(t, map[string]int{"ada": 3, "": 17}, users)
	assert.Equal(t, 3, managers[0].count("ada"))
}

func aLoginSurvivesRenewal(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{MaxPerUser: 2})
	other, old := m.logIn("ada"), m.logIn("ada")
	r, inFlight := m.load(old), m.load(old)
	require.NoError(t, m.RenewToken(r))
	require.NoError(t, m.RenewToken(r))
	m.save(inFlight)
	renewed := m.save(r)
	m.save(inFlight)
	assert.Equal(t, []string{"ada", "", "ada"}, []string{m.userOf(other), m.userOf(old), m.userOf(renewed)})
	assert.Equal(t, m.ID(inFlight), m.ID(m.load(renewed)))

	require.NoError(t, m.LogIn(r, "bob"))
	assert.Equal(t, []int{1, 1}, []int{m.count("ada"), m.count("bob")})
}

// endings is the ways to end the session of r, where a user may have only one.
var endings = map[string]func(m *manager, r *request){
	"Destroy":   func(m *manager, r *request) { assert.NoError(m.t, m.Delete(r.token)) },
	"Revoke":    func(m *manager, r *request) { assert.NoError(m.t, m.Revoke(r, m.User(r), m.ID(r))) },
	"RevokeAll": func(m *manager, r *request) { assert.NoError(m.t, m.RevokeAll(r, m.User(r))) },
	"Clear":     func(m *manager, r *request) { clear(r.values); m.save(r) },
}

func whatHasEndedStaysEnded(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{MaxPerUser: 1})
	for name, end := range endings {
		// The request in flight renews (r) and commits (c), before or after the end (e).
		for _, order := range []string{"ec", "erc", "rec", "rce"} {
			token := m.logIn("ada")
			inFlight, ending := m.load(token), m.load(token)
			for _, step := range order {
				switch step {
				case 'e':
					end(m, ending)
				case 'r':
					require.NoError(t, m.RenewToken(inFlight))
				case 'c':
					m.save(inFlight)
				}
			}
			assert.Empty(t, m.userOf(token)+m.userOf(inFlight.token), "%s, %s", name, order)
			assert.Zero(t, m.count("ada"), "%s, %s", name, order)
		}
	}

	pushedOut := m.load(m.logIn("ada"))
	newer := m.logIn("ada")
	assert.Empty(t, m.userOf(m.save(pushedOut)))
	require.NoError(t, m.RenewToken(pushedOut))
	assert.Empty(t, m.userOf(m.save(pushedOut)))
	assert.Equal(t, "ada", m.userOf(newer))
}

func aRevocationWinsEveryRace(t *testing.T, b backendtest.Replicas) {
	m, other := newManager(t, b[0], session.Options{}), newManager(t, b[1], session.Options{})
	for name, end := range endings {
		for range 5 {
			token := m.logIn("ada")
			committing, renewing, ending := m.load(token), m.load(token), other.load(token)
			backendtest.Together(3, func(i int) {
				switch i {
				case 0:
					m.save(committing)
				case 1:
					assert.NoError(t, m.RenewToken(renewing))
					m.save(renewing)
				case 2:
					end(other, ending)
				}
			})
			require.Empty(t, m.userOf(token)+m.userOf(renewing.token), name)
		}
	}
}

func TestEverythingExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := open(t, store.Options{})
		m := newManager(t, s, session.Options{})
		idle, busy, destroyed := m.load(m.logIn("ada")), m.load(m.logIn("ada")), m.load(m.logIn("ada"))
		time.Sleep(idle.life - time.Millisecond)
		m.save(busy)
		require.NoError(t, m.Delete(destroyed.token))
		time.Sleep(time.Millisecond)
		require.NoError(t, m.RenewToken(destroyed))
		assert.Empty(t, m.userOf(m.save(idle))+m.userOf(m.save(destroyed)))
		assert.Equal(t, "ada", m.userOf(busy.token))
		time.Sleep(busy.life)
		assert.Empty(t, must(s.Keys("*")))
	})
}

func TestATombstoneLastsAsLongAsItsSessionWouldHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManager(t, open(t, store.Options{}), session.Options{})
		r := m.load("")
		require.NoError(t, m.Delete(m.save(r)))
		time.Sleep(r.life - time.Millisecond)
		m.save(r)
		assert.Empty(t, must(m.All()))
	})
}

func TestSessionsEndOnAFullStore(t *testing.T) {
	s := open(t, store.Options{MaxBytes: 32 << 10})
	m := newManager(t, s, session.Options{MaxPerUser: 2})
	first, second, visitor := m.logIn("ada"), m.logIn("ada"), m.save(m.load(""))
	fill := func() {
		for i, err := 0, error(nil); err == nil; i++ {
			err = s.Set(strconv.Itoa(i), "", expiry.Never())
		}
	}
	fill()
	r := m.load("")
	require.ErrorIs(t, m.LogIn(r, "bob"), store.ErrFull)
	assert.Empty(t, m.User(r))
	require.NoError(t, m.Delete(first))
	fill()
	require.NoError(t, m.Delete(visitor))
	assert.Equal(t, "ada", m.userOf(second))
	fill()
	require.NoError(t, m.RevokeAll(t.Context(), "ada"))
	assert.Empty(t, must(m.All()))
}

func TestAFailureIsNoMiss(t *testing.T) {
	s := open(t, store.Options{})
	m := newManager(t, s, session.Options{})
	require.NoError(t, s.Close())
	_, _, findErr := m.Find("token")
	_, allErr := m.All()
	_, listErr := m.List(t.Context(), "ada")
	for _, err := range []error{findErr, allErr, listErr, m.Delete("token"), m.Store.Commit("token", nil, time.Now())} {
		assert.ErrorIs(t, err, store.ErrClosed)
	}
}

type otherCodec struct{}

func (otherCodec) Decode([]byte) (time.Time, map[string]any, error) {
	return time.Time{}, nil, context.Canceled
}

func TestMisuse(t *testing.T) {
	s := open(t, store.Options{})
	m := newManager(t, s, session.Options{})
	for _, options := range []session.Options{{MaxPerUser: -1}, {Prefix: "{}"}, {Prefix: "a*"}} {
		_, err := session.New(s, m, codec{}, options)
		assert.ErrorIs(t, err, store.ErrInvalidArgument, "%+v", options)
	}
	_, err := session.New(s, m, nil, session.Options{})
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
	assert.ErrorIs(t, m.LogIn(m.load(""), ""), store.ErrInvalidArgument)

	notInstalled := must(session.New(open(t, store.Options{}), m, codec{}, session.Options{}))
	assert.ErrorIs(t, notInstalled.LogIn(m.load(""), "ada"), store.ErrInvalidArgument)
	m.Store = must(session.New(s, m, otherCodec{}, session.Options{}))
	assert.ErrorIs(t, m.LogIn(m.load(""), "ada"), store.ErrInvalidArgument)
	assert.Empty(t, must(m.All()))
}
