package session

import (
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"github.com/wilt/wilt/store"
)

// A request brings only a token, which scs chooses. So on a cluster a token's
// key and its user's are on different servers, and no transaction covers both.
// Instead the user's hash alone says whether a logged-in session exists, and the
// token's key only leads there. NAME is a token's hash. After the prefix, the keys are:
//
//	token:NAME           "a" DATA              a session without a login
//	                     "l" ID USER           a pointer to a login, which may have ended
//	                     "s" NAME2 ":" ID USER an alias: a pointer to a login that is stored under NAME2
//	                     "x"                   a tombstone: a session without a login was deleted
//	deleted:{TOKEN KEY}  "a" DATA              what that session held, in case this is a renewal
//	                     "r" or "l"            a visitor's or a login's token has replaced this one
//	user:{:USER}         a hash, NAME -> ID DATA: the user's sessions
//	user:{:USER}:parked  a hash of the logins whose token was deleted; see park.go
//
// Only LogIn makes a login, with a random ID that it also puts in the session's
// data. A commit can update a login or move it, but never make one, so what was
// revoked needs no tombstone.
const (
	anonymous = "a"
	pointer   = "l"
	alias     = "s"
	tombstone = "x"

	replacedByRenewal = "r"
	replacedByLogin   = "l"
)

// longestRequest is how long after a Delete a commit may yet come.
const longestRequest = time.Hour

// hashToken is the hash that scs applies under HashTokenInStore.
func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return base64.RawURLEncoding.EncodeToString(sum[:])
}

// nameOf returns the name for what scs passes as a token.
func (s *Store) nameOf(token string) string {
	if *s.hashes {
		return token
	}
	return hashToken(token)
}

func (s *Store) tokenKey(name string) string { return s.options.Prefix + "token:" + name }

// deletedKey has the token's key as its hash tag, and so is on the same server.
func (s *Store) deletedKey(name string) string {
	return s.options.Prefix + "deleted:{" + s.tokenKey(name) + "}"
}

// userKeys returns a user's two hashes, which share a hash tag. The escaping
// keeps a brace from ending the tag, and the colon keeps it from being empty.
func (s *Store) userKeys(user string) (active, parked string) {
	active = s.options.Prefix + "user:{:" + url.QueryEscape(user) + "}"
	return active, active + ":parked"
}

// login is one user's being logged in, under whichever token. The zero value is none.
type login struct{ id, user string }

const idLength = 16

// String is ASCII, since a codec such as JSON would change some other bytes.
func (l login) String() string { return l.id + url.QueryEscape(l.user) }

// cutID splits a text that begins with an ID.
func cutID(text string) (id, rest string) {
	if len(text) < idLength {
		return "", ""
	}
	return text[:idLength], text[idLength:]
}

// parseLogin undoes String.
func parseLogin(text string) login {
	id, escaped := cutID(text)
	user, err := url.QueryUnescape(escaped)
	if err != nil {
		return login{}
	}
	return login{id, user}
}

// record is what a token leads to.
type record struct {
	name  string
	value string // that of the token's key; "" if there is none
	login login  // the login that it points to, if any
	field string // where that login is in its user's hash while this token is valid
	data  []byte // the session; nil if there is none, or it has ended

	unhashed bool // the name is the token itself; see migrate.go
}

func (s *Store) lookUp(backend store.Backend, name string) (record, error) {
	value, err := backend.Get(s.tokenKey(name))
	r := record{name: name, value: value, data: after(anonymous, value)}
	if rest, ok := strings.CutPrefix(value, pointer); ok {
		r.login, r.field = parseLogin(rest), name
	} else if rest, ok := strings.CutPrefix(value, alias); ok {
		r.field, rest, _ = strings.Cut(rest, ":")
		r.login = parseLogin(rest)
	}
	if r.login.id != "" {
		active, _ := s.userKeys(r.login.user)
		value, err = backend.HGet(active, r.field)
		r.data = after(r.login.id, value)
	}
	return r, unlessNotFound(err)
}

// after returns the data that follows a prefix, or nil if value does not begin with that.
func after(prefix, value string) []byte {
	if data, ok := strings.CutPrefix(value, prefix); ok {
		return []byte(data)
	}
	return nil
}
