package session_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/session"
)

// bothKinds returns the tokens of a session with a login and of one without.
func bothKinds(m *manager) []string {
	return []string{m.put(m.logIn("ada"), "flash", "hello"), m.put("", "flash", "hello")}
}

func requestsKeepEachOthersChanges(t *testing.T, b backendtest.Replicas) {
	m, other := newManager(t, b[0], session.Options{}), newManager(t, b[1], session.Options{})
	for _, token := range bothKinds(m) {
		reading, writing, renewing, quick := m.load(token), m.load(token), m.load(token), other.load(token)
		delete(quick.values, "flash")
		quick.values["cart"], quick.values["theme"] = []string{"tea"}, "light"
		other.save(quick)
		m.save(reading)
		assert.Equal(t, values{"cart": []string{"tea"}, "theme": "light"}, m.load(token).own())

		writing.values["theme"], writing.values["draft"] = "dark", "text"
		m.save(writing)
		m.renew(renewing)
		reading.values["late"] = true
		m.save(reading)
		token = m.save(renewing)
		want := values{"cart": []string{"tea"}, "theme": "dark", "draft": "text", "late": true}
		assert.Equal(t, want, m.load(token).own())

		twice := m.load(token)
		twice.values["theme"], twice.values["step"] = "blue", 1
		m.save(twice)
		twice.values["theme"] = "dark"
		delete(twice.values, "step")
		assert.Equal(t, want, m.load(m.save(twice)).own(), "a request takes back what it has committed")

		loggingIn := m.load(token)
		other.put(token, "meanwhile", true)
		require.NoError(t, m.LogIn(loggingIn, "ada"))
		delete(loggingIn.values, "late")
		delete(want, "late")
		want["meanwhile"] = true
		assert.Equal(t, want, m.load(m.save(loggingIn)).own())
	}
}

func aCrowdLosesNoValue(t *testing.T, b backendtest.Replicas) {
	managers := []*manager{newManager(t, b[0], session.Options{}), newManager(t, b[1], session.Options{})}
	m := managers[0]
	for _, token := range bothKinds(m) {
		backendtest.Together(8, func(i int) { managers[i%2].put(token, strconv.Itoa(i), i) })
		assert.Len(t, m.load(token).own(), 9)
	}

	token, requests, cookies := m.logIn("bob"), make([]*request, 8), make([]string, 8)
	for i := range requests {
		requests[i] = m.load(token)
		requests[i].values[strconv.Itoa(i)] = i
	}
	backendtest.Together(8, func(i int) { cookies[i] = managers[i%2].save(managers[i%2].renew(requests[i])) })
	for _, cookie := range cookies {
		assert.Len(t, m.load(cookie).own(), 8)
	}
	assert.Equal(t, 1, m.count("bob"))
}

func twoRenewalsKeepTheLogin(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{MaxPerUser: 1})
	// A small letter renews a request's token, and a capital commits it.
	for _, order := range []string{"aAbB", "abAB", "abBA", "abAAB", "aAbBA"} {
		old := m.logIn("ada")
		requests := map[rune]*request{'a': m.load(old), 'b': m.load(old)}
		for _, step := range order {
			if r, renews := requests[step]; renews {
				m.renew(r).values[string(step)] = true
			} else {
				assert.NotEmpty(t, m.save(requests[step-'A'+'a']), order)
			}
		}
		one, two := requests['a'].token, requests['b'].token
		assert.Equal(t, []string{"", "ada", "ada"}, []string{m.userOf(old), m.userOf(one), m.userOf(two)}, order)
		assert.Equal(t, two, m.put(two, "c", true))
		assert.Equal(t, values{"a": true, "b": true, "c": true}, m.load(one).own(), order)
		assert.Equal(t, 1, m.count("ada"), order)

		next := m.save(m.renew(m.load(two)))
		assert.Equal(t, []string{"", "", "ada"}, []string{m.userOf(one), m.userOf(two), m.userOf(next)}, order)
	}

	hungUp := m.renew(m.load(m.logIn("ada")))
	ctx, cancel := context.WithCancel(hungUp)
	cancel()
	token, _, err := m.Commit(ctx)
	require.NoError(t, err)
	assert.Equal(t, "ada", m.userOf(token))
}

