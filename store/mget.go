package store

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// hashAll hashes names into room, if that is large enough.
func (s *Store) hashAll(names []string, room []page.Hash) []page.Hash {
	for _, name := range names {
		room = append(room, s.env.Hash(name))
	}
	return room
}

// MGet returns an item for each key, in order. A key that is missing or holds a
// hash gives one that is not found.
//
// Redis: MGET.
func (o *ops) MGet(keys ...string) (items []Item, err error) {
	s := o.store
	var room [128]page.Hash
	hashes := s.hashAll(keys, room[:0])
	items = make([]Item, len(keys))
	var c call
	var unsure []int
	if o.tx != nil || len(keys) == 0 {
		err = o.across(keys, false, func(tx *transaction) error {
			c.Join(nil, false, tx.now)
			unsure = s.glanceAtAll(&c, keys, hashes, items)
			return nil
		})
	} else {
		unsure, err = s.glanceSharing(&c, keys, hashes, items)
	}
	// Those are hashes, or have expired. What is reported gone must be removed first.
	for _, i := range unsure {
		if sh := s.env.ShardOf(hashes[i]); err == nil && c.HasInstant() {
			err = o.visit(sh, func() { sh.Expire(keys[i], c.Now()) })
		}
	}
	if err != nil {
		return nil, err
	}
	return items, nil
}

// glanceSharing is glanceAtAll with the locks of all the keys, taken as a read does.
func (s *Store) glanceSharing(c *call, keys []string, hashes []page.Hash, items []Item) (unsure []int, err error) {
	var held shard.Set
	for _, hash := range hashes {
		held |= s.env.ShardOf(hash).Bit()
	}
	mode := s.env.ReadMode()
	if !s.env.AcquireAll(held, mode) {
		return nil, errReentered
	}
	defer s.env.ReleaseAll(held, mode)
	if s.closed.Load() {
		return nil, ErrClosed
	}
	return s.glanceAtAll(c, keys, hashes, items), nil
}

// glanceAtAll fills in the items of live strings, and lists the keys that hold
// something else.
func (s *Store) glanceAtAll(c *call, keys []string, hashes []page.Hash, items []Item) (unsure []int) {
	c.GlanceAtStrings(&s.env, keys, hashes, func(i int, value string, until deadline.Time, sight shard.Sight) {
		switch sight {
		case shard.Alive:
			items[i] = Item{value, c.ttl(until)}
		case shard.Unsure:
			unsure = append(unsure, i)
		}
	})
	return unsure
}

// HMGet returns an item for each field, in order and in one step. A string gives
// [ErrWrongType].
//
// Redis: HMGET.
func (o *ops) HMGet(key string, fields ...string) ([]Item, error) {
	var c call
	defer c.unlock()
	if err := o.read(&c, key, TypeHash); err != nil {
		return nil, err
	}
	if c.Overdue() || c.Object() == nil || !c.Object().Large() {
		return c.fieldItems(fields), nil
	}
	var room [128]page.Hash
	items := make([]Item, len(fields))
	c.GlanceAtFields(fields, o.store.hashAll(fields, room[:0]), func(i int, value string, until deadline.Time, sight shard.Sight) {
		if sight == shard.Alive {
			items[i] = Item{value, c.ttl(until)}
		} else {
			items[i].TTL = expiry.TTLWithout(expiry.NoField)
		}
	})
	return items, nil
}
