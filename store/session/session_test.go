package session_test

import (
	"fmt"
	"log/slog"
	"maps"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/test/backendtest"
	"github.com/wilt/wilt/store/session"
)

type values = map[string]any

func open(t *testing.T, options store.Options) *store.Store {
	s := must(store.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"users": anyUserHasSessionsOfTheirOwn, "list": sessionsAreListedAndCapped, "twenty logins": twentyLoginsLeaveThree,
		"renewal": aLoginSurvivesRenewal, "ended": whatHasEndedStaysEnded, "races": aRevocationWinsEveryRace,
		"tokens": noTokenIsStored, "next user": anotherUserStartsFromNothing, "iterate": whatIsIteratedCanBeChangedAndEnded,
		"undecodable": whatDoesNotDecodeIsAbsent, "merges": requestsKeepEachOthersChanges, "crowd": aCrowdLosesNoValue,
		"two renewals": twoRenewalsKeepTheLogin, "slow reply": aSlowReplySendsNoOldToken, "planted": aPlantedTokenLeadsNowhere,
		"each format": eachFormatIsFound,
	})
}

// eachSetting runs a test on an empty backend, with and without HashTokenInStore.
func eachSetting(t *testing.T, backend store.Backend, test func(*manager)) {
	for _, hashed := range []bool{false, true} {
		require.NoError(t, backend.FlushAll())
		m := newManager(t, backend, session.Options{})
		m.HashTokenInStore = hashed
		test(m)
	}
}

// dump returns every key, field and value.
func dump(backend store.Backend) string {
	var text strings.Builder
	for _, key := range must(backend.Keys("*")) {
		value, _ := backend.Get(key)
		fields, _ := backend.HGetAll(key)
		fmt.Fprintln(&text, key, value, fields)
	}
	return text.String()
}

func noTokenIsStored(t *testing.T, b backendtest.Replicas) {
	eachSetting(t, b[0], func(m *manager) {
		planted := m.put("", "cart", "tea")
		first := m.logInFrom(planted, "ada")
		one, two := m.load(first), m.load(first)
		tokens := []string{planted, first, m.save(m.renew(one)), m.save(m.renew(two)), m.put("", "cart", "tea"), m.logIn("bob")}
		m.destroy(m.load(tokens[5]))
		stored := dump(b[1])
		for _, token := range tokens {
			assert.NotContains(t, stored, token)
			assert.Empty(t, m.load(hash(token)).values, "a key's name is no cookie")
		}
		m.HashTokenInStore = !m.HashTokenInStore
		assert.Equal(t, "ada", m.userOf(tokens[2]))
		for name := range must(m.All()) {
			assert.Empty(t, m.load(name).values)
		}
		for _, cookie := range backendtest.OddNames {
			assert.Empty(t, m.load(cookie).values)
		}
	})
}

func anotherUserStartsFromNothing(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{})
	token := m.logInFrom(m.put(m.logInFrom(m.put("", "cart", "tea"), "ada"), "role", "admin"), "ada")
	assert.Equal(t, values{"cart": "tea", "role": "admin"}, m.load(token).own())

	bobs, adas := m.load(token), m.load(token)
	m.put(token, "address", "ada's")
	require.NoError(t, m.LogIn(bobs, "bob"))
	assert.Empty(t, bobs.own())
	adas.values["secret"] = "ada's"
	assert.Empty(t, m.save(adas))
	assert.Empty(t, m.save(m.renew(adas)))
	assert.Empty(t, m.load(m.save(bobs)).own())
	assert.Equal(t, []int{0, 1}, []int{m.count("ada"), m.count("bob")})
}

