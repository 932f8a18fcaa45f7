package page

import (
	"sort"

	"github.com/wilt/wilt/store/internal/deadline"
)

// partition is a [Builder]'s fields in one range of positions, in the order they came. It
// buffers them in leaves of bufferFields each.
type partition []leaf

const bufferFields = 128

// buffered is a field in a partition.
type buffered struct {
	position uint32
	buffer   uint32
	slot     slot
}

// last returns the last buffer, with room for a record of this size.
func (p *partition) last(size int) *leaf {
	need := slotSize + size
	if len(*p) == 0 || (*p)[len(*p)-1].count == bufferFields {
		*p = append(*p, leaf{page: newPage("", deadline.Never, need*bufferFields)})
	}
	buffer := &(*p)[len(*p)-1]
	if buffer.room() < need {
		*buffer = buffer.rebuilt("", need*(bufferFields-int(buffer.count)))
	}
	return buffer
}

// gather returns a leaf of these fields. Of those with one name, it keeps the last.
func (p partition) gather(key string, fields []buffered) leaf {
	room := 0
	for _, f := range fields[:min(len(fields), maxFields)] { // any more are most likely repeats
		room += slotSize + p[f.buffer].record(f.slot).size()
	}
	l := leaf{page: newPage(key, deadline.Never, room)}
	for _, f := range fields {
		buffer := p[f.buffer]
		if earlier := l.indexOf(buffer.name(f.slot), f.slot.tag()); earlier >= 0 {
			l.remove(earlier)
		}
		if need := slotSize + buffer.record(f.slot).size(); l.room() < need {
			l.grow(need)
		}
		l.copyRecord(buffer, f.slot)
	}
	return l
}

// addLeaves gives hash the leaves for the positions that share depth bits with first. It halves
// that range until the fields, which are sorted, fit a leaf.
func (p partition) addLeaves(hash *big, fields []buffered, first uint32, depth uint8) {
	if len(fields) <= maxFields || depth == 32 {
		l := p.gather("", fields)
		l.depth = depth
		hash.addLeaf(first, l)
		return
	}
	middle := first + uint32(width(depth+1))
	low := sort.Search(len(fields), func(i int) bool { return fields[i].position >= middle })
	p.addLeaves(hash, fields[:low], first, depth+1)
	p.addLeaves(hash, fields[low:], middle, depth+1)
}

// sorter holds the arrays of a radix sort, to use them again.
type sorter struct{ fields, spare []buffered }

// sort lists a partition's fields by position or, if they fit one page, in the order they came.
// Repeats of a name keep their order. The list is good until the next call.
func (s *sorter) sort(p partition, config *Config) []buffered {
	s.fields = s.fields[:0]
	for i, buffer := range p {
		for _, slot := range buffer.slots() {
			s.fields = append(s.fields, buffered{config.Hash(buffer.name(slot)).Position(), uint32(i), slot})
		}
	}
	for shift := 0; shift < 32 && len(s.fields) > maxFields; shift += 8 {
		var next [257]int // where the fields with each digit go
		for _, f := range s.fields {
			next[int(uint8(f.position>>shift))+1]++
		}
		for digit := range 256 {
			next[digit+1] += next[digit]
		}
		s.spare = append(s.spare[:0], s.fields...)
		for _, f := range s.spare {
			at := &next[uint8(f.position>>shift)]
			s.fields[*at] = f
			*at++
		}
	}
	return s.fields
}