func aSlowReplySendsNoOldToken(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{})
	for name, replace := range map[string]func(string) string{
		"renewal":      func(token string) string { return m.save(m.renew(m.load(token))) },
		"two renewals": func(token string) string { return m.save(m.renew(m.load(m.save(m.renew(m.load(token)))))) },
		"login":        func(token string) string { return m.logInFrom(token, "ada") },
	} {
		for _, old := range bothKinds(m) {
			slow := m.load(old)
			token := replace(old)
			assert.Empty(t, m.save(slow), name)
			assert.Empty(t, m.load(old).values, name)
			assert.Equal(t, values{"flash": "hello"}, m.load(token).own(), name)
		}
	}

	slow := m.load(m.logIn("bob"))
	token := m.save(m.renew(m.load(slow.token)))
	slow.values["theme"] = "dark"
	assert.Empty(t, m.save(slow))
	assert.Equal(t, values{"theme": "dark"}, m.load(token).own())

	slow = m.load(token)
	m.destroy(m.load(token))
	assert.Empty(t, m.save(slow), "somebody may have logged in since the logout")

	for _, old := range bothKinds(m) {
		slow, renewing := m.load(old), m.renew(m.load(old))
		assert.Empty(t, m.save(slow), "this reply may yet arrive after the renewal's")
		assert.NotEmpty(t, m.save(renewing))
	}
}

func aPlantedTokenLeadsNowhere(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{})
	for _, ownLogin := range []bool{false, true} {
		planted := m.put("", "cart", "tea")
		writing, renewing, victim := m.load(planted), m.load(planted), m.load(planted)
		victim.values["role"] = "admin"
		if ownLogin { // the service knows its users without LogIn
			m.renew(victim)
		} else {
			require.NoError(t, m.LogIn(victim, "ada"))
		}
		token := m.save(victim)

		writing.values["cart"] = "poison"
		_, _, err := m.Commit(writing)
		assert.ErrorContains(t, err, "changes are not stored")
		cookie := m.save(m.renew(renewing))
		assert.Equal(t, ownLogin, cookie != "", "a cookie would replace the login's")
		assert.NotContains(t, m.load(cookie).values, "role")
		assert.Equal(t, values{"cart": "tea", "role": "admin"}, m.load(token).own())
	}
}

func TestASlowRequestKeepsTheDeadlineThatAnotherSet(t *testing.T) {
	for _, life := range []time.Duration{time.Minute, 2 * lifetime} {
		for kind := range 2 {
			synctest.Test(t, func(t *testing.T) {
				m := newManager(t, open(t, store.Options{}), session.Options{})
				token := bothKinds(m)[kind]
				slow, quick := m.load(token), m.load(token)
				quick.deadline = time.Now().Add(life)
				m.save(quick)
				m.save(slow)
				time.Sleep(life - time.Millisecond)
				assert.True(t, quick.deadline.Equal(m.load(token).deadline))
				time.Sleep(time.Millisecond)
				assert.Empty(t, m.load(token).values)
			})
		}
	}
}

func TestARequestThatOutlivesItsTokenUndoesNoLogout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManager(t, open(t, store.Options{}), session.Options{})
		stream := m.load(m.logIn("ada"))
		token := m.save(m.renew(m.load(stream.token)))
		time.Sleep(2 * time.Hour)
		m.destroy(m.load(token))
		assert.Empty(t, m.save(m.renew(stream)))
		assert.Zero(t, m.count("ada"))
	})
}

// Requests of one browser set a value, perhaps renew the token, and commit, with
// their steps in any order. One of them may log out instead.
func TestRequestsInAnyOrder(t *testing.T) {
	s := open(t, store.Options{})
	for seed := range uint64(300) {
		random, m := rand.New(rand.NewPCG(seed, 0)), newManager(t, s, session.Options{})
		user, logout, want := strconv.FormatUint(seed, 10), seed%3 == 0, values{}
		cookies := []string{m.logIn(user)}
		var pending [][]func()
		for i := range 4 {
			r, key := m.load(cookies[0]), strconv.Itoa(i)
			r.values[key], want[key] = true, true
			steps := []func(){func() { m.renew(r) }, func() { cookies = append(cookies, m.save(r)) }}
			if logout && i == 0 {
				steps[1] = func() { m.destroy(r) }
			}
			pending = append(pending, steps[random.IntN(2):])
		}
		for len(pending) > 0 {
			i := random.IntN(len(pending))
			pending[i][0]()
			if pending[i] = pending[i][1:]; len(pending[i]) == 0 {
				pending = slices.Delete(pending, i, i+1)
			}
		}

		cookies = slices.Compact(slices.DeleteFunc(cookies, func(cookie string) bool { return cookie == "" }))
		if logout {
			want = values{}
		} else if len(cookies) > 1 {
			cookies = cookies[1:] // the first has been renewed; the browser may have kept any other
		}
		for _, cookie := range cookies {
			require.Equal(t, want, m.load(cookie).own(), "seed %d", seed)
		}
		require.Equal(t, !logout, m.count(user) == 1, "seed %d", seed)
	}
}
