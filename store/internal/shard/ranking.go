package shard

import (
	"cmp"
	"slices"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Ranked is an entry with its own deadline and about how much heap it takes.
type Ranked struct {
	Entry
	Value    string // of a field
	Deadline deadline.Time
	Bytes    int
}

// Ranking keeps the first Size entries that it is offered, by deadline and then
// by name. Zones and pages are offered in order of their dues, and only while
// they can still hold a better entry, so the cost follows Size and not the store.
type Ranking struct {
	Size int
	// Latest reverses the order. No index helps with that.
	Latest bool
	// AnyTie is content with any of the entries that share the last deadline, and
	// with none that has no deadline.
	AnyTie bool
	Spared Spared

	best []Ranked
	// cutoff is the deadline of the last of Size entries that have been seen, or
	// zero while there are fewer.
	cutoff deadline.Time
}

// Admits reports whether an entry that is due then, or later, could be ranked.
func (r *Ranking) Admits(due deadline.Time) bool {
	switch {
	case r.AnyTie:
		return due < cmp.Or(r.cutoff, deadline.Never)
	case r.Latest:
		return due >= r.cutoff
	default:
		return due <= cmp.Or(r.cutoff, deadline.Never)
	}
}

// offer takes an entry that r admits.
func (r *Ranking) offer(entry Ranked) {
	if r.Spared.Has(entry.Entry) {
		return
	}
	// Sorting once for every Size offers keeps the cost of each logarithmic.
	r.best = append(r.best, entry)
	if len(r.best) == r.Size || len(r.best)/2 == r.Size {
		r.cutoff = r.Best()[r.Size-1].Deadline
	}
}

// Best returns the entries in order.
func (r *Ranking) Best() []Ranked {
	slices.SortFunc(r.best, func(a, b Ranked) int {
		if r.Latest {
			a, b = b, a
		}
		if a.Deadline != b.Deadline {
			return cmp.Compare(a.Deadline, b.Deadline)
		}
		return a.compare(b.Entry)
	})
	r.best = r.best[:min(len(r.best), r.Size)]
	return r.best
}

// Rank offers r the shard's keys and fields, due or not, and makes exact the dues
// that it finds to be early.
func (s *Shard) Rank(r *Ranking) {
	type correction struct {
		zone uint32
		due  deadline.Time
	}
	var early []correction
	for zone, due := range s.table.ZonesByDue() {
		if !r.Admits(due) {
			break
		}
		exact := deadline.Never
		for at := range s.table.Zone(zone) {
			k := Key{shard: s}
			k.openAt(at)
			if r.Admits(k.Deadline()) {
				r.offer(Ranked{Entry{Key: k.name}, "", k.Deadline(), k.object.Bytes()})
			}
			if k.object.IsHash() && r.Admits(k.object.FieldsDue()) {
				k.RankFields(r)
			}
			exact = min(exact, k.object.Due())
		}
		if exact != due {
			early = append(early, correction{zone, exact})
		}
	}
	for _, c := range early { // not while the index is being read
		s.table.Refile(c.zone, c.due)
		s.dirty = true
	}
}

// RankFields offers r the fields of a hash, due or not. Under an exclusive lock it
// makes exact the dues that it finds to be early, so that extended deadlines
// mislead only one search.
func (k *Key) RankFields(r *Ranking) {
	hash, config := k.object, &k.shard.env.Config
	offerPage := func(position uint32) (exact deadline.Time) {
		exact = deadline.Never
		hash.Page(position, config, func(f page.Field) {
			if exact = min(exact, f.Deadline); r.Admits(f.Deadline) {
				r.offer(Ranked{Entry{k.name, f.Name, true}, f.Value, f.Deadline, len(f.Name) + len(f.Value) + page.BytesPerField})
			}
		})
		return exact
	}
	var early []uint32
	for position, due := range hash.PagesByDue() {
		if !r.Latest && !r.Admits(due) {
			break
		}
		if offerPage(position) != due {
			early = append(early, position)
		}
	}
	if r.Latest || r.Admits(deadline.Never) { // the index leaves out the pages that are never due
		for position := range hash.PagesNeverDue() {
			offerPage(position)
		}
	}
	if k.shared {
		return
	}
	for _, position := range early {
		k.correctDue(position)
	}
}

// correctDue makes exact the due of the page at position. No deadline is zero, so it
// removes nothing.
func (k *Key) correctDue(position uint32) { k.reapPage(position, 0) }

// FirstDue returns an entry whose deadline is the shard's due. If it finds none, the
// due was early, and it has taken a step to correct it.
func (s *Shard) FirstDue() (entry Entry, found bool) {
	due := s.table.Due()
	if due == deadline.Never {
		return entry, false
	}
	s.dirty = true
	at, found, _ := s.table.NextDue(due)
	if !found {
		return entry, false
	}
	k := Key{shard: s}
	if k.openAt(at); k.object.FieldsDue() > due {
		return Entry{Key: k.name}, true
	}
	position := k.object.FirstDue()
	k.object.Page(position, &s.env.Config, func(f page.Field) {
		if f.Deadline == due && !entry.IsField {
			entry = Entry{k.name, f.Name, true}
		}
	})
	if !entry.IsField {
		k.correctDue(position)
	}
	return entry, entry.IsField
}
