package store

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/glob"
	"github.com/wilt/wilt/store/internal/shard"
)

// scanBatch is how many keys or fields an iterator takes at a time.
const scanBatch = 256

var readAll = engine.Scope{AllKeys: true, ReadOnly: true}

// Keys returns the keys that match a glob pattern, in no order. The pattern has
// *, ?, [a-z], [^a] and \ to escape; "*" matches all, and "" only the key "".
// Keys stops the whole store while it collects them all; Scan holds a 64th of it
// at a time, for a few hundred keys.
//
// Redis: KEYS.
func (o *ops) Keys(pattern string) (keys []string, err error) {
	err = o.caller.Atomically(readAll, func(tx *engine.Transaction) error {
		for s := range o.caller.Group.Each(shard.All) {
			listed, _ := s.Scan(nil, 0, math.MaxInt, tx.Now)
			for _, key := range listed {
				keys = append(keys, key.Key)
			}
		}
		return nil
	})
	// Matching can be slow, so it waits until the store goes on.
	if keys = slices.DeleteFunc(keys, func(key string) bool { return !glob.Match(pattern, key) }); len(keys) == 0 {
		return nil, err
	}
	return keys, err
}

// Scan iterates over the keys that match a pattern, as in Keys. It yields each
// key that exists throughout, and may or may not yield one that comes or goes
// meanwhile. The loop's body may call the Store or Tx that it iterates. An
// error is yielded last.
//
// Redis: SCAN.
func (o *ops) Scan(pattern string) iter.Seq2[string, error] {
	return paginate(func(cursor uint64) ([]string, uint64, error) {
		return o.ScanPage(cursor, pattern, scanBatch, TypeNone)
	})
}

func paginate[E string | Pair](fetch func(cursor uint64) ([]E, uint64, error)) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		for cursor := uint64(0); ; {
			batch, next, err := fetch(cursor)
			if err != nil {
				var none E
				yield(none, err)
				return
			}
			for _, element := range batch {
				if !yield(element, nil) {
					return
				}
			}
			if cursor = next; cursor == 0 {
				return
			}
		}
	}
}

// ScanPage is one step of Scan, for callers that keep the cursor themselves.
// Begin with 0, and go on with next until that is 0 again. A step looks at about
// count live keys, so it may match none before the end. Unless only is
// [TypeNone], it returns keys of that type alone; a Type that is none of the three
// gives [ErrInvalidArgument]. Outside a transaction, others can write during a step.
//
// Redis: SCAN.
func (o *ops) ScanPage(cursor uint64, pattern string, count int, only Type) (keys []string, next uint64, err error) {
	if only > TypeHash {
		return nil, 0, fmt.Errorf("%w: Type(%d) is not a type", ErrInvalidArgument, only)
	}
	listed, next, err := o.caller.Scan(cursor, max(count, 1))
	if err != nil {
		return nil, 0, err
	}
	for _, key := range listed {
		if (only == TypeNone || key.IsHash == (only == TypeHash)) && glob.Match(pattern, key.Key) {
			keys = append(keys, key.Key)
		}
	}
	return keys, next, nil
}

// DBSize counts the keys. To be exact it first removes whatever is due;
// [Store.Stats] is cheaper.
//
// Redis: DBSIZE.
func (o *ops) DBSize() (count int, err error) {
	err = o.caller.Atomically(readAll, func(tx *engine.Transaction) error {
		count = o.countKeys(tx)
		return nil
	})
	return count, err
}

func (o *ops) countKeys(tx *engine.Transaction) (count int) {
	for sh := range o.caller.Group.Each(shard.All) {
		sh.Purge(tx.Now)
		count += sh.Table().Len()
	}
	return count
}

// RandomKey returns a key, each as likely as any other. An empty store gives
// [ErrNotFound].
//
// Redis: RANDOMKEY.
func (o *ops) RandomKey() (key string, err error) {
	err = o.caller.Atomically(readAll, func(tx *engine.Transaction) error {
		rank := rand.IntN(max(o.countKeys(tx), 1))
		for sh := range o.caller.Group.Each(shard.All) {
			if rank -= sh.Table().Len(); rank < 0 {
				key = sh.Table().Random().Name()
				return nil
			}
		}
		return ErrNotFound
	})
	return key, err
}

// FlushAll deletes every key.
//
// Redis: FLUSHALL, FLUSHDB.
func (o *ops) FlushAll() error {
	return o.caller.Atomically(engine.Scope{AllKeys: true}, func(tx *engine.Transaction) error {
		o.caller.Group.Clear(tx.Now)
		return nil
	})
}
