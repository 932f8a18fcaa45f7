package engine

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/errs"
	"github.com/wilt/wilt/store/internal/flight"
	"github.com/wilt/wilt/store/internal/page"
	"github.com/wilt/wilt/store/internal/shard"
)

// Get reads a string or, given isField, a field.
func (c *Caller) Get(key, field string, isField bool) (string, error) {
	if c.tx == nil {
		if value, found, ok := c.Group.TryGet(key, field, isField); found {
			return value, nil
		} else if ok {
			return "", errs.ErrNotFound
		}
	}
	item, err := c.getItem(shard.Entry{Key: key, Field: field, IsField: isField})
	return item.Value, err
}

// getItem is the general way to read an entry.
func (c *Caller) getItem(entry shard.Entry) (item flight.Item, err error) {
	k, err := c.Read(entry.Key, TypeOf(entry))
	if err != nil {
		return item, err
	}
	defer k.Release()
	until := k.Deadline()
	if entry.IsField {
		f := k.Find(entry.Field)
		item.Value, err = k.GetField(&f)
		until = f.Deadline
	} else {
		item.Value, err = k.Get()
	}
	if err == nil {
		item.TTL = k.TTL(until)
	}
	return item, err
}

// Get returns the key's string, and counts the hit or the miss.
func (k *Key) Get() (string, error) {
	if !k.IsString() {
		k.CountRead(false)
		return "", errs.ErrNotFound
	}
	k.Hit(nil)
	return k.Value(), nil
}

// GetField is Get for a field.
func (k *Key) GetField(f *shard.Field) (string, error) {
	if !f.Found() {
		k.CountRead(false)
		return "", errs.ErrNotFound
	}
	k.Hit(f)
	return k.ValueOf(f), nil
}

// GetStrings tells found of each of the keys that holds a string, at one instant. Outside a
// transaction it holds their shards shared.
func (c *Caller) GetStrings(keys []string, found func(i int, value string, ttl expiry.TTL)) error {
	g := &c.Group
	var room [128]page.Hash
	hashes := g.HashAll(room[:0], keys)
	var now deadline.Time
	var expired []int
	read := func(at deadline.Time) {
		now = at
		expired = g.GetStrings(keys, hashes, now, func(i int, value string, until deadline.Time) { found(i, value, ttlAt(until, now)) })
	}
	var err error
	if c.tx != nil {
		err = c.Atomically(Scope{Keys: keys, ReadOnly: true}, func(tx *Transaction) error { read(tx.Now); return nil })
	} else {
		err = c.sharing(hashes, read)
	}
	// What is reported gone must be removed first.
	for i := 0; i < len(expired) && err == nil; i++ {
		err = c.visit(g.ShardOf(hashes[expired[i]]), func() { g.Open(keys[expired[i]], now) })
	}
	return err
}

func (c *Caller) sharing(hashes []page.Hash, read func(now deadline.Time)) error {
	var held shard.Set
	for _, hash := range hashes {
		held |= c.Group.ShardOf(hash).Bit()
	}
	if err := c.Group.LockAll(c.ctx, held, shard.Shared); err != nil {
		return err
	}
	defer c.Group.UnlockAll(held, shard.Shared)
	read(c.Group.Clock())
	return nil
}

// visit calls fn with one shard held exclusively, as it is already in a transaction.
func (c *Caller) visit(s *shard.Shard, fn func()) error {
	if c.tx == nil {
		if err := s.Lock(c.ctx, shard.Exclusive); err != nil {
			return err
		}
		defer s.Unlock(nil)
	}
	fn()
	return nil
}

// Scan lists about count live keys from a cursor on, holding one shard at a time. A cursor is a
// shard's index above a position in its table, and is zero at either end.
func (c *Caller) Scan(cursor uint64, count int) (keys []shard.Listed, next uint64, err error) {
	var now deadline.Time
	err = c.Atomically(Scope{AllKeys: c.tx != nil, ReadOnly: true}, func(tx *Transaction) error { now = tx.Now; return nil })
	end := uint64(len(c.Group.Shards)) * page.End
	for next = min(cursor, end); err == nil && next < end && len(keys) < count; {
		s := &c.Group.Shards[next/page.End]
		err = c.visit(s, func() {
			var position uint64
			keys, position = s.Scan(keys, uint32(next), count-len(keys), now)
			next += position - next%page.End
		})
	}
	return keys, next % end, err
}

// Unwatch gives up the watches. Inside one of the store's transactions, it does so later.
func (db *DB) Unwatch(watches []*shard.Watch) {
	for i, w := range watches {
		s := db.Group.ShardOf(db.Group.Hash(w.Key))
		if err := db.root.visit(s, func() { s.Unwatch(w) }); err != nil {
			if !db.Closed() {
				go db.Unwatch(watches[i:])
			}
			return
		}
	}
}
