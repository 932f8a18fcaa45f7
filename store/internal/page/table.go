package page

import (
	"iter"
	"math/rand/v2"
	"slices"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Table finds a shard's objects by key, and knows which is due first. The zero
// Table is empty.
//
// It is open addressing with its entries sorted by position: an entry sits at
// its home or, pushed by earlier ones, in the unbroken run after it. So a miss
// ends early, resizing is one pass, and a scan resumes from a position. The
// last entry is always empty, which ends every run.
//
// An index into the table holds until the next Insert or Remove.
type Table struct {
	array
	count   int
	freezes *freeze // newest first; nil once all are known to be released
	zones   zones
}

// array is the part of a table that a Frozen holds.
type array struct {
	entries []entry
	homes   int // entries that can be a home; the rest take the overflow
}

type entry struct {
	object   *Object // nil if the entry is empty
	position uint32
	marks    uint32 // a string's Stamp, or hashMark
}

// hashMark says that the object is a hash, without a cache miss to find out.
const hashMark = stampMask + 1

func newEntry(o *Object, position uint32) entry {
	if o.IsHash() {
		return entry{o, position, hashMark}
	}
	return entry{o, position, 0}
}

func (e *entry) prefetch() {
	if e.marks&hashMark != 0 {
		prefetch(unsafe.Pointer(e.object), smallLines)
	}
}

// Loads, in percent of the homes.
const (
	growLoad    = 80
	resizedLoad = 62
	shrinkLoad  = 25
)

// Len returns the number of keys, due or not.
func (t *Table) Len() int { return t.count }

// Bytes returns the heap that the table holds, without its objects.
func (t *Table) Bytes() int { return cap(t.entries)*int(unsafe.Sizeof(entry{})) + t.zones.bytes() }

func (a *array) home(position uint32) int { return int(uint64(position) * uint64(a.homes) >> 32) }

// seek returns where a run would hold position: the first index from its home
// on that is empty or has no smaller position. The table must not be empty.
func (a *array) seek(position uint32) int {
	at := a.home(position)
	for a.entries[at].object != nil && a.entries[at].position < position {
		at++
	}
	return at
}

// Find returns a key's object and its index, or nil.
func (t *Table) Find(key string, position uint32) (*Object, int) {
	if t.count == 0 {
		return nil, 0
	}
	for at := t.seek(position); ; at++ {
		e := &t.entries[at]
		if e.object == nil || e.position != position {
			return nil, 0
		}
		e.prefetch()
		if e.object.Key() == key {
			return e.object, at
		}
	}
}

// At returns the object at an index and its position.
func (t *Table) At(at int) (*Object, uint32) { return t.entries[at].object, t.entries[at].position }

// Insert adds an object whose key is not in the table, and returns its index.
func (t *Table) Insert(o *Object, position uint32) int {
	t.thaw()
	t.count++
	if t.load() > growLoad {
		t.resize()
	}
	at := t.seek(position)
	end := at
	for t.entries[end].object != nil {
		end++
	}
	t.reach(end)
	copy(t.entries[at+1:], t.entries[at:end])
	t.entries[at] = newEntry(o, position)
	t.zones.fit(t.count)
	t.zones.lower(position, o.Due())
	return at
}

// Remove takes out the object at an index.
func (t *Table) Remove(at int) {
	if t.count == 1 {
		*t = Table{freezes: t.freezes}
		return
	}
	t.thaw()
	end := at + 1
	for t.entries[end].object != nil && t.home(t.entries[end].position) < end {
		end++
	}
	copy(t.entries[at:], t.entries[at+1:end])
	t.entries[end-1] = entry{}
	t.count--
	if t.load() < shrinkLoad {
		t.resize()
	}
	t.zones.fit(t.count)
}

// Store puts a changed or new object at its key's index. dueBefore is the due
// that the key had until now.
func (t *Table) Store(at int, o *Object, dueBefore deadline.Time) {
	t.thaw()
	e := &t.entries[at]
	if e.object != o {
		*e = newEntry(o, e.position)
	}
	if due := o.Due(); due < dueBefore {
		t.zones.lower(e.position, due)
	}
}

// Touch stamps the string at an index.
func (t *Table) Touch(at int, now Stamp) {
	t.thaw()
	t.entries[at].marks = t.entries[at].marks&^stampMask | uint32(now)&stampMask
}

// Stamp returns the stamp of the string at an index.
func (t *Table) Stamp(at int) Stamp { return Stamp(t.entries[at].marks & stampMask) }

// From yields the index of each object from position on, in order of position.
// The table must not change meanwhile.
func (t *Table) From(position uint32) iter.Seq[int] {
	return func(yield func(int) bool) {
		if t.count == 0 {
			return
		}
		for at := t.seek(position); at < len(t.entries); at++ {
			if t.entries[at].object != nil && !yield(at) {
				return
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

func (t *Table) load() int64 { return int64(t.count) * 100 / int64(max(t.homes, 1)) }

// reach makes sure that an empty entry follows the one at an index.
func (t *Table) reach(at int) {
	if at+1 < len(t.entries) {
		return
	}
	if len(t.entries) == cap(t.entries) {
		// Not append, which would add a quarter for the sake of one long run.
		t.entries = append(make([]entry, 0, len(t.entries)+len(t.entries)/32+2), t.entries...)
	}
	t.entries = t.entries[:cap(t.entries)]
}

func (t *Table) resize() {
	old := t.entries
	t.homes = int(int64(t.count)*100/resizedLoad) + 1
	t.entries = slices.Grow([]entry(nil), t.homes+min(t.homes/4+1, 32))
	t.entries = t.entries[:cap(t.entries)]
	at := -1
	for _, e := range old {
		if e.object != nil {
			at = max(at+1, t.home(e.position))
			t.reach(at)
			t.entries[at] = e
		}
	}
}
