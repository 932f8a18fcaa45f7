package page

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"unsafe"
)

// directory finds a big hash's leaf by position, as in extendible hashing. A
// leaf of depth d holds the fields whose positions share their first d bits, and
// fills every entry that begins with them.
//
// The number of entries follows the number of fields, which suits all leaves if
// the positions are spread evenly. Fields that come or go in the order of a scan
// are not, and make leaves so deep that they would have to share an entry, or so
// shallow that they would fill very many. Those are kept in a sorted overflow list
// instead, and their entries are empty.
type directory struct {
	entries  []leaf
	only     [1]leaf        // the entries, if there is just one: a cache miss less for few but long texts
	overflow *ordered[leaf] // by first position; nil if there are none
	depth    uint8          // len(entries) is 1 << depth
}

const (
	// maxSpread is how much shallower than the directory a leaf in it can be.
	maxSpread = 4
	// A directory doubles only with this many fields to an entry, and halves below
	// a quarter of it.
	fieldsToDouble = 8
)

// prefix returns the first depth bits of position.
func prefix(position uint32, depth uint8) int { return int(uint64(position) >> (32 - depth)) }

// width returns how many positions share a prefix of this depth.
func width(depth uint8) uint64 { return End >> depth }

// start returns the first position that shares depth bits with position.
func start(position uint32, depth uint8) uint32 { return position &^ uint32(width(depth)-1) }

func (d *directory) bytes() int {
	bytes := len(d.entries) * int(unsafe.Sizeof(leaf{}))
	if d.overflow != nil {
		bytes += d.overflow.bytes()
	}
	return bytes
}

// reset makes d a directory of this depth with no leaves.
func (d *directory) reset(depth uint8) {
	*d = directory{depth: depth}
	if d.entries = d.only[:]; depth > 0 {
		d.entries = make([]leaf, 1<<depth)
	}
}

// copyOf makes d a directory of the same leaves as from.
func (d *directory) copyOf(from *directory) {
	d.reset(from.depth)
	copy(d.entries, from.entries)
	if from.overflow != nil {
		d.overflow = from.overflow.clone()
	}
}

func (d *directory) entryAt(position uint32) leaf { return d.entries[prefix(position, d.depth)] }

func (d *directory) leafAt(position uint32) leaf {
	if l := d.entryAt(position); l.page != nil {
		return l
	}
	return d.overflow.floor(position)
}

// leaves yields each leaf with its first position.
func (d *directory) leaves() iter.Seq2[uint32, leaf] {
	return func(yield func(uint32, leaf) bool) {
		for cursor := uint64(0); cursor < End; {
			l := d.leafAt(uint32(cursor))
			if !yield(uint32(cursor), l) {
				return
			}
			cursor += width(l.depth)
		}
	}
}

// filledBy returns the entries that a leaf of this depth fills: none if it belongs
// in the overflow list.
func (d *directory) filledBy(position uint32, depth uint8) []leaf {
	if depth > d.depth || depth+maxSpread < d.depth {
		return nil
	}
	return d.entries[prefix(start(position, depth), d.depth):][:1<<(d.depth-depth)]
}

// set makes l the leaf of this depth at position. It is told the depth so that
// resizing need not wait for every page to come from memory.
func (d *directory) set(position uint32, depth uint8, l leaf) {
	entries := d.filledBy(position, depth)
	for i := range entries {
		entries[i] = l
	}
	if entries == nil {
		if d.overflow == nil {
			d.overflow = new(ordered[leaf])
		}
		d.overflow.put(start(position, depth), l)
	}
}

// unset undoes set. Other leaves must then take over the positions.
func (d *directory) unset(position uint32, depth uint8) {
	if entries := d.filledBy(position, depth); entries != nil {
		clear(entries)
	} else if d.overflow.remove(start(position, depth)); d.overflow.count == 0 {
		d.overflow = nil
	}
}

// grow doubles the directory if that helps a leaf of this depth or one in overflow,
// and that many fields are worth it.
func (d *directory) grow(depth uint8, fields int) {
	if (depth > d.depth || d.overflow != nil) && fields>>d.depth >= fieldsToDouble {
		d.resize(d.depth + 1)
	}
}

// shrink halves the directory until it suits that many fields.
func (d *directory) shrink(fields int) {
	for d.depth > 0 && fields>>d.depth < fieldsToDouble/4 {
		d.resize(d.depth - 1)
	}
}

func (d *directory) resize(depth uint8) {
	entries, overflow, oldDepth := d.entries, d.overflow, d.depth
	if oldDepth == 0 {
		entries = []leaf{d.only[0]}
	}
	d.reset(depth)
	for i := 0; i < len(entries); {
		l, filled := entries[i], 1
		if l.page != nil {
			for i+filled < len(entries) && entries[i+filled].page == l.page {
				filled *= 2
			}
			d.set(uint32(uint64(i)*width(oldDepth)), oldDepth-uint8(bits.TrailingZeros(uint(filled))), l)
		}
		i += filled
	}
	if overflow != nil {
		for first, l := range overflow.from(0) {
			d.set(first, l.depth, l)
		}
	}
}

// sampleRange returns how many numbers randomLeaf draws from. Each leaf has exactly one of them.
func (d *directory) sampleRange() int {
	if d.overflow == nil {
		return len(d.entries)
	}
	return len(d.entries) + d.overflow.sampleRange()
}

// randomLeaf returns a leaf, each as likely as any other.
func (d *directory) randomLeaf() leaf {
	for {
		var l leaf
		if n := rand.IntN(d.sampleRange()); n >= len(d.entries) {
			l = d.overflow.sample(n - len(d.entries))
		} else if n == 0 || d.entries[n-1] != d.entries[n] { // its first entry
			l = d.entries[n]
		}
		if l.page != nil {
			return l
		}
	}
}
