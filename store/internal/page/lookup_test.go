package page

import (
	"math"
	"strings"
	"testing"
)

func TestNamesThatDifferInOneByteAreToldApart(t *testing.T) {
	for _, length := range []int{1, 7, 8, 9, 15, 16, 17, 24, longMark - 1, longMark} {
		f := newFixture(t)
		f.config.Blind = math.MaxUint64 // so that only the bytes tell
		name := strings.Repeat("a", length)
		o := f.hset(name, name, "")
		others := []string{name[1:], name + "a"}
		for i := range length {
			others = append(others, name[:i]+"b"+name[i+1:])
		}
		for _, asked := range append(others, strings.Clone(name)) {
			key, _ := f.Find(asked, 0)
			value, _, field := o.Get(asked, 0)
			if want := asked == name; (key == o) != want || field.Found() != want || value != "" {
				t.Fatalf("with %q stored, %q finds a key: %v, and a field: %v, of %q", name, asked, key != nil, field.Found(), value)
			}
		}
	}
}

func TestShortAndLongTextsAreFoundInOnePage(t *testing.T) {
	f := newFixture(t)
	f.config.Blind = math.MaxUint64 // so that each lookup passes the records before its own
	lengths := []int{1, longMark - 1, longMark, longMark + 1}
	want := map[string]string{}
	var o *Object
	for _, nameLength := range lengths {
		for _, valueLength := range lengths {
			letter := string(rune('a' + len(want)))
			name := strings.Repeat(letter, nameLength)
			want[name] = strings.Repeat(strings.ToUpper(letter), valueLength)
			o = f.hset("h", name, want[name])
		}
	}
	for name := range want {
		if value, until, _ := o.Get(name, 0); value != want[name] || until != 1000 {
			t.Errorf("%q is %q until %d, not %q", name, value, until, want[name])
		}
	}
}
