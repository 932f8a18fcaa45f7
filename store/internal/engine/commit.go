package engine

import (
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

// afterUnlock is what a write or a transaction has to see to once it holds no lock.
type afterUnlock struct {
	shard.Pending
	reserved int64 // under the cap
	admitted bool  // the log or the cap has let it in, so it may have to wait for them
}

// Commit ends a Write: it hands on the change records, unlocks, evicts and waits. The error of
// the log, if there is one, replaces the operation's. In a transaction it does nothing.
func (k *Key) Commit(err *error) {
	switch c := k.caller; {
	case c == nil:
	case k.after.admitted && k.Shard().HasStored() && c.cap.Exceeded(k.Shard().Bit()):
		now, spared := k.Now(), k.Shard().Spared()
		k.Unlock(&k.after.Pending)
		c.evictAndFinish(&k.after, now, spared, err)
	default:
		if k.Unlock(&k.after.Pending); k.after.admitted || k.after.Delays != nil {
			c.finish(&k.after, err)
		}
	}
}

func (c *Caller) evictAndFinish(after *afterUnlock, now deadline.Time, spared shard.Spared, err *error) {
	after.Pending = c.cap.Evict(c.ctx, now, spared, after.Pending)
	c.finish(after, err)
}

// finish does the waiting that a write may not do under a lock.
func (c *Caller) finish(after *afterUnlock, err *error) {
	if after.reserved != 0 {
		c.cap.Release(after.reserved)
	}
	if log := c.Group.Log; log != nil && after.admitted {
		if lost := log.Await(c.ctx, after.Position); lost != nil {
			*err = lost
		}
	}
	after.Delays.Wait(c.ctx)
}