func whatIsIteratedCanBeChangedAndEnded(t *testing.T, b backendtest.Replicas) {
	eachSetting(t, b[0], func(m *manager) {
		other := newManager(t, b[1], session.Options{Prefix: "other:"})
		kept, old := other.logIn("ada"), m.logIn("bob")
		one, two := m.load(old), m.load(old)
		tokens := []string{m.logIn("ada"), m.put("", "cart", "tea"), m.save(m.renew(one)), m.save(m.renew(two))}
		m.iterate(func(r *request) {
			r.values["seen"] = true
			m.save(r)
		})
		assert.Len(t, must(m.All()), 3)
		for _, token := range tokens {
			assert.Contains(t, m.load(token).values, "seen")
		}
		m.iterate(m.destroy)
		for _, token := range tokens {
			assert.Empty(t, m.load(token).values)
		}
		assert.Empty(t, must(m.All()))
		assert.Equal(t, "ada", other.userOf(kept))
	})
}

func whatDoesNotDecodeIsAbsent(t *testing.T, b backendtest.Replicas) {
	var log strings.Builder
	newer := newManager(t, b[1], session.Options{})
	m := newManager(t, b[0], session.Options{MaxPerUser: 2, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	m.codec.unknown = "new"
	good, bad, visitor := m.logIn("ada"), m.logIn("ada"), newer.put("", "new", 1)
	reading := m.load(bad)
	newer.put(bad, "new", 1)
	m.save(reading)

	assert.Empty(t, m.load(visitor).values)
	assert.Empty(t, m.userOf(bad))
	assert.Contains(t, log.String(), "user=ada")
	assert.Contains(t, log.String(), "unknown type")
	assert.NotContains(t, log.String(), bad)
	assert.Equal(t, 1, m.count("ada"))
	assert.Len(t, must(m.All()), 1)
	assert.Equal(t, values{"new": 1}, newer.load(bad).own(), "the version that wrote it still has it")

	again := m.logInFrom(bad, "ada")
	assert.Equal(t, "adaada", m.userOf(again)+m.userOf(good), "it is the first to make room")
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
		r.idle, r.values["hours"] = hours*time.Hour, float64(hours)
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
	m.renew(m.renew(r))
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
	"Destroy":                func(m *manager, r *request) { m.destroy(r) },
	"RenewToken and Destroy": func(m *manager, r *request) { m.destroy(m.renew(r)) },
	"RenewToken and Clear":   func(m *manager, r *request) { clear(m.renew(r).values); m.save(r) },
	"Revoke":                 func(m *manager, r *request) { assert.NoError(m.t, m.Revoke(r, m.User(r), m.ID(r))) },
	"RevokeAll":              func(m *manager, r *request) { assert.NoError(m.t, m.RevokeAll(r, m.User(r))) },
	"Clear":                  func(m *manager, r *request) { clear(r.values); m.save(r) },
}

func whatHasEndedStaysEnded(t *testing.T, b backendtest.Replicas) {
	m := newManager(t, b[0], session.Options{MaxPerUser: 1})
	for name, end := range endings {
		// The request in flight renews (r) and commits (c), before or after the end (e).
		for _, order := range []string{"ec", "erc", "rec", "rce", "recc", "ercrc", "rcrec", "rcerc"} {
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
		time.Sleep(lifetime - time.Millisecond)
		busy.deadline = time.Now().Add(lifetime)
		m.save(busy)
		m.destroy(destroyed)
		m.destroy(m.load(m.put("", "cart", "tea")))
		time.Sleep(time.Millisecond)
		require.NoError(t, m.RenewToken(destroyed))
		assert.Empty(t, m.userOf(m.save(idle))+m.userOf(m.save(destroyed)))
		assert.Equal(t, "ada", m.userOf(busy.token))
		time.Sleep(lifetime)
		assert.Empty(t, must(s.Keys("*")))
	})
}

func TestATombstoneLastsAsLongAsItsSessionWouldHave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newManager(t, open(t, store.Options{}), session.Options{})
		r := m.load("")
		require.NoError(t, m.Delete(m.save(r)))
		time.Sleep(lifetime - time.Millisecond)
		m.save(r)
		assert.Empty(t, must(m.All()))
	})
}

