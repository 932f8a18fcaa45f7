package goroutine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMarkIsSeenUnderItsOwnRunAlone(t *testing.T) {
	for running := Mark(1); running < 40; running++ {
		running.Run(func() {
			for asked := Mark(1); asked < 80; asked++ {
				assert.Equal(t, asked == running, asked.Inside(), "%b under %b", asked, running)
			}
		})
		assert.False(t, running.Inside())
	}
}

func TestMarksNestAtAnyDepth(t *testing.T) {
	outer, inner, other := NewMark(), NewMark(), NewMark()
	var descend func(depth int)
	descend = func(depth int) {
		if depth > 0 {
			descend(depth - 1)
			return
		}
		assert.Equal(t, []bool{true, true, false}, []bool{outer.Inside(), inner.Inside(), other.Inside()})
		elsewhere := make(chan bool)
		go func() { elsewhere <- inner.Inside() }()
		assert.False(t, <-elsewhere)
	}
	for _, depth := range []int{0, 55, 60, 64, 5000} {
		outer.Run(func() { inner.Run(func() { descend(depth) }) })
	}
}

func TestAGroupKnowsItsOwn(t *testing.T) {
	var group, other Group
	var seen []bool
	group.Go(func() { seen = []bool{group.Inside(), other.Inside(), InAnyGroup()} })
	group.Wait()
	assert.Equal(t, []bool{true, false, true}, seen)
	assert.False(t, group.Inside() || InAnyGroup())
}
