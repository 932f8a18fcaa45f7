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

// claims is the claims that stand, by key. It is nil if there are none.
type claims map[string]*keyClaims

type keyClaims struct {
	whole  *Claim
	fields map[string]*Claim
}

// Claim gives a load the claim on an entry. An earlier claim on it is lost.
func (s *Shard) Claim(entry Entry) *Claim {
	if ofKey := s.claims[entry.Key]; ofKey != nil && entry.IsField {
		s.claims.end(ofKey.fields[entry.Field])
	} else if ofKey != nil {
		s.claims.end(ofKey.whole)
	}
	c := &Claim{Entry: Entry{strings.Clone(entry.Key), strings.Clone(entry.Field), entry.IsField}}
	if s.claims == nil {
		s.claims = claims{}
	}
	ofKey := s.claims[c.Key]
	if ofKey == nil {
		ofKey = &keyClaims{fields: map[string]*Claim{}}
		s.claims[c.Key] = ofKey
	}
	if c.IsField {
		ofKey.fields[c.Field] = c
	} else {
		ofKey.whole = c
	}
	return c
}

// Unclaim gives c up, unless it is lost already.
func (s *Shard) Unclaim(c *Claim) { s.claims.end(c) }

func (cs *claims) end(c *Claim) {
	if c == nil || c.Lost {
		return
	}
	c.Lost = true
	ofKey := (*cs)[c.Key]
	if c.IsField {
		delete(ofKey.fields, c.Field)
	} else {
		ofKey.whole = nil
	}
	if ofKey.whole == nil && len(ofKey.fields) == 0 {
		delete(*cs, c.Key)
	}
	if len(*cs) == 0 {
		*cs = nil
	}
}

func (cs *claims) notice(r *change.Record) {
	if *cs == nil || r.Cause&(change.Written|change.Deleted) == 0 {
		return
	}
	if r.Scope == change.Keyspace {
		for key := range *cs {
			cs.endAll(key)
		}
	} else if r.Scope == change.Key {
		cs.endAll(r.Key)
	} else if ofKey := (*cs)[r.Key]; ofKey != nil {
		cs.end(ofKey.fields[r.Field])
		cs.end(ofKey.whole)
	}
}

func (cs *claims) endAll(key string) {
	if ofKey := (*cs)[key]; ofKey != nil {
		for _, c := range ofKey.fields {
			cs.end(c)
		}
		cs.end(ofKey.whole)
	}
}
