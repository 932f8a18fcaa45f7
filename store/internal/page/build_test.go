package page

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/wilt/wilt/store/internal/deadline"
)

func fieldsOf(o *Object) map[string]Field {
	all := map[string]Field{}
	for f := range o.Fields() {
		all[f.Name] = f
	}
	return all
}

func TestBuilder(t *testing.T) {
	long := strings.Repeat("x", longMark)
	for _, config := range []Config{{}, {Blind: 0x0fff_ffff << 32}} {
		f := newFixture(t)
		config.Seed = f.config.Seed
		f.config = config
		var b Builder
		want := map[string]map[string]Field{}
		for key, shape := range map[string]struct {
			names  []string
			values []string
		}{
			"one":                  {names(1), []string{""}},
			"a full page":          {names(maxFields), []string{"v"}},
			"one more":             {names(maxFields + 1), []string{"v"}},
			"many":                 {names(3000), []string{"", "value", long[1:], long}},
			"partitioned":          {slices.Repeat(names(fieldsToPartition+1001), 2), []string{"1", "2"}},
			"just partitioned":     {names(fieldsToPartition), []string{"v"}},
			"partitioned and long": {append([]string{long}, names(fieldsToPartition)...), []string{"", long, "v"}},
			"long texts":           {[]string{"f", long, "g"}, []string{long, "v"}},
			"a repeat":             {[]string{"f", "g", "f"}, []string{"1", "2", "3"}},
			"only repeats":         {slices.Repeat([]string{"f"}, 20_000), []string{long[1:], long, "v"}},
			long:                   {names(2), []string{"v"}},
		} {
			want[key] = map[string]Field{}
			for i, name := range shape.names {
				field := Field{name, shape.values[i%len(shape.values)], deadline.Time(1 + i*7919%1000)}
				b.Add(field, &f.config)
				want[key][name] = field
			}
			f.Insert(b.Build(key, 5000, &f.config), f.position(key))
		}
		f.check()
		for key, fields := range want {
			o, _ := f.find(key)
			if !maps.Equal(fieldsOf(o), fields) || o.Deadline() != 5000 {
				t.Errorf("%+v: hash %q differs", config, key)
			}
		}
	}
}

func TestBuilderKeepsASmallHashInOrder(t *testing.T) {
	f := newFixture(t)
	var b Builder
	for _, name := range names(maxFields) {
		b.Add(Field{name, "v", deadline.Never}, &f.config)
	}
	var got []string
	for field := range b.Build("h", deadline.Never, &f.config).Fields() {
		got = append(got, field.Name)
	}
	if !slices.Equal(got, names(maxFields)) {
		t.Errorf("got %v", got)
	}
}
