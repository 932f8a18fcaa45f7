package page

import (
	"testing"
	"unsafe"

	"github.com/wilt/wilt/store/internal/deadline"
)

func TestBeaconFollowsATableThatGrowsAndShrinks(t *testing.T) {
	f, keys := newFixture(t), names(8*cachedKeys)
	var beacon Beacon
	check := func(key string) {
		beacon.Follow(&f.Table)
		first, position := beacon.first.Load(), f.position(key)
		if lit := first != 0; lit != f.Large() {
			t.Fatalf("with %d keys, the beacon is lit: %t", f.Len(), lit)
		} else if lit && beacon.home(first, position) != uintptr(unsafe.Pointer(&f.entries[f.home(position)])) {
			t.Fatalf("with %d keys, the beacon points away from the home of %q", f.Len(), key)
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
