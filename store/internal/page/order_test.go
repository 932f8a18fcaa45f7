package page

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/wilt/wilt/store/internal/deadline"
)

const orderSize = 20_000

// orders are ways to go through names that are sorted by position.
var orders = map[string]func(sorted []string) []string{
	"ascending": func(sorted []string) []string { return sorted },
	"descending": func(sorted []string) []string {
		slices.Reverse(sorted)
		return sorted
	},
	"four scans at once": func(sorted []string) (all []string) {
		for i := range sorted {
			all = append(all, sorted[i%4*len(sorted)/4+i/4])
		}
		return all
	},
	"a tenth left for later": func(sorted []string) []string {
		var first, later []string
		for i, name := range sorted {
			if i%10 == 0 {
				later = append(later, name)
			} else {
				first = append(first, name)
			}
		}
		return append(first, later...)
	},
}

func (f *fixture) sorted(count int) []string {
	return slices.SortedFunc(slices.Values(names(count)), func(a, b string) int {
		return cmp.Compare(f.position(a), f.position(b))
	})
}

// checkpoint reports whether to check after that many steps of orderSize: often
// near both ends, where the data is small.
func checkpoint(steps int) bool {
	near := min(steps, orderSize-steps)
	return near > 0 && (near&(near-1) == 0 || steps%(orderSize/8) == 0)
}

// checkEven verifies what Check cannot demand of every table, since equal
// positions or bad luck may break it: that lookups and scans take few steps.
func (f *fixture) checkEven() {
	f.Helper()
	f.check()
	probe, gap, widest := 0, 0, 0
	for at, e := range f.entries[:f.homes] {
		if gap++; e.object != nil {
			probe += at - f.home(e.sortKey)
			gap = 0
		}
		widest = max(widest, gap)
	}
	if f.count > 1000 && probe > 8*f.count || widest > 2*maxGap || f.Bytes() > 100*f.count+2000 {
		f.Fatalf("%d keys in %d bytes lag by %d in all, with a gap of %d", f.count, f.Bytes(), probe, widest)
	}
}

func TestKeysInAnyOrderStayEven(t *testing.T) {
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			keys := order(f.sorted(orderSize))
			for i, key := range keys {
				if f.set(key, deadline.Time(1+i)); checkpoint(i + 1) {
					f.checkEven()
				}
			}
			f = &fixture{TB: t, config: f.config}
			for i, key := range names(orderSize) {
				f.set(key, deadline.Time(1+i))
			}
			for i, key := range keys {
				if f.del(key); checkpoint(i + 1) {
					f.checkEven()
				}
			}
		})
	}
}

// The cluster is too small to bring on a resize, which would notice it anyway.
func TestAClusterInALargeTable(t *testing.T) {
	f := newFixture(t)
	for _, key := range names(orderSize) {
		f.set("other "+key, 1000)
	}
	f.resize()
	for _, key := range f.sorted(5 * orderSize)[:500] {
		f.set(key, 1000)
	}
	f.checkEven()
}

// Always taking the first key of a scan leaves ever narrower positions behind.
func TestTakingTheFirstKeyForEver(t *testing.T) {
	f := newFixture(t)
	for _, key := range names(5 * orderSize) {
		if f.set(key, 1000); f.count > 2000 {
			first := 0
			for first = range f.From(0) {
				break
			}
			f.Remove(first)
		}
	}
	f.checkEven()
}

func TestOrderComesBack(t *testing.T) {
	f := newFixture(t)
	keys := f.sorted(orderSize)
	for _, key := range keys[:orderSize/2] {
		f.set(key, 1000)
	}
	if f.shuffle == nil {
		t.Fatal("half of the positions did not shuffle the table")
	}
	frozen := f.Freeze()
	for _, key := range keys[orderSize/2:] {
		f.set(key, 1000)
	}
	for range orderSize {
		f.del(keys[0])
		f.set(keys[0], 1000)
	}
	if f.checkEven(); f.shuffle != nil {
		t.Error("an even table stays shuffled")
	}
	for i, key := range keys {
		if _, at := f.find(key); f.shares(at) != (i > 0 && i < orderSize/2) {
			t.Fatalf("key %d is shared: %v", i, f.shares(at))
		}
	}
	frozen.Release()
}

