package queue

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
)

// walk returns the entries below n, and counts the nodes.
func walk(t *testing.T, tx *transaction, n node, nodes *int) (entries []string) {
	*nodes++
	require.LessOrEqual(t, len(n.items), nodeItems)
	if n.level == 0 {
		return n.items
	}
	for i := range n.items {
		entries = append(entries, walk(t, tx, tx.child(n, i), nodes)...)
	}
	return entries
}

func TestTheIndexIsASortedSet(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for name, due := range map[string]func(i int64) int64{
		"rising":  func(i int64) int64 { return i },
		"falling": func(i int64) int64 { return -i },
		"equal":   func(int64) int64 { return 7 },
		"random":  func(int64) int64 { return random.Int64N(1000) },
	} {
		s := memory(t, store.Options{})
		tx := &transaction{Queue: must(New(s, "q", Options{})), commands: s}
		var want []string
		check := func(levels int64) {
			root, nodes := tx.readNode(rootField, ""), 0
			require.Equal(t, want, walk(t, tx, root, &nodes), name)
			require.Equal(t, levels, root.level+1, name)
			require.Equal(t, must(s.HLen(tx.keys.index)), nodes, "no node is left behind")
			require.NoError(t, tx.err)
		}
		for i := range int64(6000) {
			job := record{id: decimal(i), due: due(i), serial: i}
			tx.put(job)
			at, _ := slices.BinarySearch(want, job.entry())
			want = slices.Insert(want, at, job.entry())
			if i%10 == 9 { // from the front, or from anywhere
				at = random.IntN(2) * random.IntN(len(want))
				tx.take(want[at][idOffset:])
				want = slices.Delete(want, at, at+1)
			}
		}
		check(3)
		tx.reindex()
		check(3)
		for len(want) > 0 {
			front := tx.front()
			require.Equal(t, want[:len(front)], front)
			tx.splice(front[0], len(front))
			want = want[len(front):]
		}
		require.Zero(t, must(s.Exists(tx.keys.index)))
	}
}
