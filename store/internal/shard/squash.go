package shard

import (
	"slices"

	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// A transaction that keeps rewriting the same entries would hold every version, for its
// rollback and for the log. So each time that its steps have doubled in size, they are squashed
// if they outweigh their result: the result is noted, the steps are undone, and the result is
// written again with one step for each key or field.
//
// Listeners hear of the original steps, so those that one wants are set aside.

type squashState struct {
	bytes   int64 // that the steps hold
	checked int64 // what they held after the last look at them
	count   int   // the records that a squash has seen or made, whose steps no listener is given

	heard      []change.Record // the steps that were set aside
	heardBytes int64           // that they keep from being freed
}

const (
	defaultSquashAfter = 256 << 10
	recordBytes        = 200
	tableBytes         = 150
)

// heldBy returns about how many bytes a step adds to its transaction. The old state of one step
// is the new state of another, or was in the store already.
func heldBy(r *change.Record) int64 {
	bytes := recordBytes + len(r.Field)
	switch {
	case r.Scope == change.Keyspace:
		bytes += MaxShards * tableBytes
	case r.Cause != change.Written:
	case r.Verb == change.Appended:
		bytes += len(r.New.Value) - len(r.Old.Value)
	case r.New.Hash == nil:
		bytes += len(r.New.Value)
	case r.Verb == change.Renamed && r.New.Hash.Len() > page.MaxOrdered: // which copies only the directory
		bytes += r.New.Hash.Bytes() / 16
	default:
		bytes += r.New.Hash.Bytes()
	}
	return int64(bytes + len(r.Key))
}

// HeardBytes returns the memory that the transaction holds only because a listener is to hear
// of each of its steps.
func (j *Journal) HeardBytes() int64 { return j.squash.heardBytes }

// Squash squashes the steps if it is time to, and reports whether it did. That ends every handle.
func (j *Journal) Squash(g *Group, now deadline.Time) bool {
	return j.squash.bytes > max(g.SquashAfter, 2*j.squash.checked) && j.squashSteps(g, now)
}

// Bytes returns about how much memory the transaction's steps hold.
func (j *Journal) Bytes() int64 { return j.squash.bytes }

func (j *Journal) squashSteps(g *Group, now deadline.Time) bool {
	sq := &j.squash
	defer func() { sq.checked = sq.bytes }()

	// Nothing is undone across a flush, whose record has the very tables. But all from the first
	// flush to the last can be forgotten, and so can what its undoing would take.
	isFlush := func(r change.Record) bool { return r.Scope == change.Keyspace }
	first := slices.IndexFunc(j.records, isFlush) + 1
	from := first
	for i := first; first > 0 && i < len(j.records); i++ {
		if isFlush(j.records[i]) {
			from = i + 1
		}
	}
	results, needed := g.resultsOf(j.records[from:], now)
	kept := bytesOf(j.records[:first])
	if sq.bytes < (kept+needed)*3/2 {
		return false
	}
	j.setAside(g, sq.bytes-kept-needed)
	j.records = slices.Delete(j.records, first, from) // among which is no removal: nothing written since has had time to expire

	for _, r := range results {
		if r.object != nil && r.object.IsHash() && r.object.Len() <= page.MaxOrdered {
			r.object = r.object.Copy(r.key) // undoing may change it in place
		}
	}
	j.undo(g, first, now)
	j.written, sq.bytes = nil, kept
	for _, r := range results {
		r.write(g, now)
	}
	sq.count = len(j.records)
	return true
}

func bytesOf(records []change.Record) (bytes int64) {
	for i := range records {
		if records[i].Cause&change.Removals == 0 {
			bytes += heldBy(&records[i])
		}
	}
	return bytes
}

// setAside keeps the steps since the last squash that a listener wants. They count for no more
// than the bytes that this squash would have freed.
func (j *Journal) setAside(g *Group, freed int64) {
	sq, bytes := &j.squash, int64(0)
	for _, r := range j.records[sq.count:] {
		if r.Cause&change.Removals != 0 || r.Scope != change.Keyspace && !g.Feed.Wants(r.Key, r.Cause) || g.Feed.Wanted()&r.Cause == 0 {
			continue
		}
		sq.heard = append(sq.heard, r)
		if bytes += heldBy(&r); r.Cause != change.Written { // whose old state is counted as another's new one
			bytes += r.Old.Bytes()
		}
	}
	sq.heardBytes += min(bytes, freed)
}

// forListeners returns the batch as if nothing had been squashed, but that removals come
// earlier. They can, since each is of an entry that no step before it has touched.
func (j *Journal) forListeners() []change.Record {
	sq := &j.squash
	if sq.count == 0 && sq.heard == nil {
		return j.records
	}
	return slices.Concat(appendRemovals(nil, j.records[:sq.count]), sq.heard, j.records[sq.count:])
}

// result is what some steps have made of one key.
type result struct {
	key string
	// Either the key is written whole, and then object is nil if it is gone...
	whole  bool
	object *page.Object
	// ...or it gets these fields, where a deadline of zero is a deletion, and its own deadline.
	fields []page.Field
	until  deadline.Time
}

// resultsOf returns the present state of what the steps have touched, and the bytes that
// writing it would hold.
func (g *Group) resultsOf(records []change.Record, now deadline.Time) (results []*result, bytes int64) {
	byKey, seen := map[string]*result{}, map[Entry]bool{}
	for i := range records {
		step := &records[i]
		if step.Cause&change.Removals != 0 {
			continue
		}
		r := byKey[step.Key]
		if r == nil {
			r = &result{key: step.Key}
			byKey[step.Key], results = r, append(results, r)
		}
		r.whole = r.whole || replacesKey(step)
		if entry := (Entry{step.Key, step.Field, true}); !r.whole && step.Scope == change.Field && !seen[entry] {
			seen[entry], r.fields = true, append(r.fields, page.Field{Name: step.Field})
		}
	}
	for _, r := range results {
		bytes += recordBytes + int64(len(r.key)) + r.read(g, now)
	}
	return results, bytes
}

// read fills in the result, and returns the bytes of its data.
func (r *result) read(g *Group, now deadline.Time) (bytes int64) {
	k := g.Open(r.key, now)
	r.until = k.Deadline()
	if r.fields != nil && !r.whole {
		k.expireUntilAlive(page.MaxOrdered + 1)
		r.whole = k.object.Len() <= page.MaxOrdered // to keep its fields in order
	}
	if r.whole {
		r.object = k.Object()
		return int64(r.object.Summary().Bytes)
	}
	for i, name := range r.fields {
		if f := k.Find(name.Name); f.Found() {
			r.fields[i].Value, r.fields[i].Deadline = k.ValueOf(&f), f.Deadline
		}
		bytes += int64(recordBytes + len(r.key) + len(name.Name) + len(r.fields[i].Value))
	}
	return bytes
}

func (r *result) write(g *Group, now deadline.Time) {
	k := g.Open(r.key, now)
	switch {
	case r.whole && r.object == nil:
		k.Delete()
	case r.whole:
		k.Put(r.object, "")
	default:
		for _, deleting := range [...]bool{false, true} { // deletions last, so that the hash never ends
			for _, field := range r.fields {
				if (field.Deadline == 0) == deleting {
					f := k.Find(field.Name)
					k.PutField(&f, field.Value, field.Deadline)
				}
			}
		}
		if r.until != k.Deadline() {
			k.SetDeadline(r.until)
		}
	}
}
