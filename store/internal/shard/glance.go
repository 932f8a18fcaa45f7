package shard

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Sight is what a glance saw.
type Sight uint8

// The sights.
const (
	Unsure Sight = iota // it takes a full lookup to tell
	Alive
	Absent // nothing is stored there, not even something expired
)

// Glance is the short way for the commonest calls, the read of a string or of one
// field. It looks at that entry alone and leaves its neighbours to the sweeper, so
// it never removes anything. The caller holds the lock as [Env.ReadMode] says. It counts a
// hit if told to, but no miss.
func (k *Key) Glance(name string, hash page.Hash, field string, isField, counts bool) (value string, until deadline.Time, sight Sight) {
	s := k.shard
	var fieldHash page.Hash
	if isField { // while the table's entry is on its way from memory
		fieldHash = s.env.Hash(field)
	}
	o, at := s.table.Find(name, hash.Position())
	spot := page.Vacancy(0)
	switch {
	case o == nil:
		return "", 0, Absent
	case o.IsHash() != isField:
		return "", 0, Unsure
	case !isField:
		value, until = o.Value(), o.Deadline()
	default:
		if value, until, spot = o.Find(field, fieldHash); !spot.Found() {
			return "", 0, Absent
		}
	}
	if k.Passed(min(until, o.Deadline())) {
		return "", 0, Unsure
	}
	if !counts {
		return value, until, Alive
	}
	s.Hits.Add(1)
	if policy := s.env.Policy; policy != nil {
		policy.Read(s.table.Use(at, spot))
	}
	return value, until, Alive
}
