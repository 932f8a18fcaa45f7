package page

import (
	"math/bits"
	"slices"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Builder makes a hash from all its fields at once. It allocates each page once, where one Put
// after another would copy it a dozen times. It first divides the fields among partitions by
// position, so that each partition fits the processor's cache while its leaves are made. The zero
// Builder is empty.
type Builder struct {
	depth      uint8 // the leading bits that choose a partition: none until there are fieldsToPartition
	partitions [1 << partitionBits]partition
	count      int
	sorter     sorter
}

const (
	partitionBits     = 6
	fieldsToPartition = 4 * bufferFields << partitionBits
)

// Len returns how many fields were added since the last Build.
func (b *Builder) Len() int { return b.count }

// Add adds a copy of f. It replaces an earlier field of the same name. Build must follow.
func (b *Builder) Add(f Field, config *Config) {
	if b.count++; b.count == fieldsToPartition {
		b.divide(config)
	}
	hash := config.Hash(f.Name)
	b.bufferFor(hash, recordSize(f.Name, f.Value)).put(-1, hash.tag(), f)
}

func (b *Builder) bufferFor(hash Hash, size int) *leaf {
	return b.partitions[prefix(hash.Position(), b.depth)].last(size)
}

// divide moves the fields of the only partition into all.
func (b *Builder) divide(config *Config) {
	only := b.partitions[0]
	b.partitions[0], b.depth = nil, partitionBits
	for _, buffer := range only {
		for _, s := range buffer.slots() {
			b.bufferFor(config.Hash(buffer.name(s)), buffer.record(s).size()).copyRecord(buffer, s)
		}
	}
}

// Build returns the hash, and leaves the Builder empty. It must have a field.
func (b *Builder) Build(key string, until deadline.Time, config *Config) *Object {
	defer b.reset()
	if only := b.partitions[0]; b.count <= maxFields && only[0].long == nil && !isLong(key) {
		small := only.gather(key, b.sorter.sort(only, config))
		small.deadline = until
		return &small.Object
	}
	var depth uint8
	if b.count > maxFields {
		depth = uint8(bits.Len(uint(b.count / fieldsToDouble)))
	}
	hash := newBig(key, until, depth)
	for i, p := range b.partitions[:1<<b.depth] {
		p.addLeaves(hash, b.sorter.sort(p, config), uint32(uint64(i)*width(b.depth)), b.depth)
		if b.depth > 0 {
			b.partitions[i] = nil // so that the fields are never all held twice
		}
	}
	hash.directory.shrink(hash.count) // names may have been repeated
	return &hash.Object
}

// reset keeps the first buffer of an only partition for the next hash. No string points into it.
func (b *Builder) reset() {
	if b.depth > 0 {
		*b = Builder{}
		return
	}
	first := b.partitions[0][0].page
	first.count, first.used = 0, 0
	b.partitions[0] = slices.Delete(b.partitions[0], 1, len(b.partitions[0]))
	b.partitions[0][0], b.count = leaf{page: first}, 0
}
