package shard

import (
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
)

const (
	// removals are the causes that no call asks for. They are never undone, and
	// need not be committed together.
	removals = change.Expired | change.Evicted
	// longRun is how many removals a journal gathers before it commits them, so
	// that handlers can start on a mass expiry and it is not all held twice. It is
	// also the most records that an idle journal keeps room for.
	longRun = 64
)

// Journal is the records of the call or the transaction that holds a lock.
type Journal struct {
	causes change.Cause // of all since the lock was taken that the commit has to see to
	// undoable has every change recorded, with what else it takes to undo it.
	undoable bool
	// withheld keeps the records from being committed: see [Stage].
	withheld bool
	origin   *change.Origin
	trail    trail

	records []change.Record // the room after them is blank
	undo    []undo          // if undoable, one for each deletion
	shards  Set             // that the records are of
	written []Entry         // since the lock was taken, if the store evicts
}

// Receipt is what a call needs to know of its commit.
type Receipt struct {
	Causes change.Cause // of the records that anything wanted
	// Position is how far the log must be safe for the shard to be.
	Position uint64
}

// Add makes r cover another shard of the same call.
func (r *Receipt) Add(other Receipt) {
	r.Causes, r.Position = r.Causes|other.Causes, max(r.Position, other.Position)
}

// Begin has the shards of a set, which the caller holds, share the empty journal j
// until they are unlocked.
func (e *Env) Begin(held Set, j *Journal, undoable bool) {
	j.undoable, j.origin = undoable, nil
	for s := range e.Each(held) {
		s.journal = j
	}
}

// End unlocks the shards of a transaction that worked at the given instant, and
// leaves its journal empty.
func (e *Env) End(held Set, now deadline.Time) (receipt Receipt) {
	for s := range e.Each(held) {
		s.latest = now
		receipt.Add(s.Unlock())
	}
	return receipt
}

// Label sets the origin of the records that follow.
func (j *Journal) Label(origin *change.Origin) { j.origin = origin }

// wants reports whether a change of this cause needs a record. It is all that a
// store pays for the consumers that it does not have.
func (s *Shard) wants(cause change.Cause) bool {
	return s.env.Feed.Wanted()&cause != 0 || s.journal.undoable || s.watches != nil || s.loads != nil
}

// draft returns a record for a mutator to fill, and note must follow before anything
// else changes. It already lies at the end of the journal, since a transaction records
// every write and would spend long on copying.
func (k *Key) draft(cause change.Cause, scope change.Scope) *change.Record {
	j := k.shard.journal
	if n := len(j.records); n >= longRun || n == cap(j.records) {
		j.makeRoom(k.shard.env)
	}
	j.records = j.records[:len(j.records)+1]
	r := &j.records[len(j.records)-1]
	r.Cause, r.Scope, r.Key, r.Origin = cause, scope, k.name, j.origin
	return r
}

// note hands the draft to its consumers, and drops it unless the journal keeps it.
func (k *Key) note(r *change.Record) {
	s, j := k.shard, k.shard.journal
	if s.loads != nil { // spares a call
		s.loads.notice(r)
	}
	if r.Old.Exists || r.New.Exists { // a deletion that found nothing is news to loads alone
		if s.watches.notice(r); j.keeps(s.env, r.Cause) {
			j.count(r, s.Bit())
			return
		}
	}
	j.dropLast()
}

func (j *Journal) dropLast() {
	last := len(j.records) - 1
	j.records[last] = change.Record{}
	j.records = j.records[:last]
}

// add is for a record that is of no one shard, and that loads and watches have seen.
func (j *Journal) add(env *Env, r *change.Record) {
	if j.keeps(env, r.Cause) {
		j.makeRoom(env)
		r.Origin = j.origin
		j.records = append(j.records, *r)
		j.count(r, All)
	}
}

// keeps reports whether a rollback or an observer needs the records of a cause.
func (j *Journal) keeps(env *Env, cause change.Cause) bool {
	return j.undoable && cause&removals == 0 || env.Feed.Wanted()&cause != 0
}

func (j *Journal) count(r *change.Record, of Set) {
	j.causes |= r.Causes()
	j.shards |= of
}

// makeRoom sees to it that another record fits.
func (j *Journal) makeRoom(env *Env) {
	if len(j.records) >= longRun && j.causes&^removals == 0 {
		j.publish(env)
	}
	j.records = slices.Grow(j.records, 2) // two fill whole cache lines, which no other core shares
}

// commit ends the batch, and returns its causes.
func (j *Journal) commit(env *Env) (causes change.Cause) {
	j.publish(env)
	causes, j.causes = j.causes, 0
	empty(&j.undo)
	empty(&j.written)
	return causes
}

// publish is the one place where changes become known. The caller holds the lock
// of every shard that they are of.
func (j *Journal) publish(env *Env) {
	if len(j.records) == 0 || j.withheld {
		return
	}
	if env.Log != nil {
		position := env.Log.Append(j.records)
		for s := range env.Each(j.shards) {
			s.logged = position
		}
	}
	if env.Feed.Wanted() != 0 { // spares a call
		env.Feed.Publish(j.records, j.causes)
	}
	j.dropLast() // mostly the only one, which so needs no call to the runtime
	empty(&j.records)
	j.shards = 0
}

// empty keeps a list's room unless it is large, but nothing that was in it.
func empty[E change.Record | undo | Entry](list *[]E) {
	if cap(*list) > 2*longRun {
		*list = nil
	} else if len(*list) > 0 {
		clear(*list)
		*list = (*list)[:0]
	}
}

// SetLog has every later change appended to log. Nobody else may use the store yet.
func (e *Env) SetLog(log change.Log) {
	e.Log = log
	e.Feed.Observe(change.All, func([]change.Record) {}) // so that every record is built
}
