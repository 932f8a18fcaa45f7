package typed_test

import (
	"encoding/json"
	"fmt"
	"math/big"
	"net/netip"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/typed"
)

func open(t testing.TB) *store.Store {
	s, err := store.New(store.Options{})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func set[T any](t *testing.T, value T) error {
	return typed.NewKeys[T](open(t), nil).Set(t.Context(), "k", value, inHour)
}

func comesBack[T any](t *testing.T, value T) {
	t.Helper()
	keys := typed.NewKeys[T](open(t), nil)
	require.NoError(t, keys.Set(t.Context(), "k", value, inHour))
	is(t, value)(keys.Get(t.Context(), "k"))
}

type (
	account struct {
		Name    string
		balance int
	}
	named struct{ Name string }
	tree  struct {
		Children []*tree
		Label    string
	}
	stamped struct {
		time.Time
		Note string
	}
	// oneWay marshals to what it cannot unmarshal.
	oneWay int
	// linked sets an unexported cycle as it is decoded.
	linked struct{ self *linked }
	// wrapped marshals its unexported text.
	wrapped struct{ text string }
)

func (oneWay) MarshalText() ([]byte, error)        { return []byte("one"), nil }
func (l *linked) UnmarshalJSON([]byte) error       { l.self = l; return nil }
func (w wrapped) MarshalJSON() ([]byte, error)     { return json.Marshal(w.text) }
func (w *wrapped) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, &w.text) }

func TestWhatWouldChangeIsRefusedByName(t *testing.T) {
	var noItems []int
	for want, err := range map[string]error{
		"balance is unexported":                set(t, account{"ada", 1}),
		`All[1]["ada"].balance is unexported`:  set(t, struct{ All []map[string]*account }{[]map[string]*account{nil, {"ada": {balance: 1}}}}),
		"account.balance is unexported":        set(t, struct{ account }{account{balance: 1}}),
		"User.username is unexported":          set(t, url.URL{User: url.User("ada")}),
		`["id"] is of type int64`:              set(t, map[string]any{"id": int64(1<<53 + 1)}),
		"V[0] is of type int in an interface":  set(t, struct{ V any }{[]any{1}}),
		"it is of type typed_test.named":       set[any](t, named{}),
		"it is not UTF-8":                      set(t, "caf\xe9"),
		"Children[0].Label is not UTF-8":       set(t, tree{Children: []*tree{{Label: "\xff"}}}),
		`["\xff"] has a key that is not UTF-8`: set(t, map[string]int{"\xff": 1}),
		"W would not come back":                set(t, struct{ W wrapped }{wrapped{"\xff"}}),
		"Note would not come back":             set(t, stamped{time.Now(), "lost"}),
		"Items would not come back":            set(t, struct{ Items *[]int }{&noItems}),
		"N would not come back":                set(t, struct{ N json.Number }{}),
		"field .Level":                         set(t, struct{ Level oneWay }{1}),
		"field .Why":                           set(t, struct{ Why fmt.Stringer }{time.Second}),
		"big.Int":                              set(t, map[string]big.Int{"n": *big.NewInt(7)}),
		"named.Name would not come back": set(t, struct {
			named
			Name string
		}{named{"hidden"}, "shown"}),
	} {
		assert.ErrorIs(t, err, typed.ErrEncode, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatComesBackIsStored(t *testing.T) {
	comesBack(t, account{Name: "no balance"})
	comesBack(t, `\ufffd and `+"\ufffd")
	comesBack(t, []byte("\xff"))
	comesBack(t, map[string]any{"a": 1.5, "b": []any{"text", true, nil, map[string]any{}}})
	comesBack(t, tree{Children: []*tree{{Label: "leaf"}, nil}})
	comesBack(t, struct {
		named
		Big   uint64
		Small float32
		Bytes []byte
		Hosts map[netip.Addr]*big.Int
		W     wrapped
		Any   any
	}{named{"ada"}, 1<<64 - 1, 0.1, []byte{0xff}, map[netip.Addr]*big.Int{netip.IPv6Loopback(): big.NewInt(7)}, wrapped{"w"}, nil})

	now := time.Now()
	assert.NoError(t, set(t, &struct {
		sync.Mutex
		cache  int    `json:"-"`
		Secret string `json:"-"`
		None   []int  `json:",omitempty"`
		At     time.Time
		Seen   map[time.Time]bool
		Raw    json.RawMessage
	}{cache: 1, Secret: "\xff", None: []int{}, At: now, Seen: map[time.Time]bool{now: true}, Raw: []byte(`{ "a": 1 }`)}))
	assert.NoError(t, set(t, stamped{Time: now}))
	cycle := new(linked)
	cycle.self = cycle
	assert.NoError(t, set(t, cycle))
}

// plain is encoding/json with no checks.
type plain[T any] struct{}

func (plain[T]) Encode(value T) (string, error) {
	data, err := json.Marshal(&value)
	return string(data), err
}

func (plain[T]) Decode(stored string) (value T, err error) {
	err = json.Unmarshal([]byte(stored), &value)
	return value, err
}

type ordinary struct {
	named
	At    time.Time
	Tags  map[string][]int
	Tree  *tree
	cache int `json:"-"`
}

func TestAnOrdinaryTypeIsNotTriedOut(t *testing.T) {
	value := ordinary{named{"ada"}, time.Now(), map[string][]int{"a": {1}}, &tree{}, 1}
	allocations := func(codec typed.Codec[ordinary]) float64 {
		keys := typed.NewKeys(open(t), codec)
		return testing.AllocsPerRun(200, func() { require.NoError(t, keys.Set(t.Context(), "k", value, inHour)) })
	}
	// The race detector empties pools at random. Trying the value out would add a dozen.
	assert.InDelta(t, allocations(plain[ordinary]{}), allocations(nil), 3)
}

func BenchmarkSet(b *testing.B) {
	type risky struct {
		ordinary
		Extra any
	}
	value := ordinary{named{"ada"}, time.Now(), map[string][]int{"a": {1}}, &tree{}, 1}
	b.Run("unchecked", func(b *testing.B) { benchmarkSet(b, plain[ordinary]{}, value) })
	b.Run("ordinary", func(b *testing.B) { benchmarkSet(b, nil, value) })
	b.Run("with an interface", func(b *testing.B) { benchmarkSet(b, nil, risky{value, "text"}) })
}

func benchmarkSet[T any](b *testing.B, codec typed.Codec[T], value T) {
	keys := typed.NewKeys(open(b), codec)
	b.ReportAllocs()
	for b.Loop() {
		if err := keys.Set(b.Context(), "k", value, inHour); err != nil {
			b.Fatal(err)
		}
	}
}
