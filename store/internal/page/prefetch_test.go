package page

import (
	"testing"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

func TestAPrefetcherFollowsATableThatGrowsAndShrinks(t *testing.T) {
	const largeKeys = 64
	f, keys := newFixture(t), names(8*largeKeys)
	var p Prefetcher
	check := func(key string) {
		p.Update(&f.Table, int64(f.Len())*cachedBytes/largeKeys)
		position := f.position(key)
		if p.Large() != (f.Len() > largeKeys) {
			t.Fatalf("with %d keys, the table is large: %t", f.Len(), p.Large())
		} else if p.Large() && p.home(position) != uintptr(unsafe.Pointer(&f.entries[f.home(position)])) {
			t.Fatalf("with %d keys, the prefetcher points away from the home of %q", f.Len(), key)
		}
	}
	for _, key := range keys {
		f.set(key, deadline.Never)
		check(key)
	}
	for _, key := range keys {
		f.del(key)
		check(key)
	}
}
