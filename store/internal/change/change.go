// Package change is the store's account of what it does.
//
// Each mutator describes its work in one [Record]. The records of one call or
// transaction are one batch, which is committed in one place while the locks of
// its shards are still held. So the batches that touch a key arrive in the order
// in which they took effect, and applying them all to an empty store gives the
// store's contents, with what has expired and has yet to be removed.
//
// Undo, watches, loads, events and the log each read records, and know nothing
// of each other.
package change

import (
	"context"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Cause is what happened, or a set of such things.
type Cause uint8

// The causes, as store.Cause describes them. No record has the cause Replaced:
// that is a Written whose old state exists.
const (
	Expired Cause = 1 << iota
	Evicted
	Deleted
	Replaced
	Written
	Rescheduled

	// All is every cause.
	All = Expired | Evicted | Deleted | Replaced | Written | Rescheduled
	// Removals are the causes that no call asks for. They are never undone.
	Removals = Expired | Evicted
)

// Scope is what a record is about.
type Scope uint8

const (
	// Key is a string or a whole hash.
	Key Scope = iota
	// Field is one field. Writing it makes the hash, with no deadline of its
	// own, if there is none.
	Field
	// Keyspace is every key: FlushAll is one such Deleted, and Restore is that
	// and then one such Written.
	Keyspace
)

// Verb says how a write or a deletion came about, where its states do not.
type Verb uint8

// The verbs.
const (
	Plain    Verb = iota
	Appended      // the new value begins with the old one
	Added         // an integer increment
	AddedFloat
	Renamed // a Written of the new key, and then a Deleted of the old
	Copied
)

// Record is one change. Its strings never change, and can be kept; but a Key may
// hold a large value in memory, so clone one that outlives the values.
type Record struct {
	Cause Cause
	Scope Scope
	Verb  Verb
	// KeyGone says that the key exists no longer. A hash that ends with its last
	// field has no record of its own.
	KeyGone bool
	// KeyNew says that a Written made the key.
	KeyNew bool

	Key, Field string
	// From is the key that a Written was renamed or copied from. At that point of
	// the batch it holds exactly the new state.
	From string
	// Old and New are the states before and after. A Rescheduled has both, with
	// the same value; that of a hash has IsHash and no Hash. A deletion that found
	// nothing is news only to a load, and is never committed.
	Old, New State
	// Origin is the label of the transaction at the time, if it had one.
	Origin *Origin
	// Serial is the log's to set, in Append. It is passed on in the record's event.
	Serial uint64

	// To undo the deletion of a field takes its place in the order of creation and, if
	// the hash ended with it, the hash's own deadline.
	Location    page.Location
	KeyDeadline deadline.Time
}

// Causes returns the causes of the events that r gives.
func (r *Record) Causes() Cause {
	if r.Cause == Written && r.Old.Exists {
		return Written | Replaced
	}
	return r.Cause
}

// State is a field, a key or the keyspace at one moment.
type State struct {
	Exists   bool
	IsHash   bool
	Value    string        // of a string or a field
	Deadline deadline.Time // its own, or Never
	// Hash is a whole hash that came or went. It never changes, and can be kept.
	Hash *page.Object
	// Keyspace is the keys that came or went. Those that came can be read during
	// the commit only, and can include some that have expired. What Restore found
	// expired or had to evict is not among them, yet has records of its own, next.
	Keyspace *page.Keyspace
}

// StateOf returns the state of a key that holds o, which may be nil.
func StateOf(o *page.Object) State {
	switch {
	case o == nil:
		return State{Deadline: deadline.Never}
	case o.IsHash():
		return State{Exists: true, IsHash: true, Deadline: o.Deadline(), Hash: o}
	default:
		return State{Exists: true, Value: o.Value(), Deadline: o.Deadline()}
	}
}

// Bytes returns about how much memory the state's data holds.
func (s *State) Bytes() (bytes int64) {
	if s.Keyspace != nil {
		for i := range *s.Keyspace {
			bytes += (*s.Keyspace)[i].Totals().Bytes
		}
	}
	return bytes + int64(len(s.Value)+s.Hash.Summary().Bytes)
}

// Origin says who made a change. The store only passes it on.
type Origin struct {
	Client  int64
	Command string
}

// Observer is handed each batch as it is committed. It runs under the locks of
// the batch's shards, on many goroutines at once: it must not wait, call the
// store or keep the slice. A long run of expiries or evictions that nothing else
// precedes may come as several batches.
type Observer func(batch []Record)

// Log makes batches last. A store has at most one.
type Log interface {
	// Refusal says why no write should begin, or is nil. It is asked under a lock,
	// before the write has changed anything. A write that adds no data, such as a
	// deletion or a new deadline, may use the log's reserve.
	Refusal(reserve bool) error
	// Append is an [Observer] that returns a position past the batch. Positions
	// only grow, and are never zero.
	Append(batch []Record) (position uint64)
	// Await returns once all before position is as safe as the log promises, or ctx ends. A
	// call that may write calls it last, holding no lock, with the latest position
	// of its shards, even if it changed nothing: its reply may rest on a change
	// that is not yet safe. The error becomes the call's.
	Await(ctx context.Context, position uint64) error
	// Sync returns once all that was appended is safe from a power cut.
	Sync(ctx context.Context) error
}
