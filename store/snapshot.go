package store

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// ledger is a log that keeps each expiry until its listener has been told. Both methods
// are called under every lock.
type ledger interface {
	// Untold returns the effects that restore what is owed now, as payloads.
	Untold() iter.Seq[string]
	// Inherit takes over some of what a snapshot owes, just before the keys are replaced.
	Inherit(untold []change.Record)
}

// Save writes a snapshot of the whole store at one instant, with absolute
// deadlines. It holds the store only to mark that instant, so a slow w delays
// nobody; until Save returns, what others change takes memory twice. For files,
// see package snapfile.
//
// The snapshot includes what has expired but has yet to be removed and told. So
// after Save and Close, each expiry has been told or will be by [Store.Restore].
// That of a durable store also has the expiries that wait for its OnExpired.
//
// Redis: SAVE.
func (s *Store) Save(w io.Writer) error { return s.core().SaveAt(w, func() {}) }

func (c core) SaveAt(w io.Writer, instant func()) error {
	s := c.store
	if w == nil {
		return fmt.Errorf("%w: nil writer", ErrInvalidArgument)
	}
	frozen := make([]page.Frozen, 0, len(s.env.Shards))
	defer func() {
		for _, table := range frozen {
			table.Release()
		}
	}()
	untold := slices.Values([]string{})
	err := s.everywhere(false, func(*transaction) error {
		instant()
		if log, ok := s.env.Log.(ledger); ok {
			untold = log.Untold()
		}
		for sh := range s.env.Each(shard.All) {
			frozen = append(frozen, sh.Freeze())
		}
		return nil
	})
	if err != nil {
		return err
	}
	out := snapshot.NewWriter(w)
	for payload := range untold {
		if err := out.Write(snapshot.Record{Kind: snapshot.Expiries, Value: payload}); err != nil {
			return err
		}
	}
	for i := range frozen {
		for o := range frozen[i].Objects() {
			if err := saveObject(out, o); err != nil {
				return err
			}
		}
		frozen[i].Release() // at once, since writers copy what they change until then
	}
	return out.Close()
}

func saveObject(out *snapshot.Writer, o *page.Object) error {
	if !o.IsHash() {
		return out.Write(record(snapshot.String, o.Key(), o.Value(), o.Deadline()))
	}
	if err := out.Write(record(snapshot.Hash, o.Key(), "", o.Deadline())); err != nil {
		return err
	}
	for f := range o.Fields() {
		if err := out.Write(record(snapshot.Field, f.Name, f.Value, f.Deadline)); err != nil {
			return err
		}
	}
	return nil
}

func record(kind snapshot.Kind, name, value string, until deadline.Time) snapshot.Record {
	r := snapshot.Record{Kind: kind, Name: name, Value: value}
	if until != deadline.Never {
		r.Deadline, r.HasDeadline = until.UnixMilli(), true
	}
	return r
}

func deadlineOf(r snapshot.Record) deadline.Time {
	if !r.HasDeadline {
		return deadline.Never
	}
	return deadline.FromUnixMilli(r.Deadline)
}

// Restore replaces the store's contents with a snapshot, which must be all that
// r holds. It reads to the end before it changes anything, and then switches in
// one step. Input that is cut short or damaged gives [ErrBadSnapshot].
//
// Subscribers hear that the old contents were deleted, and then of what in
// the snapshot has expired. So subscribe before Restore.
//
// Under a cap, a store that evicts does so until the rest fits. Restore fails
// with [ErrFull] if what the store may not evict is over the cap by more than a
// sixteenth: a margin that lets a full store read back its own snapshot.
func (s *Store) Restore(r io.Reader) error {
	if r == nil {
		return fmt.Errorf("%w: nil reader", ErrInvalidArgument)
	}
	if s.closed.Load() {
		return ErrClosed
	}
	var untold []string
	staged, err := s.stageWithinCap(r, func(payload string) error {
		untold = append(untold, payload)
		return eachOfExpiries(payload, func(*effect.Effect) {})
	})
	if err != nil {
		return err
	}
	err = s.everywhere(true, func(tx *transaction) error {
		for _, payload := range untold {
			s.inherit(payload)
		}
		s.env.Replace(staged, tx.now)
		return nil
	})
	if err == nil && s.options.Eviction != EvictNone {
		s.evictAndFinish(&chores{entered: true}, s.env.Clock(), shard.Spared{}, &err)
	}
	return err
}

// inherit tells the expiries that a snapshot owes. They are of no key that it has, so they
// are no part of the commit. The caller holds every lock.
func (s *Store) inherit(payload string) {
	var records []change.Record
	_ = eachOfExpiries(payload, func(e *effect.Effect) { // It has been checked.
		if e.Kind != effect.Listen {
			records = append(records, e.Expiry())
		}
	})
	if log, ok := s.env.Log.(ledger); ok {
		log.Inherit(records)
	}
	s.env.Feed.Publish(records, change.Expired)
}

// stageWithinCap reads a snapshot, and removes what has expired or cannot stay.
func (s *Store) stageWithinCap(r io.Reader, expiries func(payload string) error) (*shard.Env, error) {
	st := s.newStage()
	staged := st.env
	var soonest *evict.Cap
	if s.options.Eviction == EvictSoonest {
		soonest = evict.NewCap(staged, s.options.MaxBytes, evict.NewSoonest)
		staged.Policy = nil // no call is there to be spared
	}
	now := staged.Clock()

	var live int64
	err := st.load(r, expiries, func(bytes int, until deadline.Time) error {
		if until > now && (soonest == nil || until == deadline.Never) {
			live += int64(bytes)
		}
		return s.holds(live)
	})
	if err != nil {
		return nil, err
	}
	for sh := range staged.Each(shard.All) {
		sh.Purge(now)
		sh.PublishTotals()
	}
	if soonest != nil { // only evicting shows whether enough of it has a deadline
		soonest.Evict(now, shard.Spared{})
	}
	return staged, s.holds(staged.Used.Load())
}

// holds returns ErrFull if the store cannot keep that many bytes that are alive
// and that EvictSoonest would not evict.
func (s *Store) holds(bytes int64) error {
	limit := s.options.MaxBytes
	if limit > 0 && !s.cap.EvictsAnything() && bytes-limit > limit/16 {
		return fmt.Errorf("%w: the snapshot needs more than %d bytes", ErrFull, limit)
	}
	return nil
}
