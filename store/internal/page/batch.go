package page

import (
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

// A call on many names looks them up in batches. For each load that a lookup waits for,
// it first works out the addresses of a whole batch, and then asks for them in one tight
// loop. A prefetch holds the processor up until its address is translated, so only
// those that follow each other closely overlap.

// BatchSize is the most names that are fetched together.
const BatchSize = 16

func prefetchEach(addresses []unsafe.Pointer, lines int) {
	for _, address := range addresses {
		prefetch(address, lines)
	}
}

// PrefetchStrings starts loading the strings of a batch of keys, each of which is in the
// table of the same index.
func PrefetchStrings(tables *[BatchSize]*Table, hashes []Hash) {
	var room [BatchSize]unsafe.Pointer
	addresses := room[:len(hashes)]
	for i, hash := range hashes {
		if t := tables[i]; t.count > 0 {
			addresses[i] = unsafe.Pointer(&t.entries[t.home(t.sortKey(hash.Position()))])
		}
	}
	prefetchEach(addresses, 2)
	for i, hash := range hashes {
		if t := tables[i]; t.count > 0 {
			addresses[i] = unsafe.Pointer(t.entries[t.seek(t.sortKey(hash.Position()))].object)
		}
	}
	prefetchEach(addresses, stringLines)
}

// PrefetchFields starts loading a batch of a large hash's fields: their directory entries,
// then their pages' slots, then their records.
func (o *Object) PrefetchFields(hashes []Hash) {
	var room [BatchSize]unsafe.Pointer
	addresses, d := room[:len(hashes)], &o.asBig().directory
	for i, hash := range hashes {
		addresses[i] = unsafe.Pointer(&d.entries[prefix(hash.Position(), d.depth)])
	}
	prefetchEach(addresses, 1)
	for i, hash := range hashes {
		addresses[i] = unsafe.Pointer(d.leafAt(hash.Position()).page)
	}
	prefetchEach(addresses, 3)
	for i, hash := range hashes {
		p := (*page)(addresses[i])
		for _, s := range p.loadSlots {
			if s.tag() == hash.tag() {
				prefetch(unsafe.Pointer(&p.record(s)[0]), 2)
				break
			}
		}
	}
}

// GetPrefetched is Get after PrefetchFields, which so leaves the rest of the page alone.
func (o *Object) GetPrefetched(name string, hash Hash) (value string, until deadline.Time, at Location) {
	return o.lookUp(name, hash, pinValue)
}
