package page

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func TestRewritingKeepsAPageSmall(t *testing.T) {
	f := newFixture(t)
	var o *Object
	for range 3 {
		for _, name := range names(10) {
			o = f.hset("twelve bytes", name+"......", "sixteen bytes...")
		}
		for range o.Fields() { // which pins them, so that the next round appends
		}
	}
	if f.check(); o.Bytes() > 512 {
		t.Errorf("ten fields take %d bytes", o.Bytes())
	}
}

func TestALongValueIsReplacedBesideItsPage(t *testing.T) {
	f := newFixture(t)
	first, second := strings.Repeat("1", 1000), strings.Repeat("2", 300)
	o := f.hset("h", "f", first)
	returned, bytes := o.RandomField().Value, o.Bytes()

	frozen := f.Freeze()
	page := f.hset("h", "f", second).leafAt(0).page
	if kept := o.RandomField().Value; kept != first || returned != first {
		t.Error("the frozen value changed")
	}
	frozen.Release()

	for range 100 {
		o = f.hset("h", "f", second)
	}
	if f.check(); o.leafAt(0).page != page || o.RandomField().Value != second || o.Bytes() >= bytes {
		t.Errorf("the page moved, or the hash went from %d bytes to %d", bytes, o.Bytes())
	}
}

func TestALongValueOfAnotherLengthIsNotWrittenOver(t *testing.T) {
	f := newFixture(t)
	for _, length := range []int{299, 301} {
		f.hset("h", "f", strings.Repeat("1", 300))
		want := strings.Repeat("2", length)
		if got := f.hset("h", "f", want).RandomField().Value; got != want {
			t.Errorf("%d bytes are stored as %q", length, got)
		}
		f.hset("h", "f", "short")
	}
	f.check()
}

func TestAValueIsOverwrittenUntilItIsPinned(t *testing.T) {
	f := newFixture(t)
	used := func(o *Object) uint32 { return o.asPage().used }
	o := f.hset("h", "f", "one")
	first := used(o)
	if f.check(); f.hset("h", "f", "two") != o || used(o) != first {
		t.Fatal("a value that was not pinned took a new record")
	}

	value := o.RandomField().Value
	o = f.hset("h", "f", "six")
	if value != "two" {
		t.Errorf("a pinned value became %q", value)
	}
	if before := used(o); f.hset("h", "f", "ten") != o || used(o) != before {
		t.Error("the new record counts as pinned")
	}
	for _, value := range []string{"", "longer", "short"} {
		f.hset("h", "f", "ten")
		if got := f.hset("h", "f", value).RandomField().Value; got != value {
			t.Errorf("%q is stored as %q", value, got)
		}
	}
	f.check()
}

func TestAFrozenValueIsNotOverwritten(t *testing.T) {
	for _, count := range []int{3, 3 * maxFields} {
		f := newFixture(t)
		var o *Object
		for _, name := range names(count) {
			o = f.hset("h", name, "old")
		}
		frozen := f.Freeze()
		for _, name := range names(count) {
			f.hset("h", name, "new")
		}
		for field := range o.Fields() {
			if field.Value != "old" {
				t.Errorf("of %d frozen fields, %s is %q", count, field.Name, field.Value)
			}
		}
		frozen.Release()
	}
}

func TestSettingAUsageLosesNoPin(t *testing.T) {
	f := newFixture(t)
	o := f.hset("h", "f", "v")
	_, at := f.find("h")
	_, location := o.Find("f", f.config.Hash("f"))
	use := f.Ref(at, location)

	var done atomic.Bool
	var heating sync.WaitGroup
	defer heating.Wait()
	defer done.Store(true)
	heating.Go(func() {
		for usage := Usage(0); !done.Load(); usage++ {
			use.SetUsage(usage % 8)
		}
	})
	for range 200_000 {
		atomic.AndUint32(use.word(), ^uint32(pinned))
		o.ValueAt(location)
		if o.ValueAt(location); slot(atomic.LoadUint32(use.word()))&pinned == 0 {
			t.Fatal("a pinned value may be overwritten")
		}
	}
}
