package page

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/wilt/wilt/store/internal/deadline"
)

func TestAnyGuessFindsTheKey(t *testing.T) {
	f := newFixture(t)
	for _, key := range slices.Repeat(names(20), 2) { // each is first absent, and then present
		for guess := range len(f.entries) + 2 {
			want, wantAt := f.find(key)
			if o, at := f.FindNear(guess, key, f.position(key)); o != want || at != wantAt {
				t.Fatalf("a guess of %d finds %q at %d, not at %d", guess, key, at, wantAt)
			}
		}
		if o, _ := f.find(key); o == nil {
			f.set(key, deadline.Never)
		}
	}
}

func TestAnyGuessFindsTheField(t *testing.T) {
	for _, blind := range []uint64{0, math.MaxUint64} {
		for _, count := range []int{3, 3 * maxFields} {
			f := newFixture(t)
			f.config.Blind = blind
			var o *Object
			for _, name := range names(count) {
				o = f.hset("h", name, "of "+name)
			}
			for _, name := range append(names(count), "absent") {
				hash := f.config.Hash(name)
				want, _, wantAt := o.Find(name, hash)
				for index := -1; index <= count; index++ {
					for _, guess := range []Spot{{hash, index}, {hash ^ 1, index}} {
						if value, _, at := o.FindNear(guess, name, hash); value != want || at != wantAt {
							t.Fatalf("a guess of %v finds %q at %v, not %q at %v", guess, value, at, want, wantAt)
						}
					}
				}
			}
		}
	}
}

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
			key, _ := f.FindNear(f.FetchObject(0), asked, 0)
			value, _, field := o.Find(asked, 0)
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
		if value, until, _ := o.Find(name, 0); value != want[name] || until != 1000 {
			t.Errorf("%q is %q until %d, not %q", name, value, until, want[name])
		}
	}
}
