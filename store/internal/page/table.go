package page

import (
	"iter"
	"math/rand/v2"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Table finds a shard's objects by key, and knows which expires first. The zero
// Table is empty.
//
// An index into the table holds until the next Insert or Remove.
type Table struct {
	array
	count   int
	freezes *freeze // newest first; nil once all are known to be released
	buckets buckets
	totals  Totals
}

// Totals is what a table's objects add up to.
type Totals struct {
	Bytes, Fields int64
	Expiring      int64 // keys with a deadline of their own
}

// Totals returns what [Table.Account] has been told.
func (t *Table) Totals() Totals { return t.totals }

// Account follows each change to an object, with its summaries before and after. That of a
// key that does not exist is zero.
func (t *Table) Account(before, after Summary) {
	t.totals.Bytes += int64(after.Bytes - before.Bytes)
	t.totals.Fields += int64(after.Fields - before.Fields)
	if after.Expiring && !before.Expiring {
		t.totals.Expiring++
	} else if before.Expiring && !after.Expiring {
		t.totals.Expiring--
	}
}

// Loads, in percent of the homes.
const (
	growLoad    = 80
	resizedLoad = 62
	shrinkLoad  = 25
)

// Len returns the number of keys, expired or not.
func (t *Table) Len() int { return t.count }

// Bytes returns the heap that the table holds, without its objects.
func (t *Table) Bytes() int {
	bytes := len(t.entries)*int(unsafe.Sizeof(entry{})) + t.buckets.bytes()
	if t.shuffle != nil {
		bytes += t.shuffle.positions.bytes()
	}
	return bytes
}

// Find returns a key's object and its index, or nil.
func (t *Table) Find(key string, position uint32) (*Object, int) {
	sortKey, entries := t.sortKey(position), t.entries
	for at := t.home(sortKey); uint(at) < uint(len(entries)); at++ {
		e := &entries[at]
		if e.object == nil || e.sortKey > sortKey {
			break
		}
		if e.sortKey == sortKey && e.object.Key() == key {
			return e.object, at
		}
	}
	return nil, 0
}

// At returns the object at an index and its position.
func (t *Table) At(at int) (*Object, uint32) {
	return t.entries[at].object, t.position(t.entries[at].sortKey)
}

// Insert adds an object whose key is not in the table, and returns its index.
func (t *Table) Insert(o *Object, position uint32) int {
	t.unshareEntries()
	t.count++
	t.fit()
	t.buckets.lower(t.sortKey(position), o.MinDeadline())
	at, last := t.add(newEntry(o, t.sortKey(position)))
	if t.shuffle != nil {
		t.shuffle.positions.put(position, struct{}{})
	} else if last-t.home(position) > maxProbe && t.clustered(at, last) {
		t.reorder()
		_, at = t.Find(o.Key(), position)
	}
	return at
}

// Remove takes out the object at an index.
func (t *Table) Remove(at int) {
	if t.count == 1 {
		*t = Table{freezes: t.freezes, totals: t.totals}
		return
	}
	t.unshareEntries()
	sortKey := t.entries[at].sortKey
	emptied := t.drop(at)
	t.count--
	// A gap takes hundreds of removals to make, so few of them need look for one.
	const oneIn = 16
	if t.shuffle != nil {
		if !t.has(t.seek(sortKey), sortKey) { // keys can share a position
			t.shuffle.positions.remove(t.position(sortKey))
		}
	} else if emptied-at > maxShift || sortKey%oneIn == 0 && t.inGap(emptied) {
		t.reorder()
	}
	t.fit()
}

// fit keeps the homes and the buckets in step with the count, which has changed by
// one.
func (t *Table) fit() {
	t.buckets.fit(t.count)
	if t.shuffle != nil {
		t.shuffle.untilResize--
	}
	if load := t.load(); load > growLoad || load < shrinkLoad || t.shuffle != nil && t.shuffle.untilResize < 0 {
		t.resize()
	}
}

func (t *Table) load() int64 { return int64(t.count) * 100 / int64(max(t.homes, 1)) }

func (t *Table) resize() {
	var probe int
	t.array, probe = t.resized(t.count)
	if t.shuffle != nil {
		t.shuffle.untilResize = t.count
	}
	if t.shuffle == nil && probe > maxProbe || t.shuffle != nil && t.wouldBeEven() {
		t.reorder()
	}
}

// Store puts a changed or new object at its key's index. minBefore is the MinDeadline
// that the key had until now.
func (t *Table) Store(at int, o *Object, minBefore deadline.Time) {
	if t.entries[at].object != o {
		t.unshareEntries()
		e := newEntry(o, t.entries[at].sortKey)
		if (e.flags|t.entries[at].flags)&hashFlag == 0 { // one string over another
			e.flags = t.entries[at].flags
		}
		t.entries[at] = e
	}
	if minDeadline := o.MinDeadline(); minDeadline < minBefore {
		t.buckets.lower(t.entries[at].sortKey, minDeadline)
	}
}

// From yields the index of each object from position on, in order of position.
// The table must not change meanwhile.
func (t *Table) From(position uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		switch {
		case t.shuffle != nil:
			t.fromShuffled(position)(yield)
		case t.count > 0:
			for at := t.seek(position); at < len(t.entries); at++ {
				if t.entries[at].object != nil && !yield(at) {
					return
				}
			}
		}
	}
}

// Random returns an object of a table that is not empty, each as likely as any
// other.
func (t *Table) Random() *Object {
	for {
		if o := t.entries[rand.IntN(len(t.entries))].object; o != nil {
			return o
		}
	}
}
