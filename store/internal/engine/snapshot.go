package engine

import (
	"fmt"
	"io"
	"iter"
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/effect"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
	"github.com/wilt/wilt/store/internal/snapshot"
)

// outbox is a log that keeps each expiry until its listener has been told. Both methods
// are called under every lock.
type outbox interface {
	// Pending returns the effects that restore the pending events, as payloads.
	Pending() iter.Seq[string]
	// Inherit takes over some of a snapshot's pending events, just before the keys are replaced.
	Inherit(pending []change.Record)
}

// Save is store.Store.Save. It calls instant while it holds every lock.
func (c *Caller) Save(w io.Writer, instant func()) error {
	if w == nil {
		return fmt.Errorf("%w: nil writer", errs.ErrInvalidArgument)
	}
	frozen := make([]page.Frozen, 0, len(c.Group.Shards))
	defer func() {
		for _, table := range frozen {
			table.Release()
		}
	}()
	pending := slices.Values([]string{})
	err := c.Atomically(Scope{AllKeys: true, ReadOnly: true}, func(*Transaction) error {
		instant()
		if log, ok := c.Group.Log.(outbox); ok {
			pending = log.Pending()
		}
		for sh := range c.Group.Each(shard.All) {
			frozen = append(frozen, sh.Freeze())
		}
		return nil
	})
	if err != nil {
		return err
	}
	out := snapshot.NewWriter(w)
	for payload := range pending {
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
		return out.Write(record(snapshot.String, o.Key(), o.PeekValue(), o.Deadline()))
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

func deadlineIn(r snapshot.Record) deadline.Time {
	if !r.HasDeadline {
		return deadline.Never
	}
	return deadline.FromUnixMilli(r.Deadline)
}

// Restore is store.Store.Restore.
func (c *Caller) Restore(r io.Reader) error {
	if r == nil {
		return fmt.Errorf("%w: nil reader", errs.ErrInvalidArgument)
	}
	if c.Closed() {
		return errs.ErrClosed
	}
	var pending []string
	staged, err := c.stageWithinCap(r, func(payload string) error {
		pending = append(pending, payload)
		return eachOfExpiries(payload, func(*effect.Effect) {})
	})
	if err != nil {
		return err
	}
	err = c.Atomically(Scope{AllKeys: true}, func(tx *Transaction) error {
		if tx.dataRefusal != nil {
			return tx.dataRefusal
		}
		if c.Hub.AnyFull() {
			return errs.ErrBacklog
		}
		for _, payload := range pending {
			c.inherit(payload)
		}
		c.Group.Replace(staged, tx.Now)
		return nil
	})
	if err == nil && c.Options.Eviction != evict.None {
		c.evictAndFinish(&afterUnlock{admitted: true}, c.Group.Clock(), shard.Spared{}, &err)
	}
	return err
}

// inherit tells a snapshot's pending expiries. They are of no key that it has, so they
// are no part of the commit. The caller holds every lock.
func (c *Caller) inherit(payload string) {
	var records []change.Record
	_ = eachOfExpiries(payload, func(e *effect.Effect) { // It has been checked.
		if e.Kind != effect.Listen {
			records = append(records, e.Expiry())
		}
	})
	if log, ok := c.Group.Log.(outbox); ok {
		log.Inherit(records)
	}
	c.Group.Feed.Publish(records, change.Expired, new(change.Delays))
}

// stageWithinCap reads a snapshot, and removes what has expired or cannot stay.
func (c *Caller) stageWithinCap(r io.Reader, expiries func(payload string) error) (*shard.Group, error) {
	st := c.Stage()
	staged := st.group
	var soonest *evict.Cap
	if c.Options.Eviction == evict.Soonest {
		soonest = evict.NewCap(staged, c.Options.MaxBytes, evict.Soonest)
		staged.Policy = nil // no call is there to be spared
	}
	now := staged.Clock()

	var live int64
	err := st.load(r, expiries, func(bytes int, until deadline.Time) error {
		if until > now && (soonest == nil || until == deadline.Never) {
			live += int64(bytes)
		}
		return c.holds(live)
	})
	if err != nil {
		return nil, err
	}
	for sh := range staged.Each(shard.All) {
		// A log would want a record of each expiry at once, and those of an old snapshot take
		// several times its memory. So that is left to the sweeper, unless a cap needs the room.
		if c.Group.Log == nil || c.cap != nil {
			sh.Purge(now)
		}
		sh.PublishSizes()
	}
	if soonest != nil { // only evicting shows whether enough of it has a deadline
		soonest.Evict(c.ctx, now, shard.Spared{}, shard.Pending{})
	}
	return staged, c.holds(staged.Used.Load())
}

// holds returns ErrFull if the store cannot keep that many bytes that are alive
// and that EvictSoonest would not evict.
func (c *Caller) holds(bytes int64) error {
	limit := c.Options.MaxBytes
	if limit > 0 && !c.cap.EvictsAnything() && bytes-limit > limit/16 {
		return fmt.Errorf("%w: the snapshot needs more than %d bytes", errs.ErrFull, limit)
	}
	return nil
}
