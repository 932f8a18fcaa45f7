package page

import (
	"iter"
	"slices"
	"sort"
	"unsafe"
)

// maxChunk is where a chunk splits. Two neighbours together hold more than half
// of it, so a chunk is a quarter full on average, or more.
const maxChunk = 128

// ordered is a sorted map from positions, kept as a list of short arrays. It
// serves where positions are too uneven to be used as an index. The zero value
// is empty.
type ordered[V any] struct {
	chunks [][]item[V] // none is empty
	count  int
}

type item[V any] struct {
	value    V // first, so that an empty V takes no padding
	position uint32
}

// bytes estimates the heap that o holds.
func (o *ordered[V]) bytes() int {
	return o.count*int(unsafe.Sizeof(item[V]{}))*3/2 + len(o.chunks)*int(unsafe.Sizeof(o.chunks))
}

func (o *ordered[V]) clone() *ordered[V] {
	clone := &ordered[V]{slices.Clone(o.chunks), o.count}
	for c, chunk := range clone.chunks {
		clone.chunks[c] = slices.Clone(chunk)
	}
	return clone
}

// search returns the chunk where position belongs, and how many of that chunk's
// items are not after it. o must not be empty.
func (o *ordered[V]) search(position uint32) (c, upTo int) {
	c = sort.Search(len(o.chunks)-1, func(c int) bool { return o.chunks[c+1][0].position > position })
	chunk := o.chunks[c]
	return c, sort.Search(len(chunk), func(i int) bool { return chunk[i].position > position })
}

// floor returns the value of the last item that is not after position. There
// must be one.
func (o *ordered[V]) floor(position uint32) V {
	c, upTo := o.search(position)
	return o.chunks[c][upTo-1].value
}

func (o *ordered[V]) put(position uint32, value V) {
	it := item[V]{value, position}
	if o.count == 0 {
		o.chunks, o.count = [][]item[V]{{it}}, 1
		return
	}
	c, upTo := o.search(position)
	if upTo > 0 && o.chunks[c][upTo-1].position == position {
		o.chunks[c][upTo-1] = it
		return
	}
	o.count++
	chunk := slices.Insert(o.chunks[c], upTo, it)
	o.chunks[c] = chunk
	if len(chunk) == maxChunk {
		o.chunks = slices.Replace(o.chunks, c, c+1, slices.Clone(chunk[:maxChunk/2]), slices.Clone(chunk[maxChunk/2:]))
	}
}

// remove takes out a position that is there.
func (o *ordered[V]) remove(position uint32) {
	c, upTo := o.search(position)
	o.count--
	o.chunks[c] = slices.Delete(o.chunks[c], upTo-1, upTo)
	if len(o.chunks[c]) == 0 {
		o.chunks = slices.Delete(o.chunks, c, c+1)
	}
	o.join(c)
	o.join(c - 1)
}

// join makes one of a chunk and the next, if both exist and are sparse.
func (o *ordered[V]) join(c int) {
	if c >= 0 && c+1 < len(o.chunks) && len(o.chunks[c])+len(o.chunks[c+1]) <= maxChunk/2 {
		o.chunks = slices.Replace(o.chunks, c, c+2, slices.Concat(o.chunks[c], o.chunks[c+1]))
	}
}

// from yields the items from position on, in order.
func (o *ordered[V]) from(position uint32) iter.Seq2[uint32, V] {
	return func(yield func(uint32, V) bool) {
		if o.count == 0 {
			return
		}
		c, upTo := o.search(position)
		skip := max(upTo-1, 0)
		for _, chunk := range o.chunks[c:] {
			for _, it := range chunk[skip:] {
				if it.position >= position && !yield(it.position, it.value) {
					return
				}
			}
			skip = 0
		}
	}
}

// sampleRange returns how many numbers sample takes. Each item has exactly one of them.
func (o *ordered[V]) sampleRange() int { return len(o.chunks) * maxChunk }

// sample returns the value that has the number n, or else the zero value.
func (o *ordered[V]) sample(n int) (value V) {
	if chunk := o.chunks[n/maxChunk]; n%maxChunk < len(chunk) {
		return chunk[n%maxChunk].value
	}
	return value
}
