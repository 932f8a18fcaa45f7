package page

import (
	"strings"
	"testing"
)

func TestRewritingKeepsAPageSmall(t *testing.T) {
	f := newFixture(t)
	var o *Object
	for range 3 {
		for _, name := range names(10) {
			o = f.hset("twelve bytes", name+"......", "sixteen bytes...")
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
