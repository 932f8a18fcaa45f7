package page

import (
	"iter"
	"math/bits"
	"slices"
	"strings"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// big is a hash that outgrew one page or holds a long text: an
// extendible-hashing directory of leaves. A leaf of depth d holds the fields
// whose positions share their first d bits, and fills every entry of the
// directory that begins with them. No step costs more than a page, or than
// resizing the directory.
type big struct {
	hashHeader
	directory []leaf
	depth     uint8 // len(directory) is 1 << depth
	lineage
	key       string
	count     int
	deepest   int // leaves whose depth is the directory's
	leafBytes int
	index     deadline.Index // each leaf's due, under its first position
	horizon   horizon
}

// promote returns the small hash p as a big one.
func promote(p *page, key string) *big {
	b := &big{directory: make([]leaf, 1), key: strings.Clone(key), count: int(p.count)}
	b.Object = Object{deadline: p.deadline, meta: uint32(kindBig)}
	b.link(0, leaf{page: p}.rebuilt("", 0))
	for _, s := range p.slots() {
		b.horizon.add(p.record(s).deadline())
	}
	return b
}

// demoted returns b as a small hash if it fits one comfortably, or else b.
func (b *big) demoted() *Object {
	if b.depth > 0 || b.count > maxFields/2 || b.directory[0].long != nil || isLong(b.key) {
		return &b.Object
	}
	small := b.directory[0].rebuilt(b.key, 0)
	small.deadline, small.owner = b.deadline, 0
	return &small.Object
}

func (b *big) clone(key string) *big {
	clone := b.successor()
	clone.key = strings.Clone(key)
	clone.index = b.index.Clone()
	clone.floor, clone.loans = clone.generation, nil
	return clone
}

// successor returns the next generation of b, which has b's pages and index.
func (b *big) successor() *big {
	next := *b
	next.directory = slices.Clone(b.directory)
	next.generation++
	return &next
}

func (b *big) bytes() int {
	const bigSize, entrySize = int(unsafe.Sizeof(big{})), int(unsafe.Sizeof(leaf{}))
	return bigSize + len(b.key) + len(b.directory)*entrySize + b.leafBytes + b.index.Bytes()
}

// prefix returns the first depth bits of position.
func prefix(position uint32, depth uint8) int { return int(uint64(position) >> (32 - depth)) }

// width returns how many positions share a prefix of this depth.
func width(depth uint8) uint64 { return End >> depth }

// start returns the first position that shares depth bits with position.
func start(position uint32, depth uint8) uint32 { return position &^ uint32(width(depth)-1) }

func (b *big) leafAt(position uint32) leaf { return b.directory[prefix(position, b.depth)] }

// entries returns the part of the directory that a leaf of this depth fills.
func (b *big) entries(position uint32, depth uint8) []leaf {
	return b.directory[prefix(start(position, depth), b.depth):][:1<<(b.depth-depth)]
}

// leaves yields each leaf with its first position.
func (b *big) leaves() iter.Seq2[uint32, leaf] {
	return func(yield func(uint32, leaf) bool) {
		for cursor := uint64(0); cursor < End; {
			l := b.leafAt(uint32(cursor))
			if !yield(uint32(cursor), l) {
				return
			}
			cursor += width(l.depth)
		}
	}
}

// edit is a leaf being changed, with what the hash knew of it before.
type edit struct {
	leaf
	before      leaf
	position    uint32
	dueBefore   deadline.Time
	bytesBefore int
	countBefore uint16
}

// open begins a change to the leaf at position, which close must end.
func (b *big) open(position uint32) edit {
	l := b.leafAt(position)
	e := edit{l, l, position, l.due, l.bytes(), l.count}
	if l.owner != b.generation {
		if b.borrows(l.page) {
			e.leaf = l.rebuilt("", 0)
		}
		e.owner = b.generation
	}
	return e
}

func (b *big) close(e *edit) {
	b.count += int(e.count) - int(e.countBefore)
	b.leafBytes += e.bytes() - e.bytesBefore
	if e.leaf != e.before {
		b.point(e.position, e.leaf)
	}
	if e.due != e.dueBefore {
		b.refile(start(e.position, e.depth), e.dueBefore, e.due)
	}
}

func (b *big) ownAll() {
	for position := range b.leaves() {
		e := b.open(position)
		b.close(&e)
	}
}

func (b *big) point(position uint32, l leaf) {
	entries := b.entries(position, l.depth)
	for i := range entries {
		entries[i] = l
	}
}

func (b *big) refile(first uint32, from, to deadline.Time) {
	b.index.Move(first, from, to)
	_, b.due = b.index.Earliest()
}

// link enters a new leaf in the directory, the index and the totals.
func (b *big) link(position uint32, l leaf) {
	b.point(position, l)
	b.refile(start(position, l.depth), deadline.Never, l.due)
	b.leafBytes += l.bytes()
	if l.depth == b.depth {
		b.deepest++
	}
}

// unlink undoes link, for a leaf whose entries are about to be overwritten.
func (b *big) unlink(position uint32, l leaf) {
	b.refile(start(position, l.depth), l.due, deadline.Never)
	b.leafBytes -= l.bytes()
	if l.depth == b.depth {
		b.deepest--
	}
}

// split halves the leaf at position if it is full.
func (b *big) split(position uint32, config *Config) {
	full := b.leafAt(position)
	// Colliding positions never part, and must not blow up the directory.
	if full.count < maxFields || int(full.depth) >= min(bits.Len(uint(b.count)), 31) {
		return
	}
	if full.depth == b.depth {
		b.resize(b.depth + 1)
	}
	bit := uint32(width(full.depth + 1))
	sides := make([]int, 0, maxFields)
	var room [2]int
	for _, s := range full.slots() {
		r := full.record(s)
		side := int(min(config.Hash(full.text(r.name())).Position()&bit, 1))
		sides = append(sides, side)
		room[side] += slotSize + full.footprint(r)
	}
	b.unlink(position, full)
	for side, at := range [...]uint32{position &^ bit, position | bit} {
		half := leaf{page: full.blank("", room[side]+room[side]/8)}
		half.depth, half.owner = full.depth+1, b.generation
		for i, s := range full.slots() {
			if sides[i] == side {
				half.adopt(full, s)
			}
		}
		b.link(at, half)
	}
}

// merge joins the leaf at position with its sibling for as long as the two
// are sparse, and halves the directory once no leaf needs its depth.
func (b *big) merge(position uint32) {
	for l := b.leafAt(position); l.depth > 0 && l.count <= maxFields/2; l = b.leafAt(position) {
		siblingAt := position ^ uint32(width(l.depth))
		sibling := b.leafAt(siblingAt)
		if sibling.depth != l.depth || l.count+sibling.count > maxFields/2 {
			return
		}
		joined := leaf{page: l.blank("", l.live()+sibling.live())}
		joined.depth, joined.owner = l.depth-1, b.generation
		for _, part := range [...]leaf{l, sibling} {
			for _, s := range part.slots() {
				joined.adopt(part, s)
			}
		}
		b.unlink(position, l)
		b.unlink(siblingAt, sibling)
		b.link(position, joined)
		if b.deepest == 0 {
			b.resize(b.depth - 1)
		}
	}
}

func (b *big) resize(depth uint8) {
	directory := make([]leaf, 1<<depth)
	for i := range directory {
		directory[i] = b.leafAt(uint32(uint64(i) * width(depth)))
	}
	// A leaf as deep as the directory is the only one to fill a single entry.
	// Counting by that spares a cache miss on every page.
	b.deepest = 0
	for i := range directory {
		if depth == 0 || directory[i].page != directory[i^1].page {
			b.deepest++
		}
	}
	b.directory, b.depth = directory, depth
}
