package session

import (
	"net/url"
	"strings"
	"time"
)

// A request brings only a token, which scs chooses. So on a cluster a token's
// key and its user's are on different servers, and no transaction covers both.
// Instead the user's hash alone says whether a logged-in session exists, and the
// token's key only leads there. After the prefix, the keys are:
//
//	token:TOKEN         "a" DATA     a session without a login
//	                    "l" ID USER  a pointer to a login, which may have ended
//	                    "x"          a tombstone: a session without a login was deleted
//	user:{:USER}        a hash, TOKEN -> ID DATA: the user's sessions
//	user:{:USER}:parked a hash, ID -> TOKEN: logins whose token was deleted
//
// Only LogIn makes a login, with a random ID that it also puts in the session's
// data. A commit can update a login or move it, but never make one, so what was
// revoked needs no tombstone.
//
// scs destroys a session and renews its token with the same call of Delete. So
// Delete parks the login. A commit of its ID under another token is a renewal,
// and takes it back; otherwise it expires there.
const (
	anonymous = "a"
	pointer   = "l"
	tombstone = "x"
)

// longestRequest is how long after a Delete a commit may yet come.
const longestRequest = time.Hour

// login is one user's being logged in, under whichever token.
type login struct{ id, user string }

const idLength = 16

// String is ASCII, since a codec such as JSON would change some other bytes.
func (l login) String() string { return l.id + url.QueryEscape(l.user) }

// cutID splits a text that begins with an ID.
func cutID(text string) (id, rest string, ok bool) {
	if len(text) < idLength {
		return "", "", false
	}
	return text[:idLength], text[idLength:], true
}

// parseLogin undoes String.
func parseLogin(text string) (login, bool) {
	id, escaped, ok := cutID(text)
	user, err := url.QueryUnescape(escaped)
	return login{id, user}, ok && err == nil
}

// pointedTo returns the login that the value of a token's key leads to, if any.
func pointedTo(value string) (login, bool) {
	rest, isPointer := strings.CutPrefix(value, pointer)
	l, ok := parseLogin(rest)
	return l, isPointer && ok
}

func (s *Store) tokenKey(token string) string { return s.prefix + "token:" + token }

// userKeys returns a user's two hashes, which share a hash tag. The escaping
// keeps a brace from ending the tag, and the colon keeps it from being empty.
func (s *Store) userKeys(user string) (active, parked string) {
	active = s.prefix + "user:{:" + url.QueryEscape(user) + "}"
	return active, active + ":parked"
}
