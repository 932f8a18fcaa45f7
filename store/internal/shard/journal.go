package shard

import (
	"github.com/wilt/wilt/store/internal/change"
)

// longRun is how many removals a journal gathers before it commits them, so
// that handlers can start on a mass expiry and it is not all held twice. It is
// also the most records that an idle journal keeps room for.
const longRun = 64

// Journal is the records of the call or the transaction that holds a lock.
type Journal struct {
	causes change.Cause // of all since the lock was taken that the commit has to see to
	mode   journalMode
	origin *change.Origin

	records []change.Record
	shards  Set           // that the records are of
	written []Entry       // since the lock was taken, if the store evicts
	delays  change.Delays // of what has been published since then

	squash squashState
}

type journalMode uint8

const (
	plain    journalMode = iota // keeps the records that the log or a listener needs
	undoable                    // keeps also those that a rollback needs
	undoing                     // keeps only removals
	withheld                    // is plain, but commits nothing: see [Group.Stage]
)

// Pending is what a write has to wait for once it has unlocked.
type Pending struct {
	// Position is how far the log must be safe for the write's shards to be.
	Position uint64
	// Delays is what the handlers that are behind ask of it.
	Delays change.Delays
}

// Begin has the shards of a set, which the caller holds, share the empty journal j
// until they are unlocked.
func (g *Group) Begin(held Set, j *Journal, canUndo bool) {
	if j.mode, j.origin, j.squash = plain, nil, (squashState{}); canUndo {
		j.mode = undoable
	}
	for s := range g.Each(held) {
		s.journal = j
	}
}

// End unlocks the shards of a transaction, and leaves its journal empty.
func (g *Group) End(held Set, pending *Pending) {
	for s := range g.Each(held) {
		s.Unlock(pending)
	}
}

// Label sets the origin of the records that follow.
func (j *Journal) Label(origin *change.Origin) { j.origin = origin }

// wants reports whether a change of this cause needs a record. It is all that a
// store pays for the consumers that it does not have.
func (k *Key) wants(cause change.Cause) bool {
	s, g := k.shard, k.shard.group
	return s.journal.mode == undoable || s.watches != nil || s.claims != nil || g.Log != nil || g.Feed.Wants(k.name, cause)
}

// publishes reports whether the log or a listener needs a record of this key and cause.
func (g *Group) publishes(key string, cause change.Cause) bool {
	return g.Log != nil || g.Feed.Wants(key, cause)
}

// record hands a change to its consumers. It fills in the key and the verb.
func (k *Key) record(r *change.Record) {
	s := k.shard
	if r.Key = k.name; r.Cause&change.Removals == 0 {
		r.Verb = k.Verb
	}
	s.claims.notice(r)
	if r.Old.Exists || r.New.Exists { // a deletion that found nothing is news to loads alone
		s.watches.notify(k.name)
		s.journal.add(s.group, r, s.Bit())
	}
}

// add keeps a record of the given shards, if a rollback or the commit needs it.
func (j *Journal) add(g *Group, r *change.Record, of Set) {
	isStep := r.Cause&change.Removals == 0
	switch {
	case isStep && j.mode == undoing:
		return
	case isStep && j.mode == undoable:
		j.squash.bytes += heldBy(r)
	case r.Scope != change.Keyspace && !g.publishes(r.Key, r.Cause):
		return
	case len(j.records) >= longRun && j.causes&^change.Removals == 0:
		j.publish(g)
	}
	r.Origin = j.origin
	j.records = append(j.records, *r)
	j.causes |= r.Cause
	j.shards |= of
}

// commit ends the batch.
func (j *Journal) commit(g *Group, pending *Pending) {
	j.publish(g)
	if pending != nil {
		for _, d := range j.delays {
			pending.Delays.Add(d)
		}
	}
	j.causes, j.delays = 0, nil
	empty(&j.written)
}

// publish is the one place where changes become known. The caller holds the lock
// of every shard that they are of.
func (j *Journal) publish(g *Group) {
	if j.mode == withheld {
		return
	}
	if g.Log != nil && len(j.records) > 0 {
		position := g.Log.Append(j.records)
		for s := range g.Each(j.shards) {
			s.logged = position
		}
	}
	if g.Feed.Wanted()&j.causes != 0 {
		g.Feed.Publish(j.forListeners(), j.causes, &j.delays)
	}
	empty(&j.records)
	j.shards, j.squash.heard, j.squash.count = 0, nil, 0
}

// empty keeps a list's room unless it is large, but nothing that was in it.
func empty[E change.Record | Entry](list *[]E) {
	if cap(*list) > 2*longRun {
		*list = nil
	} else if len(*list) > 0 {
		clear(*list)
		*list = (*list)[:0]
	}
}
