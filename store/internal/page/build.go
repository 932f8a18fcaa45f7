package page

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// Builder makes a hash from all its fields at once. It allocates each page once,
// where one Put after another copies it a dozen times, and finds a big hash's
// pages gone from the cache. The zero Builder is empty.
type Builder struct {
	depth  uint8 // the leading bits that choose a lane: none until there are fieldsForLanes
	lanes  [1 << laneBits]lane
	cutter cutter

	// Past fieldsForLanes, a goroutine deals one batch out to the lanes while the caller
	// adds to the next. Until dealing is done, dealt and all above are its alone.
	dealt      []Field
	dealing    sync.WaitGroup
	batch      []Field
	batchBytes int
	count      int
}

const (
	laneBits = 6
	// Fewer fields fit the cache as one lane, and are not worth dealing out.
	fieldsForLanes = 4 * sheetFields << laneBits
	// A batch of this weight takes a millisecond, and holds little of the caller's memory.
	fullBatchBytes = 1 << 20
)

// Len returns how many fields were added since the last Build.
func (b *Builder) Len() int { return b.count }

// Add adds a copy of f. It replaces an earlier field of the same name. Build must follow.
func (b *Builder) Add(f Field, config *Config) {
	if b.count++; b.count <= fieldsForLanes {
		b.deal(f, config)
		return
	}
	b.batch = append(b.batch, f)
	if b.batchBytes += int(unsafe.Sizeof(f)) + len(f.Name) + len(f.Value); b.batchBytes >= fullBatchBytes {
		b.handOver(config)
	}
}

// handOver starts dealing the batch, once the one before is done.
func (b *Builder) handOver(config *Config) {
	b.dealing.Wait()
	b.batch, b.dealt, b.batchBytes = b.dealt[:0], b.batch, 0
	b.dealing.Go(func() {
		if b.depth == 0 {
			b.spread(config)
		}
		for _, f := range b.dealt {
			b.deal(f, config)
		}
		clear(b.dealt)
	})
}

func (b *Builder) deal(f Field, config *Config) {
	hash := config.Hash(f.Name)
	b.laneOf(hash).sheetFor(recordSize(f.Name, f.Value)).put(-1, hash.tag(), f)
}

func (b *Builder) laneOf(hash Hash) *lane { return &b.lanes[prefix(hash.Position(), b.depth)] }

// spread deals the fields of the only lane out to all.
func (b *Builder) spread(config *Config) {
	only := b.lanes[0]
	b.lanes[0], b.depth = nil, laneBits
	for _, sheet := range only {
		for _, s := range sheet.slots() {
			r := sheet.record(s)
			b.laneOf(config.Hash(sheet.text(r.name()))).sheetFor(r.size()).adopt(sheet, s)
		}
	}
}

// Build returns the hash, and leaves the Builder empty. It must have a field.
func (b *Builder) Build(key string, until deadline.Time, config *Config) *Object {
	defer b.reset()
	if b.count > fieldsForLanes {
		b.handOver(config)
		b.dealing.Wait()
	}
	if only := b.lanes[0]; b.count <= maxFields && only[0].long == nil && !isLong(key) {
		refs := make([]ref, 0, maxFields)
		for _, s := range only[0].slots() {
			refs = append(refs, ref{slot: s})
		}
		small := only.gather(key, refs)
		small.deadline = until
		return &small.Object
	}
	var depth uint8
	if b.count > maxFields {
		depth = uint8(bits.Len(uint(b.count / fieldsToDouble)))
	}
	hash := newBig(key, until, depth)
	if b.depth == 0 {
		hash.enterRun(0, b.cutter.cut(b.lanes[0], 0, config))
	} else {
		enterLanes(hash, b.lanes, config)
	}
	hash.directory.trim(hash.count) // names may have been repeated
	return &hash.Object
}

// enterLanes cuts the lanes on all processors. Each is one worker's alone.
func enterLanes(hash *big, lanes [1 << laneBits]lane, config *Config) {
	var entering sync.Mutex // guards hash
	var workers sync.WaitGroup
	stride := min(len(lanes), runtime.GOMAXPROCS(0))
	for first := range stride {
		workers.Go(func() {
			var c cutter
			for i := first; i < len(lanes); i += stride {
				leaves := c.cut(lanes[i], laneBits, config)
				entering.Lock()
				hash.enterRun(uint32(i)<<(32-laneBits), leaves)
				entering.Unlock()
			}
		})
	}
	workers.Wait()
}

// enterRun enters leaves that follow each other from position on.
func (b *big) enterRun(position uint32, leaves []leaf) {
	for _, l := range leaves {
		b.enter(position, l)
		position += uint32(width(l.depth))
	}
}

// reset keeps the first sheet of an only lane for the next hash. No string points into it.
func (b *Builder) reset() {
	if b.depth > 0 {
		*b = Builder{}
		return
	}
	first := b.lanes[0][0].page
	first.count, first.used = 0, 0
	b.lanes[0] = slices.Delete(b.lanes[0], 1, len(b.lanes[0]))
	b.lanes[0][0], b.count = leaf{page: first}, 0
}
