package events

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/wilt/wilt/store/internal/change"
)

func TestWhoGoesOnIfASubscriberIsBehindAgainWhenTheyWake(t *testing.T) {
	for name, c := range map[string]struct {
		wait    func(*Hub)
		excused int64 // over 1, step 3 applies
		other   int64 // the backlog of a second subscriber, which stays
		goesOn  bool
	}{
		"a write that is done":          {func(h *Hub) { h.AfterWrite(change.Written, 1<<20) }, 1, 2, true},
		"one that feeds another too":    {func(h *Hub) { h.AfterWrite(change.Written|change.Deleted, 1) }, 1, 2, false},
		"one that waits for everyone":   {func(h *Hub) { h.AfterWrite(change.Written, 1) }, 2, 2, false},
		"one that adds no data":         {func(h *Hub) { h.AfterWrite(change.Written, 0) }, 2, 2, true},
		"a small write, as a whole":     {func(h *Hub) { h.BeforeWrite(511); h.AfterWrite(change.Written, 511) }, 2, 0, true},
		"a load":                        {func(h *Hub) { h.AfterLoad(context.Background()) }, 2, 0, true},
		"a large write that is to come": {func(h *Hub) { h.BeforeWrite(512) }, 2, 0, false},
		"one of unknown size":           {func(h *Hub) { h.BeforeWrite(UnknownSize) }, 2, 0, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			h := NewHub(nil, 1, false, nil)
			writes, deletions := &subscriber{hub: h, causes: change.Written}, &subscriber{hub: h, causes: change.Deleted}
			h.subscribers = []*subscriber{writes, deletions}
			setBacklog := func(s *subscriber, backlogs ...int64) {
				h.mu.Lock()
				defer h.mu.Unlock()
				for _, s.queued = range backlogs {
					h.review()
				}
			}
			setBacklog(writes, 2)
			setBacklog(deletions, c.other)
			h.excused.Store(c.excused)

			var returned atomic.Bool
			go func() { c.wait(h); returned.Store(true) }()
			if synctest.Wait(); returned.Load() {
				t.Errorf("%s did not wait", name)
			}
			setBacklog(writes, 0, 2)
			if synctest.Wait(); returned.Load() != c.goesOn {
				t.Errorf("%s went on: %v", name, !c.goesOn)
			}
			setBacklog(writes, 0)
			setBacklog(deletions, 0)
		})
	}
}
