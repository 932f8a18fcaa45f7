// Package events carries changes from the shards, where they happen under a
// lock, to the subscribers, who hear of them outside it.
package events

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
)

// Cause is why a value went, or a set of such reasons.
type Cause uint8

// The causes, as store.Cause describes them.
const (
	Expired Cause = 1 << iota
	Evicted
	Deleted
	Replaced
)

// Change is one value that left the store. Its strings point into the store's
// memory, which never changes under them.
type Change struct {
	Key, Field, Value string
	Deadline          deadline.Time
	Hash              *page.Object // if a whole hash went; nothing changes it any more
	Cause             Cause
	IsField, KeyGone  bool
}
