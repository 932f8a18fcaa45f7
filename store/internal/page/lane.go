package page

import (
	"slices"
	"sort"

	"github.com/wilt/wilt/store/internal/deadline"
)

// lane is a [Builder]'s fields in one range of positions, in the order they came. They
// lie on pages called sheets, which fit the cache while leaves are made from them.
type lane []leaf

const sheetFields = 128

// ref is a field in a lane.
type ref struct {
	position uint32
	sheet    uint32
	slot     slot
}

// sheetFor returns the last sheet, with room for a record of this size.
func (ln *lane) sheetFor(size int) *leaf {
	need := slotSize + size
	if len(*ln) == 0 || (*ln)[len(*ln)-1].count == sheetFields {
		*ln = append(*ln, leaf{page: newPage("", deadline.Never, need*sheetFields)})
	}
	sheet := &(*ln)[len(*ln)-1]
	if sheet.room() < need {
		*sheet = sheet.rebuilt("", need*(sheetFields-int(sheet.count)))
	}
	return sheet
}

// gather returns a page of these fields. Of those with one name, it keeps the last.
func (ln lane) gather(key string, refs []ref) leaf {
	room := 0
	for _, r := range refs[:min(len(refs), maxFields)] { // any more are most likely repeats
		sheet := ln[r.sheet]
		room += slotSize + sheet.record(r.slot).size()
	}
	l := leaf{page: newPage(key, deadline.Never, room)}
	for _, r := range refs {
		sheet, s := ln[r.sheet], r.slot
		source := sheet.record(s)
		if earlier := l.indexOf(sheet.name(s), s.tag()); earlier >= 0 {
			l.remove(earlier)
		}
		if need := slotSize + source.size(); l.room() < need {
			l.grow(need)
		}
		l.adopt(sheet, s)
	}
	return l
}

// cutter makes a big hash's leaves from one lane after another, and reuses its buffers.
type cutter struct {
	refs, spare []ref
	leaves      []leaf
}

// cut returns, by position, the leaves that cover a lane of this depth. The slice is
// good until the next call.
func (c *cutter) cut(ln lane, depth uint8, config *Config) []leaf {
	c.refs, c.leaves = slices.Grow(c.refs[:0], len(ln)*sheetFields), c.leaves[:0]
	for i, sheet := range ln {
		for _, s := range sheet.slots() {
			position := config.Hash(sheet.name(s)).Position()
			c.refs = append(c.refs, ref{position, uint32(i), s})
		}
	}
	if len(c.refs) > maxFields {
		c.spare = slices.Grow(c.spare[:0], len(c.refs))
		sortByPosition(c.refs, c.spare[:len(c.refs)])
	}
	var halve func(refs []ref, depth uint8)
	halve = func(refs []ref, depth uint8) {
		if len(refs) <= maxFields || depth == 32 {
			l := ln.gather("", refs)
			l.depth = depth
			c.leaves = append(c.leaves, l)
			return
		}
		bit := uint32(width(depth + 1))
		low := sort.Search(len(refs), func(i int) bool { return refs[i].position&bit != 0 })
		halve(refs[:low], depth+1)
		halve(refs[low:], depth+1)
	}
	halve(c.refs, depth)
	return c.leaves
}

// sortByPosition is a radix sort, a byte at a time. Repeats of a name keep their order.
func sortByPosition(refs, spare []ref) {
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