func TestTheTablesOwnWorkNeedsNoShuffle(t *testing.T) {
	f := newFixture(t)
	for _, key := range names(orderSize) {
		f.set(key, 1000)
	}
	restored, shuffled := &fixture{TB: t, config: f.config}, 0
	for o := range f.Freeze().Objects() {
		if restored.set(o.Key(), 1000); restored.shuffle != nil {
			shuffled++
		}
	}
	if restored.checkEven(); restored.count != orderSize || shuffled > 0 {
		t.Errorf("restored %d keys, %d of them while shuffled", restored.count, shuffled)
	}
	for f.MinDeadline() != deadline.Never {
		if at, found, _ := f.NextExpired(1000); found {
			f.Remove(at)
		}
		if f.shuffle != nil {
			shuffled++
		}
	}
	// The last few buckets are clumps, and by chance may crowd a small table.
	if f.count > 0 || shuffled > orderSize/4 {
		t.Errorf("a sweep left %d keys, and took %d steps while shuffled", f.count, shuffled)
	}
}

func TestScanAcrossShuffles(t *testing.T) {
	for _, blind := range []uint64{0, 0x000f_ffff << 32} {
		f := newFixture(t)
		f.config.Blind = blind
		keys := f.sorted(orderSize / 4)
		for _, key := range keys {
			f.set(key, 1000)
		}
		// The scan deletes what it meets, and half-way puts it all back.
		var met []string
		for cursor := uint64(0); cursor < End; {
			from, before := uint32(cursor), len(met)
			cursor = End
			for at := range f.From(from) {
				o, position := f.At(at)
				if len(met) > before && position != f.position(met[before]) {
					cursor = uint64(position)
					break
				}
				met = append(met, o.Key())
			}
			for _, key := range met[before:] {
				f.del(key)
			}
			if before < len(keys)/2 && len(met) >= len(keys)/2 {
				for _, key := range met {
					f.set(key, 1000)
				}
				f.check()
			}
		}
		if !slices.Equal(slices.Sorted(slices.Values(met)), slices.Sorted(slices.Values(keys))) {
			t.Errorf("met %d keys, want each of %d once", len(met), len(keys))
		}
	}
}

// checkCompact verifies that a hash's size and the cost of drawing from it suit
// its fields. Check bounds its pages and its directory.
func (f *fixture) checkCompact(o *Object) {
	f.Helper()
	f.check()
	if o.Bytes() > 80*o.Len()+4000 || o.Len() > 200 && o.RandomCost() > 32 {
		f.Fatalf("%d fields take %d bytes, and %d tries to draw", o.Len(), o.Bytes(), o.RandomCost())
	}
}

func TestFieldsInAnyOrderStayCompact(t *testing.T) {
	for name, order := range orders {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			fields := order(f.sorted(orderSize))
			for i, field := range fields {
				if o := f.hset("h", field, "v"); checkpoint(i + 1) {
					f.checkCompact(o)
				}
			}
			for i, field := range fields[:orderSize-1] {
				if o := f.hdel("h", field); checkpoint(i + 1) {
					f.checkCompact(o)
				}
			}
			if o, _ := f.find("h"); o.kind() != kindSmall {
				t.Error("the last field is left in a big hash")
			}
		})
	}
}

func TestOverflowLeavesAreDrawnFairlyAndFrozen(t *testing.T) {
	f := newFixture(t)
	sorted := f.sorted(orderSize)
	fields := append([]string{sorted[orderSize/2], sorted[orderSize-1]}, sorted[:100]...)
	var o *Object
	for _, field := range fields {
		o = f.hset("h", field, "v")
	}
	if o.asBig().directory.overflow == nil {
		t.Fatal("no overflow")
	}
	frozen := f.Freeze()
	for _, field := range fields[1:] {
		f.hdel("h", field)
	}
	const each = 400
	drawn := map[string]int{}
	for range each * len(fields) {
		drawn[o.RandomField().Name]++
	}
	for _, field := range fields {
		if drawn[field] < each*6/10 || drawn[field] > each*14/10 {
			t.Errorf("field %q was drawn %d times, want about %d", field, drawn[field], each)
		}
	}
	frozen.Release()
}

func TestOrderedAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var list ordered[int]
	model := map[uint32]int{}
	for step := range 40_000 {
		position := random.Uint32N(2000)
		if _, there := model[position]; step/10_000%2 == 0 {
			list.put(position, step)
			model[position] = step
		} else if there {
			list.remove(position)
			delete(model, position)
		}
		if err := list.check(len(model)); err != nil {
			t.Fatal(err)
		}
		if step%500 == 0 {
			want := maps.Clone(model)
			maps.DeleteFunc(want, func(p uint32, _ int) bool { return p < position })
			if !maps.Equal(maps.Collect(list.from(position)), want) {
				t.Fatalf("step %d: the items from %d on differ", step, position)
			}
		}
	}
}
