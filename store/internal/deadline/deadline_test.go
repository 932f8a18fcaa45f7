package deadline_test

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/internal/deadline"
)

func TestTimesKeepTheirOrderAndValue(t *testing.T) {
	previous := deadline.Time(0)
	for _, milli := range []int64{1 - 1<<47, -1, 0, 1, 1<<46 - 1, math.MaxInt64} {
		instant := deadline.FromUnixMilli(milli)
		assert.Equal(t, milli, instant.UnixMilli())
		assert.Greater(t, instant, previous)
		previous = instant
	}
	assert.Equal(t, deadline.Earliest, deadline.FromUnixMilli(math.MinInt64))
	assert.Equal(t, deadline.MaxKey, deadline.FromUnixMilli(math.MaxInt64))
	assert.Equal(t, deadline.MaxField, deadline.FromUnixMilli(1<<46-1))
	assert.Less(t, deadline.MaxKey, deadline.Never)
	assert.Less(t, deadline.MaxField+1, deadline.Time(1<<48), "a record holds it, plus one, in six bytes")
}

// filing is an index with the map that it should agree with.
type filing struct {
	index deadline.Index
	dues  map[uint32]deadline.Time
}

func (f *filing) move(id uint32, to deadline.Time) {
	f.index.Move(id, cmp.Or(f.dues[id], deadline.Never), to)
	if f.dues[id] = to; to == deadline.Never {
		delete(f.dues, id)
	}
}

func (f *filing) check(t *testing.T) {
	want := slices.SortedFunc(maps.Keys(f.dues), func(a, b uint32) int {
		return cmp.Or(cmp.Compare(f.dues[a], f.dues[b]), cmp.Compare(a, b))
	})
	var got []uint32
	for id, due := range f.index.All() {
		require.Equal(t, f.dues[id], due)
		got = append(got, id)
	}
	require.Equal(t, want, got)
	require.Equal(t, len(want) > 1, f.index.Bytes() > 0, "one group needs no tree")
	if id, due := f.index.Earliest(); len(want) == 0 {
		require.Equal(t, deadline.Never, due)
	} else {
		require.Equal(t, want[0], id)
		require.Equal(t, f.dues[id], due)
	}
}

func TestAnIndexAndItsCloneEachAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, groups := range []uint32{1, 3, 200} {
		original := &filing{dues: map[uint32]deadline.Time{}}
		clone := original
		for step := range 1500 {
			if step%500 == 250 {
				clone = &filing{original.index.Clone(), maps.Clone(original.dues)}
			}
			to := deadline.Earliest + deadline.Time(random.IntN(50))
			if random.IntN(3) == 0 {
				to = deadline.Never
			}
			f := []*filing{original, clone}[random.IntN(2)]
			f.move(random.Uint32N(groups), to)
			f.check(t)
		}
		for id := range groups {
			original.move(id, deadline.Never)
		}
		original.check(t)
		clone.check(t)
	}
}
