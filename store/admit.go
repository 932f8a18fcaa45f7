package store

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// payload is about how many bytes a write adds.
type payload int64

const (
	tooLarge      payload = -1
	entryOverhead payload = 16
)

var errTooLarge = fmt.Errorf("%w: a key, field or value is over %d bytes", ErrTooLarge, MaxStringBytes)

func sizeOf(key, field, value string) payload {
	if max(len(key), len(field), len(value)) > MaxStringBytes {
		return tooLarge
	}
	return payload(len(key)) + payload(len(field)) + payload(len(value)) + entryOverhead
}

func sizeOfPairs(key string, pairs []Pair) payload {
	var total payload
	for _, pair := range pairs {
		size := sizeOf(key, pair.Name, pair.Value)
		if size == tooLarge {
			return tooLarge
		}
		total, key = total+size, ""
	}
	return total
}

// admit decides whether a capped store takes a write, by the protocol of package
// evict. If it can neither admit nor refuse it yet, it unlocks the call and does
// what stands in the way. Reclaimed says that no more expired data is to be had.
func (s *Store) admit(c *call, size payload, reclaimed *bool) (admitted bool, err error) {
	bytes := int64(size)
	if !*reclaimed && s.cap.NeedsExpired(bytes) {
		if _, due := s.env.Earliest(shard.All); c.Passed(due) {
			c.unlock()
			c.receipt.Add(s.cap.Reclaim(bytes, c.Now(), 0))
			*reclaimed = !s.cap.Fits(bytes)
			return false, nil
		}
	}
	if !s.cap.Admits(bytes, bytes, 0) {
		return false, ErrFull
	}
	if c.debt, admitted = s.cap.Borrow(bytes); admitted {
		return true, nil
	}
	c.unlock()
	return false, s.awaitRoom(size)
}

func (s *Store) awaitRoom(size payload) error {
	if s.env.InTransaction() { // a debtor may be waiting for its shards
		return errReentered
	}
	s.cap.Await(int64(size))
	return nil
}

// prepare refuses a transaction's write before it has changed anything.
func (tx *Tx) prepare(c *call, want Type, when expiry.When, size payload) error {
	if err := c.check(want, when, size); err != nil {
		return err
	}
	if limit, bytes := tx.store.cap, int64(size); limit != nil && size > 0 {
		tx.store.publishBytes(tx.held)
		if limit.NeedsExpired(bytes) {
			limit.Reclaim(bytes, tx.now, tx.held)
		}
		if !limit.Admits(bytes, int64(tx.size+size), tx.held) {
			return ErrFull
		}
	}
	tx.size += size
	return nil
}

// prepareAll is prepare for a write to several keys. It returns a call that holds
// the deadline.
func (tx *Tx) prepareAll(when expiry.When, size payload) (c call, err error) {
	c.Join(nil, true, tx.now)
	err = tx.prepare(&c, TypeNone, when, size)
	return c, err
}

func (s *Store) publishBytes(held shard.Set) {
	for sh := range s.env.Each(held) {
		sh.PublishBytes()
	}
}

// overCap reports whether the store is over its cap, with what has been written to
// the shards that the caller holds.
func (s *Store) overCap(held shard.Set) bool {
	s.publishBytes(held)
	return !s.cap.Fits(0)
}
