package goroutine

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHintsSpreadOverGoroutines(t *testing.T) {
	const bits = 6
	hints := make([]int, 1000)
	var asked sync.WaitGroup
	asked.Add(len(hints))
	for i := range hints {
		go func() {
			hints[i] = Hint(bits)
			asked.Done()
			asked.Wait() // so that no other is given this stack
		}()
	}
	asked.Wait()
	var counts [1 << bits]int
	for _, hint := range hints {
		counts[hint]++
	}
	for hint, count := range counts {
		assert.Less(t, count, len(hints)/10, "hint %d", hint)
	}
}
