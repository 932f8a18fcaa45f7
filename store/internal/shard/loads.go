package shard

import (
	"strings"

	"github.com/wilt/wilt/store/internal/change"
)

// Claim is a load's right to store a string or a field. It is lost to a write or
// to a deletion, even of what is not there, but not to expiry, eviction or a new
// deadline. It is guarded by its shard's exclusive lock.
type Claim struct {
	Entry
	Lost bool
}

// loads is the claims that stand, by key. It is nil if there are none.
type loads map[string]*keyClaims

type keyClaims struct {
	whole  *Claim
	fields map[string]*Claim
}

// Claim gives a load the claim on an entry. An earlier claim on it is lost.
func (s *Shard) Claim(entry Entry) *Claim {
	s.loads.end(s.ClaimOn(entry))
	c := &Claim{Entry: Entry{strings.Clone(entry.Key), strings.Clone(entry.Field), entry.IsField}}
	if s.loads == nil {
		s.loads = loads{}
	}
	claims := s.loads[c.Key]
	if claims == nil {
		claims = &keyClaims{fields: map[string]*Claim{}}
		s.loads[c.Key] = claims
	}
	if c.IsField {
		claims.fields[c.Field] = c
	} else {
		claims.whole = c
	}
	return c
}

// ClaimOn returns the claim that stands on an entry, or nil.
func (s *Shard) ClaimOn(entry Entry) *Claim {
	switch claims := s.loads[entry.Key]; {
	case claims == nil:
		return nil
	case entry.IsField:
		return claims.fields[entry.Field]
	default:
		return claims.whole
	}
}

// Unclaim gives c up, unless it is lost already.
func (s *Shard) Unclaim(c *Claim) { s.loads.end(c) }

func (ls *loads) end(c *Claim) {
	if c == nil || c.Lost {
		return
	}
	c.Lost = true
	claims := (*ls)[c.Key]
	if c.IsField {
		delete(claims.fields, c.Field)
	} else {
		claims.whole = nil
	}
	if claims.whole == nil && len(claims.fields) == 0 {
		delete(*ls, c.Key)
	}
	if len(*ls) == 0 {
		*ls = nil
	}
}

func (ls *loads) notice(r *change.Record) {
	if *ls == nil || r.Cause&(change.Written|change.Deleted) == 0 {
		return
	}
	if r.Scope == change.Keyspace {
		for key := range *ls {
			ls.endAll(key)
		}
	} else if r.Scope == change.Key {
		ls.endAll(r.Key)
	} else if claims := (*ls)[r.Key]; claims != nil {
		ls.end(claims.fields[r.Field])
		ls.end(claims.whole)
	}
}

func (ls *loads) endAll(key string) {
	if claims := (*ls)[key]; claims != nil {
		for _, c := range claims.fields {
			ls.end(c)
		}
		ls.end(claims.whole)
	}
}
