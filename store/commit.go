package store

import (
	"context"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

// chores is what a write or a transaction has to see to once it holds no lock.
type chores struct {
	receipt shard.Receipt
	size    payload // about how much it wrote
	debt    int64   // to the cap
	entered bool    // it was not refused at the door
}

// commit ends a call that may have written. Unlocking commits its records; the
// error of the log, if there is one, replaces the call's.
func (o *ops) commit(c *call, err *error) {
	s := o.store
	switch {
	case o.tx != nil: // the transaction commits
	case c.lock == shard.Exclusive && c.Shard().HasStored() && s.cap.Exceeded(c.Shard().Bit()):
		now, spared := c.Now(), c.Shard().Spared()
		c.unlock()
		s.evictAndFinish(&c.chores, now, spared, err)
	default:
		c.unlock()
		s.finish(&c.chores, err)
	}
}

func (s *Store) evictAndFinish(d *chores, now deadline.Time, spared shard.Spared, err *error) {
	d.receipt.Add(s.cap.Evict(now, spared))
	s.finish(d, err)
}

// finish does the waiting that a write may not do under a lock.
func (s *Store) finish(d *chores, err *error) {
	if d.debt != 0 {
		s.cap.Settle(d.debt)
	}
	if log := s.env.Log; log != nil && d.entered {
		if lost := log.Await(context.Background(), d.receipt.Position); lost != nil {
			*err = lost
		}
	}
	s.hub.AfterWrite(d.receipt.Causes, int64(d.size))
}

// logRefusal says why the log can take no write now, or is nil.
func (s *Store) logRefusal() error {
	if s.env.Log == nil {
		return nil
	}
	return s.env.Log.Refusal(false)
}
