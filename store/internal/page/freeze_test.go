package page

import (
	"testing"

	"github.com/wilt/wilt/store/internal/deadline"
)

// hashes is a table with a big hash and many small ones.
type hashes struct {
	*fixture
	names []string
}

func newHashes(t *testing.T) hashes {
	h := hashes{newFixture(t), names(1000)}
	for _, name := range h.names {
		h.hset("big", name, "v")
		h.hset(name, "f", "v")
	}
	return h
}

// extend moves every field's deadline, and returns how many arrays, objects and
// pages that copied.
func (h hashes) extend(until deadline.Time) (copied int) {
	before := h.allocations()
	for _, name := range h.names {
		h.hexpire("big", name, until)
		h.hexpire(name, "f", until)
	}
	for allocation := range h.allocations() {
		if !before[allocation] {
			copied++
		}
	}
	h.check()
	return copied
}

type allocation struct {
	array  *entry
	object *Object
}

func (h hashes) allocations() map[allocation]bool {
	all := map[allocation]bool{{array: &h.entries[0]}: true}
	for o := range (Keyspace{h.Table}).Objects() {
		all[allocation{object: o}] = true
	}
	o, _ := h.find("big")
	for _, l := range o.asBig().directory.leaves() {
		all[allocation{object: &l.Object}] = true
	}
	return all
}

// wantFrozen verifies that frozen has every field with its first deadline.
func (h hashes) wantFrozen(frozen Frozen) {
	h.Helper()
	fields := 0
	for o := range frozen.Objects() {
		for f := range o.Fields() {
			if f.Deadline == 1000 {
				fields++
			}
		}
	}
	if fields != 2*len(h.names) {
		h.Fatalf("%d fields kept their deadline, want %d", fields, 2*len(h.names))
	}
}

func TestNothingIsCopiedAfterRelease(t *testing.T) {
	h := newHashes(t)
	frozen := h.Freeze()
	h.wantFrozen(frozen)
	frozen.Release()
	if copied := h.extend(2000); copied != 0 || h.freezes != nil {
		t.Errorf("%d copies, freezes %v", copied, h.freezes)
	}
}

func TestAFreezeCostsOneCopyOfEachPage(t *testing.T) {
	h := newHashes(t)
	frozen := h.Freeze()
	if copied := h.extend(2000); copied == 0 {
		t.Error("the frozen pages were not copied")
	}
	if copied := h.extend(3000); copied != 0 {
		t.Errorf("%d more copies", copied)
	}
	h.wantFrozen(frozen)
}

func TestOverlappingFreezes(t *testing.T) {
	t.Run("the later ends first", func(t *testing.T) {
		h := newHashes(t)
		first := h.Freeze()
		h.extend(2000)
		second := h.Freeze()
		h.hexpire("big", h.names[0], 2500)
		second.Release()
		h.extend(3000)
		h.wantFrozen(first)
	})
	for name, released := range map[string]int{"both hold all, the first ends": 0, "both hold all, the second ends": 1} {
		t.Run(name, func(t *testing.T) {
			h := newHashes(t)
			var frozen [2]Frozen
			for i := range frozen {
				frozen[i] = h.Freeze()
				h.hexpire("big", h.names[0], 1000)
			}
			frozen[released].Release()
			h.extend(2000)
			h.wantFrozen(frozen[1-released])
		})
	}
}

func TestFreezeOutlastsATableThatIsPutBack(t *testing.T) {
	h := newHashes(t)
	frozen, aside := h.Freeze(), h.Table
	h.Table = Table{}
	h.Freeze().Release()
	h.Table = aside
	h.extend(2000)
	h.wantFrozen(frozen)
}

func TestACloneNeverChangesItsOriginal(t *testing.T) {
	h := newHashes(t)
	kept, at := h.find("big")
	h.Store(at, kept.Clone("big"), kept.MinDeadline())
	frozen := h.Freeze()
	h.hexpire("big", h.names[0], 1500)
	frozen.Release()
	h.extend(2000)
	for f := range kept.Fields() {
		if f.Deadline != 1000 {
			t.Fatalf("field %q of the original changed", f.Name)
		}
	}
}
