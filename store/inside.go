package store

import (
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/inside"
	"github.com/wilt/wilt/store/internal/seal"
	"github.com/wilt/wilt/store/internal/shard"
)

// core implements inside.Core, whose methods ops must not have: Store and Tx would
// export them.
type core struct{ *ops }

func (o *ops) core() core { return core{o} }

func init() {
	inside.Of = func(c seal.Sealed) inside.Core {
		if embedded, ok := c.(interface{ core() core }); ok {
			return embedded.core()
		}
		return nil
	}
}

func (c core) Observe(causes change.Cause, observe change.Observer) (stop func()) {
	return c.store.env.Feed.Observe(causes, observe)
}

func (c core) SetLog(log change.Log) { c.store.env.SetLog(log) }

func (c core) Log() change.Log { return c.store.env.Log }

func (c core) Label(origin *change.Origin) {
	if c.tx != nil && c.usable(false) == nil {
		c.tx.journal.Label(origin)
	}
}

func (c core) Expiring() (keys int64) {
	for sh := range c.store.env.Each(shard.All) {
		keys += sh.Totals.Expiring.Load()
	}
	return keys
}
