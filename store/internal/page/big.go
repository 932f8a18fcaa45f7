package page

import (
	"math/bits"
	"strings"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// big is a hash that outgrew one page or holds a long text. No step costs more
// than a page, or than resizing the directory.
type big struct {
	hashHeader
	directory directory
	// generation counts the clones that led to this one. A page of an earlier generation is
	// shared with the original, and is copied before it is changed.
	generation uint32

	key       string
	count     int
	leafBytes int
	index     deadline.Index // each leaf's minDeadline, under its first position
	latest    latest
}

// newBig returns a hash whose leaves are yet to be entered.
func newBig(key string, until deadline.Time, depth uint8) *big {
	b := &big{key: strings.Clone(key)}
	b.Object = Object{deadline: until, meta: uint32(kindBig)}
	b.directory.reset(depth)
	return b
}

// addLeaf links a leaf whose fields are new to b.
func (b *big) addLeaf(position uint32, l leaf) {
	b.link(position, l)
	b.count += int(l.count)
	for _, s := range l.slots() {
		b.latest.add(l.record(s).deadline())
	}
}

// promote returns the small hash p as a big one.
func promote(p *page, key string) *big {
	b := newBig(key, p.deadline, 0)
	b.addLeaf(0, leaf{page: p}.rebuilt("", 0))
	return b
}

// demoted returns b as a small hash if it fits one comfortably, or else b.
func (b *big) demoted() *Object {
	if b.count > maxFields/2 || isLong(b.key) {
		return &b.Object
	}
	l := b.directory.leafAt(0)
	if l.depth > 0 || l.long != nil && l.long.units > 0 {
		return &b.Object
	}
	small := l.rebuilt(b.key, 0)
	small.deadline, small.owner = b.deadline, 0
	return &small.Object
}

func (b *big) clone(key string) *big {
	clone := b.successor()
	clone.key = strings.Clone(key)
	clone.index = b.index.Clone()
	return clone
}

// successor returns the next generation of b, which has b's pages and index.
func (b *big) successor() *big {
	next := *b
	next.directory.copyOf(&b.directory)
	next.generation++
	return &next
}

func (b *big) bytes() int {
	return int(unsafe.Sizeof(big{})) + len(b.key) + b.directory.bytes() + b.leafBytes + b.index.Bytes()
}

// edit is a leaf being changed, with what the hash knew of it before.
type edit struct {
	leaf
	before      leaf
	position    uint32
	minBefore   deadline.Time
	bytesBefore int
	countBefore uint16
}

// open begins a change to the leaf at position, which close must end.
func (b *big) open(position uint32) edit {
	l := b.directory.leafAt(position)
	e := edit{l, l, position, l.minDeadline, l.bytes(), l.count}
	if l.owner != b.generation {
		e.leaf = l.rebuilt("", 0)
		e.owner = b.generation
	}
	return e
}

func (b *big) close(e *edit) {
	b.count += int(e.count) - int(e.countBefore)
	b.leafBytes += e.bytes() - e.bytesBefore
	if e.leaf != e.before {
		b.directory.set(e.position, e.depth, e.leaf)
	}
	if e.minDeadline != e.minBefore {
		b.reindex(start(e.position, e.depth), e.minBefore, e.minDeadline)
	}
}

func (b *big) ownAll() {
	for position := range b.directory.leaves() {
		e := b.open(position)
		b.close(&e)
	}
}

func (b *big) reindex(first uint32, from, to deadline.Time) {
	b.index.Move(first, from, to)
	_, b.minDeadline = b.index.Earliest()
}

// link enters a new leaf in the directory, the index and the totals.
func (b *big) link(position uint32, l leaf) {
	b.directory.set(position, l.depth, l)
	b.reindex(start(position, l.depth), deadline.Never, l.minDeadline)
	b.leafBytes += l.bytes()
}

// unlink undoes link, for a leaf that others are about to replace.
func (b *big) unlink(position uint32, l leaf) {
	b.directory.unset(position, l.depth)
	b.reindex(start(position, l.depth), l.minDeadline, deadline.Never)
	b.leafBytes -= l.bytes()
}

// emptyLike returns an empty leaf of b's own, otherwise like l.
func (b *big) emptyLike(l leaf, depth uint8, room int) leaf {
	p := l.emptyLike("", room)
	p.depth, p.owner = depth, b.generation
	return leaf{page: p}
}

// split makes room in a full leaf for a new field at position. It parts the
// fields at the first bit in which their positions differ.
func (b *big) split(full leaf, position uint32, config *Config) {
	positions := make([]uint32, 0, maxFields)
	var differing uint32
	for _, s := range full.loadSlots {
		p := config.Hash(full.name(s)).Position()
		positions = append(positions, p)
		differing |= p ^ position
	}
	if differing == 0 { // equal positions never part
		return
	}
	depth := uint8(bits.LeadingZeros32(differing)) + 1
	bit := uint32(width(depth))
	var room [2]int
	for i, s := range full.loadSlots {
		room[min(positions[i]&bit, 1)] += slotSize + full.record(s).size()
	}

	b.directory.grow(depth, b.count)
	b.unlink(position, full)
	// Each bit that all the fields share leaves the other side of it empty.
	for shared := full.depth + 1; shared < depth; shared++ {
		b.link(position^uint32(width(shared)), b.emptyLike(full, shared, 0))
	}
	for side, at := range [...]uint32{position &^ bit, position | bit} {
		half := b.emptyLike(full, depth, room[side]+room[side]/8)
		for i, s := range full.loadSlots {
			if positions[i]&bit == at&bit {
				half.copyRecord(full, s)
			}
		}
		b.link(at, half)
	}
}

// merge joins the leaf at position with its sibling for as long as the two
// are sparse.
func (b *big) merge(position uint32, l leaf) {
	for l.depth > 0 && l.count <= maxFields/2 {
		siblingAt := position ^ uint32(width(l.depth))
		sibling := b.directory.leafAt(siblingAt)
		if sibling.depth != l.depth || l.count+sibling.count > maxFields/2 {
			return
		}
		joined := b.emptyLike(l, l.depth-1, l.live()+sibling.live())
		for _, part := range [...]leaf{l, sibling} {
			for _, s := range part.loadSlots {
				joined.copyRecord(part, s)
			}
		}
		b.unlink(position, l)
		b.unlink(siblingAt, sibling)
		b.link(position, joined)
		l = joined
	}
}
