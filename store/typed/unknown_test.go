package typed_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/typed"
)

// older is a type that a newer program has added to, at every level.
type older struct {
	Visits int              `json:",omitempty"`
	Owner  named            `json:",omitzero"`
	ByID   map[string]named `json:",omitempty"`
	List   []named          `json:",omitempty"`
	Pair   [2]int           `json:",omitzero"`
	Any    any              `json:",omitempty"`
}

func TestUpdateKeepsTheFieldsThatItsTypeLacks(t *testing.T) {
	const list = `{"List":[{"Name":"a","N":1},{"Name":"b","N":2},{"Name":"c"}]}`
	visit := func(o *older) { o.Visits++ }
	for name, c := range map[string]struct {
		stored  string
		change  func(*older)
		want    string
		refusal string
	}{
		"at the top":    {stored: ` {"Visits":1,"Plan":{"ID":9007199254740993}}`, change: visit, want: `{"Plan":{"ID":9007199254740993},"Visits":2}`},
		"none":          {stored: `{ "Owner":{"Name":"a"} }`, change: visit, want: `{"Visits":1,"Owner":{"Name":"a"}}`},
		"set to zero":   {stored: `{"Visits":1,"Plan":1}`, change: func(o *older) { o.Visits = 0 }, want: `{"Plan":1}`},
		"another case":  {stored: `{"visits":1,"plan":1}`, change: visit, want: `{"Visits":2,"plan":1}`},
		"a long number": {stored: `{"Any":[9007199254740993]}`, change: visit, want: `{"Any":[9007199254740993],"Visits":1}`},
		"nested":        {stored: `{"Owner":{"Age":3}}`, change: func(o *older) { o.Owner.Name = "a" }, want: `{"Owner":{"Age":3,"Name":"a"}}`},
		"in a map": {
			stored: `{"ByID":{"a":{"Name":"a","N":1},"b":{"Name":"b","N":2}}}`,
			change: func(o *older) { delete(o.ByID, "a"); o.ByID["b"], o.ByID["B"] = named{"x"}, named{"y"} },
			want:   `{"ByID":{"B":{"Name":"y"},"b":{"N":2,"Name":"x"}}}`,
		},
		"moved and added": {
			stored: list, change: func(o *older) { slices.Reverse(o.List); o.List[0].Name = "d"; o.List = append(o.List, named{"e"}) },
			want: `{"List":[{"Name":"d"},{"N":2,"Name":"b"},{"N":1,"Name":"a"},{"Name":"e"}]}`,
		},
		"removed":      {stored: list, change: func(o *older) { o.List = o.List[1:2] }, want: `{"List":[{"N":2,"Name":"b"}]}`},
		"altered":      {stored: list, change: func(o *older) { o.List[1].Name = "x" }, refusal: "List[1] has changed"},
		"one of twins": {stored: `{"List":[{"N":1},{"N":2}]}`, change: func(o *older) { o.List = o.List[1:] }, refusal: "List[1]"},
		"longer":       {stored: `{"Pair":[1,2,3]}`, change: visit, refusal: "Pair has more elements"},
		"overriding":   {stored: `{"Visits":1,"visits":1}`, change: visit, refusal: "would override"},
	} {
		for _, codec := range []typed.Codec[older]{nil, plain[older]{}} {
			s := open(t)
			require.NoError(t, errOf(s.HSet("h", "f", c.stored, inHour)))
			_, err := typed.NewHashes(s, codec).Update(t.Context(), "h", "f", inHour, func(o older, _ bool) (older, error) {
				c.change(&o)
				return o, nil
			})
			if c.refusal != "" {
				assert.ErrorIs(t, err, typed.ErrEncode, name)
				assert.ErrorContains(t, err, c.refusal, name)
				c.want = c.stored
			} else {
				assert.NoError(t, err, name)
			}
			stored, err := s.HGet("h", "f")
			require.NoError(t, err)
			assert.Equal(t, c.want, stored, name)
		}
	}
}

func TestUpdateKeepsThemBesideAnOldValueThatSetWouldRefuse(t *testing.T) {
	type counter struct{ N json.Number }
	s := open(t)
	require.NoError(t, s.Set("k", `{"Plan":1}`, inHour))
	require.NoError(t, errOf(typed.NewKeys[counter](s, nil).Update(t.Context(), "k", inHour, func(counter, bool) (counter, error) {
		return counter{"1"}, nil
	})))
	is(t, `{"N":1,"Plan":1}`)(s.Get("k"))
}
