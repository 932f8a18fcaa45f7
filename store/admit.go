package store

import (
	"fmt"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/evict"
	"github.com/wilt/wilt/store/internal/shard"
)

// payload is about how many bytes a write adds.
type payload int64

const (
	tooLarge      payload = -1
	entryOverhead payload = 16
	// keyOverhead is what a key takes more than a field. It matters only by the thousand.
	keyOverhead payload = 32
)

var errTooLarge = fmt.Errorf("%w: a key, field or value is over %d bytes", ErrTooLarge, MaxStringBytes)

func sizeOf(key, field, value string) payload {
	if max(len(key), len(field), len(value)) > MaxStringBytes {
		return tooLarge
	}
	return payload(len(key)) + payload(len(field)) + payload(len(value)) + entryOverhead
}

// sizeOfPairs is sizeOf for the fields of a hash, or for strings with their overhead.
func sizeOfPairs(key string, pairs []Pair, overhead payload) payload {
	var total payload
	for _, pair := range pairs {
		size := sizeOf(key, pair.Name, pair.Value)
		if size == tooLarge {
			return tooLarge
		}
		total, key = total+size+overhead, ""
	}
	return total
}

// admission is a capped store's answer to a write, by the protocol of package evict.
type admission uint8

const (
	admitted admission = iota
	refused
	// The other two are to be asked for again, after doing this without the lock.
	afterReclaiming
	afterWaiting
)

// admit has an admitted call take on its debt. Reclaimed says that no more expired
// data is to be had.
func (s *Store) admit(c *call, key string, size payload, reclaimed bool) admission {
	w := evict.Write{Key: key, Size: int64(size), Held: c.Shard().Bit()}
	if !reclaimed && s.cap.NeedsExpired(w) {
		if _, due := s.env.Earliest(shard.All); c.Passed(due) {
			return afterReclaiming
		}
	}
	if !s.cap.Admits(w) {
		return refused
	}
	var borrowed bool
	if c.debt, borrowed = s.cap.Borrow(w.Size); !borrowed {
		return afterWaiting
	}
	return admitted
}

func (s *Store) awaitRoom(size payload) error {
	if s.env.InTransaction() { // a debtor may be waiting for its shards
		return errReentered
	}
	s.cap.Await(int64(size))
	return nil
}

// prepare refuses a transaction's write before it has changed anything. Its search for
// room ends every handle, and outdates the objects that they gave.
func (tx *transaction) prepare(c *call, key string, want Type, when expiry.When, size payload) error {
	if err := c.check(want, when, size); err != nil {
		return err
	}
	if limit := tx.store.cap; limit != nil && size > 0 {
		w := evict.Write{Key: key, Size: int64(size), Earlier: int64(tx.size), Held: tx.held}
		if limit.NeedsExpired(w) {
			limit.Reclaim(w.Size, tx.now, tx.held)
		}
		if !limit.Admits(w) {
			return ErrFull
		}
	}
	tx.size += size
	return nil
}

// prepareAll is prepare for a write to several keys. It returns a call that holds
// the deadline.
func (tx *transaction) prepareAll(when expiry.When, size payload) (c call, err error) {
	c.Join(nil, true, tx.now)
	err = tx.prepare(&c, "", TypeNone, when, size)
	return c, err
}
