package session

import (
	"cmp"
	"context"
	"maps"
	"strings"
	"sync"
	"time"
)

// AllCtx returns the data of every session that decodes, by the hash of its token.
// It scans all the keys of the backend.
func (s *Store) AllCtx(ctx context.Context) (map[string][]byte, error) {
	s.listed.prune()
	backend, prefix := s.backend.Bind(ctx), s.tokenKey("")
	all, seen := map[string][]byte{}, map[login]bool{}
	for key, err := range backend.Scan(prefix + "*") {
		if err != nil {
			return nil, err
		}
		r, err := s.lookUp(backend, strings.TrimPrefix(key, prefix))
		if err != nil {
			return nil, err
		}
		data, deadline, err := s.load(ctx, r)
		if err != nil {
			return nil, err
		}
		if data != nil && !seen[r.login] {
			all[r.name] = data
			seen[r.login] = r.login.id != "" // a login may have several tokens
			s.listed.add(r.name, deadline)
		}
	}
	return all, nil
}

// orListed returns r or, if that is absent, the session that AllCtx gave out as token.
func (s *Store) orListed(ctx context.Context, r record, token string) (record, error) {
	if name := s.listed.name(token); name != "" && r.value == "" {
		return s.lookUp(s.backend.Bind(ctx), name)
	}
	return r, nil
}

// listing remembers the names that AllCtx has given out. manager.Iterate takes
// them for tokens, so they come back to be deleted or committed, perhaps hashed
// once more. FindCtx never looks here, and so a name is no good as a cookie.
type listing struct {
	mu     sync.Mutex
	byHash map[string]listed
}

type listed struct {
	name     string
	deadline time.Time
}

func (l *listing) add(name string, deadline time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.byHash == nil {
		l.byHash = map[string]listed{}
	}
	l.byHash[hashToken(name)] = listed{name, deadline}
}

func (l *listing) name(token string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return cmp.Or(l.byHash[token].name, l.byHash[hashToken(token)].name)
}

// prune keeps the listing to the size of what is alive.
func (l *listing) prune() {
	l.mu.Lock()
	defer l.mu.Unlock()
	ended := time.Now().Add(-longestRequest)
	maps.DeleteFunc(l.byHash, func(_ string, session listed) bool { return session.deadline.Before(ended) })
}
