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
// by name. Buckets and pages are offered in order of their least deadlines, and only while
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

// Admits reports whether an entry that expires then, or later, could be ranked.
func (r *Ranking) Admits(bound deadline.Time) bool {
	switch {
	case r.AnyTie:
		return bound < cmp.Or(r.cutoff, deadline.Never)
	case r.Latest:
		return bound >= r.cutoff
	default:
		return bound <= cmp.Or(r.cutoff, deadline.Never)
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

// Rank offers r the shard's keys and fields, expired or not, and tightens the
// index where it finds it to be early.
func (s *Shard) Rank(r *Ranking) {
	type correction struct {
		bucket uint32
		bound  deadline.Time
	}
	var early []correction
	for bucket, bound := range s.table.BucketsByDeadline() {
		if !r.Admits(bound) {
			break
		}
		exact := deadline.Never
		for at := range s.table.Bucket(bucket) {
			k := Key{shard: s}
			k.openAt(at)
			if r.Admits(k.Deadline()) {
				r.offer(Ranked{Entry{Key: k.name}, "", k.Deadline(), k.object.Bytes()})
			}
			if k.object.IsHash() && r.Admits(k.object.MinFieldDeadline()) {
				k.RankFields(r)
			}
			exact = min(exact, k.object.MinDeadline())
		}
		if exact != bound {
			early = append(early, correction{bucket, exact})
		}
	}
	for _, c := range early { // not while the index is being read
		s.table.Reindex(c.bucket, c.bound)
		s.dirty = true
	}
}

// RankFields offers r the fields of a hash, expired or not. Under an exclusive lock it
// tightens the index where it finds it to be early, so that extended deadlines
// mislead only one search.
func (k *Key) RankFields(r *Ranking) {
	hash, config := k.object, &k.shard.group.Config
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
	for position, bound := range hash.PagesByDeadline() {
		if !r.Latest && !r.Admits(bound) {
			break
		}
		if offerPage(position) != bound {
			early = append(early, position)
		}
	}
	if r.Latest || r.Admits(deadline.Never) { // the index leaves out the pages without a deadline
		for position := range hash.PagesWithoutDeadline() {
			offerPage(position)
		}
	}
	if k.mode == Shared {
		return
	}
	for _, position := range early {
		k.tighten(position)
	}
}

// tighten makes exact the lower bound of the page at position. No deadline is zero, so it
// removes nothing.
func (k *Key) tighten(position uint32) { k.expirePage(position, 0) }

// Soonest returns an entry whose deadline is the shard's MinDeadline. If it finds none,
// that was early, and it has taken a step to correct it.
func (s *Shard) Soonest() (entry Entry, found bool) {
	bound := s.table.MinDeadline()
	if bound == deadline.Never {
		return entry, false
	}
	s.dirty = true
	at, found, _ := s.table.NextExpired(bound)
	if !found {
		return entry, false
	}
	k := Key{shard: s}
	if k.openAt(at); k.object.MinFieldDeadline() > bound {
		return Entry{Key: k.name}, true
	}
	position := k.object.Soonest()
	k.object.Page(position, &s.group.Config, func(f page.Field) {
		if f.Deadline == bound && !entry.IsField {
			entry = Entry{k.name, f.Name, true}
		}
	})
	if !entry.IsField {
		k.tighten(position)
	}
	return entry, entry.IsField
}
