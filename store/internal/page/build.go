package page

import (
	"math/bits"
	"slices"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Builder makes a hash from all its fields at once. It allocates each page once,
// where one Put after another copies it a dozen times, and finds a big hash's
// pages gone from the cache. The zero Builder is empty.
type Builder struct {
	// sheets hold the fields in the order they came, sheetFields to a page.
	sheets []leaf
	refs   []ref
}

const sheetFields = 128

// ref is a field of a Builder.
type ref struct {
	position uint32
	sheet    uint32
	slot     slot // which stays good: a sheet has no garbage, so growing moves no record from its end
}

// Len returns how many fields were added since the last Build.
func (b *Builder) Len() int { return len(b.refs) }

// Add adds a copy of f. It replaces an earlier field of the same name.
func (b *Builder) Add(f Field, config *Config) {
	number := len(b.refs)
	if number/sheetFields == len(b.sheets) {
		b.sheets = append(b.sheets, leaf{page: newPage("", deadline.Never, config.trailer(), 0)})
	}
	sheet := &b.sheets[number/sheetFields]
	if need := slotSize + recordSize(f) + int(sheet.trailer); sheet.room() < need {
		*sheet = sheet.rebuilt("", need*(sheetFields-number%sheetFields))
	}
	hash := config.Hash(f.Name)
	index := sheet.put(-1, hash.tag(), f)
	if len(b.refs) == cap(b.refs) {
		b.refs = slices.Grow(b.refs, len(b.refs)) // append would add only a quarter
	}
	b.refs = append(b.refs, ref{hash.Position(), uint32(number / sheetFields), sheet.slots()[index]})
}

// Build returns the hash, with every field stamped now if the store keeps stamps,
// and leaves the Builder empty. It must have a field.
func (b *Builder) Build(key string, until deadline.Time, now Stamp) *Object {
	defer b.reset()
	if len(b.refs) <= maxFields && b.sheets[0].long == nil && !isLong(key) {
		small := b.leaf(key, b.refs, now)
		small.deadline = until
		return &small.Object
	}
	var depth uint8
	if len(b.refs) > maxFields {
		depth = uint8(bits.Len(uint(len(b.refs) / fieldsToDouble)))
	}
	hash := newBig(key, until, depth)
	spare := make([]ref, len(b.refs))
	var build func(refs []ref, first uint32, depth uint8)
	build = func(refs []ref, first uint32, depth uint8) {
		if len(refs) <= maxFields || depth == 32 {
			l := b.leaf("", refs, now)
			l.depth = depth
			hash.enter(first, l)
			return
		}
		bit := uint32(width(depth + 1))
		low := partition(refs, spare, bit)
		build(refs[:low], first, depth+1)
		build(refs[low:], first|bit, depth+1)
	}
	build(b.refs, 0, 0)
	hash.directory.trim(hash.count) // names may have been repeated
	return &hash.Object
}

// partition moves the refs whose positions lack bit to the front, and counts
// them. Both parts keep their order.
func partition(refs, spare []ref, bit uint32) (low int) {
	high := 0
	for _, r := range refs {
		// Writing to both sides costs less than a branch that is a coin toss.
		refs[low], spare[high] = r, r
		side := int(min(r.position&bit, 1))
		low, high = low+1-side, high+side
	}
	copy(refs[low:], spare[:high])
	return low
}

func (b *Builder) leaf(key string, refs []ref, now Stamp) leaf {
	for _, r := range refs { // all at once, as they lie far apart
		prefetch(unsafe.Pointer(&b.sheets[r.sheet].record(r.slot)[0]), 2)
	}
	room := 0
	for _, r := range refs[:min(len(refs), maxFields)] { // any more are most likely repeats
		sheet, s := b.sheets[r.sheet], r.slot
		room += slotSize + sheet.footprint(sheet.record(s))
	}
	l := leaf{page: newPage(key, deadline.Never, b.sheets[0].trailer, room)}
	for _, r := range refs {
		sheet, s := b.sheets[r.sheet], r.slot
		source := sheet.record(s)
		if _, _, earlier := l.lookUp(sheet.text(source.name()), Hash(s.tag())); earlier.Found() {
			l.remove(earlier.index)
		}
		if need := slotSize + sheet.footprint(source); l.room() < need {
			l.grow(need)
		}
		if l.trailer > 0 {
			source.setStamp(now)
		}
		l.adopt(sheet, s)
	}
	return l
}

// reset keeps the first sheet for the next hash. No string points into it.
func (b *Builder) reset() {
	first := b.sheets[0].page
	first.count, first.used = 0, 0
	b.sheets = slices.Delete(b.sheets, 1, len(b.sheets))
	b.sheets[0], b.refs = leaf{page: first}, b.refs[:0]
}