func TestSessionsEndOnAFullStore(t *testing.T) {
	for name, end := range endings {
		s := open(t, store.Options{MaxBytes: 32 << 10})
		m := newManager(t, s, session.Options{})
		token, visitor := m.logIn("ada"), m.put("", "cart", "tea")
		fill := func() {
			for i, err := 0, error(nil); err == nil; i++ {
				err = s.Set(strconv.Itoa(i), "", expiry.Never())
			}
		}
		fill()
		r := m.load("")
		require.ErrorIs(t, m.LogIn(r, "bob"), store.ErrFull)
		assert.Empty(t, m.User(r))

		inFlight, visiting := m.load(m.save(m.load(token))), m.load(m.save(m.load(visitor)))
		end(m, m.load(token))
		fill()
		m.destroy(m.load(visitor))
		fill()
		m.save(inFlight)
		require.NoError(t, errOf(s.Del("1", "2", "3", "4", "5", "6", "7", "8", "9")))
		m.save(visiting)
		assert.Empty(t, m.userOf(token), name)
		assert.Empty(t, m.load(visitor).values, name)
		assert.Zero(t, m.count("ada"), name)
	}
}

func errOf[T any](_ T, err error) error { return err }

func TestTheEndOfALoginIsSynced(t *testing.T) {
	s := must(durable.Open(t.TempDir(), durable.Options{}))
	defer s.Close()
	m := newManager(t, s, session.Options{MaxPerUser: 1})
	ends := maps.Clone(endings)
	delete(ends, "RenewToken and Clear") // which goes on to store an empty session
	ends["the cap"] = func(m *manager, _ *request) { require.NoError(t, m.LogIn(m.load(""), "ada")) }
	for name, end := range ends {
		end(m, m.load(m.logIn("ada")))
		assert.Zero(t, s.DiskStats().UnsyncedBytes, name)
	}
	m.destroy(m.load(m.put("", "cart", "tea")))
	assert.Zero(t, s.DiskStats().UnsyncedBytes)
}

func TestAStoreThatEvictsIsRefused(t *testing.T) {
	options := store.Options{MaxBytes: 1 << 20, Eviction: store.EvictLRU}
	onDisk := must(durable.Open(t.TempDir(), durable.Options{Store: options}))
	defer onDisk.Close()
	inMemory := open(t, options)
	for _, backend := range []store.Backend{inMemory, onDisk, inMemory.Bind(t.Context()), struct{ store.Backend }{inMemory}} {
		_, err := session.New(backend, &manager{}, &codec{}, session.Options{})
		assert.ErrorIs(t, err, store.ErrInvalidArgument)
		assert.ErrorContains(t, err, "evicts")
	}
}

func TestAFailureIsNoMiss(t *testing.T) {
	s := open(t, store.Options{})
	m := newManager(t, s, session.Options{})
	require.NoError(t, s.Close())
	_, _, findErr := m.Find("token")
	_, _, commitErr := m.Commit(m.load(""))
	_, allErr := m.All()
	_, listErr := m.List(t.Context(), "ada")
	for _, err := range []error{findErr, allErr, listErr, m.Delete("token"), commitErr} {
		assert.ErrorIs(t, err, store.ErrClosed)
	}
}

type otherCodec struct{ session.Codec }

func (otherCodec) Decode([]byte) (time.Time, map[string]any, error) {
	return time.Time{}, nil, nil
}

func TestMisuse(t *testing.T) {
	s := open(t, store.Options{})
	m := newManager(t, s, session.Options{})
	for _, options := range []session.Options{{MaxPerUser: -1}, {Prefix: "{}"}, {Prefix: "a*"}} {
		_, err := session.New(s, m, &codec{}, options)
		assert.ErrorIs(t, err, store.ErrInvalidArgument, "%+v", options)
	}
	_, err := session.New(s, m, nil, session.Options{})
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
	assert.ErrorIs(t, m.LogIn(m.load(""), ""), store.ErrInvalidArgument)

	notInstalled := must(session.New(open(t, store.Options{}), m, &codec{}, session.Options{}))
	assert.ErrorIs(t, notInstalled.LogIn(m.load(""), "ada"), store.ErrInvalidArgument)
	m.Store = must(session.New(s, m, otherCodec{&codec{}}, session.Options{}))
	assert.ErrorIs(t, m.LogIn(m.load(""), "ada"), store.ErrInvalidArgument)
	assert.Empty(t, must(m.All()))
}
