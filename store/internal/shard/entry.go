package shard

import (
	"cmp"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
)

// Entry names a field or a whole key.
type Entry struct {
	Key, Field string
	IsField    bool
}

// compare orders entries by key, and a whole key before its fields.
func (e Entry) compare(other Entry) int {
	if e.Key != other.Key || e.IsField == other.IsField {
		return cmp.Or(cmp.Compare(e.Key, other.Key), cmp.Compare(e.Field, other.Field))
	}
	if e.IsField {
		return 1
	}
	return -1
}

// Evict removes an entry to make room, and brings the byte counts up to date. It
// does nothing if the entry is gone or, unless ifUntil is zero, has another deadline
// by now.
func (s *Shard) Evict(entry Entry, ifUntil, now deadline.Time) {
	k := s.group.Open(entry.Key, now)
	evicted := false
	if entry.IsField && !k.IsString() {
		f := k.Find(entry.Field)
		if evicted = f.Found() && cmp.Or(ifUntil, f.Deadline) == f.Deadline; evicted {
			k.removeField(&f, change.Evicted)
		}
	} else if evicted = !entry.IsField && k.Object() != nil && cmp.Or(ifUntil, k.Deadline()) == k.Deadline(); evicted {
		k.removeKey(change.Evicted)
	}
	if evicted {
		if s.Stats.Evicted.Add(1); k.object == nil {
			s.Stats.EvictedKeys.Add(1)
		}
	}
	s.publishBytes()
}

// Spared is the entries that one call has stored, which it must not evict. The
// zero value has none.
type Spared struct {
	only   Entry // spares the commonest call an allocation
	hasOne bool
	sorted []Entry
}

// Sparing returns the Spared of one entry.
func Sparing(entry Entry) Spared { return Spared{only: entry, hasOne: true} }

func (j *Journal) spare(entry Entry) {
	j.written = append(j.written, entry)
	j.causes |= change.Written // so that the commit empties the list
}

// HasStored reports whether a store that evicts has had a value written since the
// lock was taken.
func (s *Shard) HasStored() bool { return len(s.journal.written) > 0 }

// Spared returns what has been stored since the lock was taken.
func (s *Shard) Spared() Spared {
	written := s.journal.written
	if len(written) == 1 {
		return Sparing(written[0])
	}
	return Spared{sorted: slices.SortedFunc(slices.Values(written), Entry.compare)}
}

// Has reports whether evicting an entry would remove one that is spared.
func (s *Spared) Has(entry Entry) bool {
	if s.hasOne {
		return s.only.Key == entry.Key && (!s.only.IsField || !entry.IsField || s.only.Field == entry.Field)
	}
	at, whole := slices.BinarySearchFunc(s.sorted, Entry{Key: entry.Key}, Entry.compare)
	if whole || !entry.IsField {
		return at < len(s.sorted) && s.sorted[at].Key == entry.Key
	}
	_, found := slices.BinarySearchFunc(s.sorted, entry, Entry.compare)
	return found
}
