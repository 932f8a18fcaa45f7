package page

import (
	"math/bits"
	"slices"
	"sort"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Builder makes a hash from all its fields at once. It allocates each page once,
// where one Put after another copies it a dozen times, and finds a big hash's
// pages gone from the cache. The zero Builder is empty.
type Builder struct {
	// sheets hold the fields, sheetFields to a page.
	sheets []leaf
	// filling has the sheet that each lane's next field goes to. A lane is a range of
	// positions, and its sheets fit the cache while its pages are built from them.
	filling [1 << laneBits]uint32
	refs    []ref // in the order the fields came
}

const (
	sheetFields = 128
	laneBits    = 8
	// The fields before this many all go to the first lane.
	laneless = sheetFields << laneBits / 2
)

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
	hash := config.Hash(f.Name)
	filling := &b.filling[0]
	if len(b.refs) >= laneless {
		filling = &b.filling[prefix(hash.Position(), laneBits)]
	}
	if len(b.sheets) == 0 || b.sheets[*filling].count == sheetFields {
		*filling = uint32(len(b.sheets))
		b.sheets = append(b.sheets, leaf{page: newPage("", deadline.Never, config.trailer(), 0)})
	}
	sheet := &b.sheets[*filling]
	if need := slotSize + recordSize(f) + int(sheet.trailer); sheet.room() < need {
		*sheet = sheet.rebuilt("", need*(sheetFields-int(sheet.count)))
	}
	index := sheet.put(-1, hash.tag(), f)
	if len(b.refs) == cap(b.refs) {
		b.refs = slices.Grow(b.refs, len(b.refs)) // append would add only a quarter
	}
	b.refs = append(b.refs, ref{hash.Position(), *filling, sheet.slots()[index]})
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
		sortByPosition(b.refs)
	}
	hash := newBig(key, until, depth)
	var build func(refs []ref, first uint32, depth uint8)
	build = func(refs []ref, first uint32, depth uint8) {
		if len(refs) <= maxFields || depth == 32 {
			l := b.leaf("", refs, now)
			l.depth = depth
			hash.enter(first, l)
			return
		}
		bit := uint32(width(depth + 1))
		low := sort.Search(len(refs), func(i int) bool { return refs[i].position&bit != 0 })
		build(refs[:low], first, depth+1)
		build(refs[low:], first|bit, depth+1)
	}
	build(b.refs, 0, 0)
	hash.directory.trim(hash.count) // names may have been repeated
	return &hash.Object
}

// sortByPosition is a radix sort, a byte at a time. Repeats of a name keep their order.
func sortByPosition(refs []ref) {
	spare := make([]ref, len(refs))
	for shift := 0; shift < 32; shift += 8 { // an even number of passes ends in refs
		var next [256]int
		for _, r := range refs {
			next[uint8(r.position>>shift)]++
		}
		before := 0
		for digit, count := range next {
			next[digit], before = before, before+count
		}
		for _, r := range refs {
			at := &next[uint8(r.position>>shift)]
			spare[*at] = r
			*at++
		}
		refs, spare = spare, refs
	}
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
	clear(b.filling[:])
	b.sheets = slices.Delete(b.sheets, 1, len(b.sheets))
	b.sheets[0], b.refs = leaf{page: first}, b.refs[:0]
}
