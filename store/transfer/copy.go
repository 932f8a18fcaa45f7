package transfer

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/batch"
)

// keysPerRead is how many keys are asked of the source at once.
const keysPerRead = 256

// Copy copies the keys of src to dst, and returns what it did, also on an
// error. It stops between batches once ctx is done; to cut short a call on a
// remote store, bind ctx to that store too.
//
// It is no snapshot: what is written to src meanwhile may or may not arrive.
// Every other key arrives, or there is an error, even if src is a cluster whose
// slots move.
// A key of src that is neither a string nor a hash stops it with
// [store.ErrWrongType]; leave such keys out with [Options.Pattern].
//
// A remote store is read and written hundreds of keys to a round trip. A type
// that wraps one is served through its methods, a few calls for each key and
// for each deadline.
func Copy(ctx context.Context, dst, src store.Commands, opts Options) (Totals, error) {
	c := copier{ctx: ctx, dst: dst, src: src}
	c.out = outbox{write: c.write, progress: opts.Progress}
	err := c.copyAll(opts.pattern())
	return c.out.totals, err
}

type copier struct {
	ctx      context.Context
	dst, src store.Commands
	out      outbox
}

func (c *copier) copyAll(pattern string) error {
	var keys []string
	for key, err := range c.src.Scan(pattern) {
		if err != nil {
			return fmt.Errorf("list keys: %w", err)
		}
		if keys = append(keys, key); len(keys) == keysPerRead {
			if err := c.copyKeys(keys); err != nil {
				return err
			}
			keys = keys[:0]
		}
	}
	if err := c.copyKeys(keys); err != nil {
		return err
	}
	return c.out.flush()
}

func (c *copier) copyKeys(keys []string) error {
	if err := c.ctx.Err(); err != nil {
		return err
	}
	if peer, ok := batch.PeerOf(c.src); ok {
		chunks, rest, err := peer.Read(keys)
		if err != nil {
			return fmt.Errorf("read keys: %w", err)
		}
		for _, chunk := range chunks {
			if err := c.out.add(chunk, true); err != nil {
				return err
			}
		}
		keys = rest
	}
	for _, key := range keys {
		if err := c.copyKey(key); err != nil {
			return err
		}
	}
	return nil
}

func (c *copier) copyKey(key string) error {
	kind, err := c.src.Type(key)
	if err != nil {
		return keyError("read", key, err)
	}
	if kind == store.TypeHash {
		return c.copyHash(key)
	}
	value, ttl, err := c.src.GetWithTTL(key)
	if errors.Is(err, store.ErrNotFound) {
		c.out.totals.Dropped++
		return nil
	}
	if err != nil {
		return keyError("read", key, err)
	}
	return c.out.add(batch.Chunk{Key: key, When: ttl.When(), Value: value}, true)
}

// copyHash sends a small hash whole. A large one is laid over what dst has,
// never deleted first, so that dst and src may be the same server.
func (c *copier) copyHash(key string) error {
	first, dropped := true, 0
	for group, err := range fieldGroups(c.src, key) {
		if err != nil {
			return keyError("read", key, err)
		}
		chunk, err := c.readChunk(key, group.names)
		if err != nil {
			return keyError("read", key, err)
		}
		dropped += len(group.names) - len(chunk.Fields)
		if len(chunk.Fields) == 0 {
			continue
		}
		chunk.Partial = !first || group.more
		if first && chunk.Partial {
			if err := c.prune(key); err != nil {
				return keyError("replace", key, err)
			}
		}
		if err := c.out.add(chunk, first); err != nil {
			return err
		}
		first = false
	}
	if first {
		dropped = max(dropped, 1) // the key went before its fields were listed
	}
	c.out.totals.Dropped += int64(dropped)
	return nil
}

// readChunk reads each value together with its deadline, and the key's
// deadline last: a hash that expires in between then reads as gone.
func (c *copier) readChunk(key string, names []string) (batch.Chunk, error) {
	items, err := c.src.HMGet(key, names...)
	if err != nil {
		return batch.Chunk{}, err
	}
	ttl, err := c.src.TTL(key)
	if err != nil || !ttl.Exists() {
		return batch.Chunk{}, err
	}
	chunk := batch.Chunk{Key: key, When: ttl.When(), Fields: make([]batch.Field, 0, len(items))}
	for i, item := range items {
		if item.Found() {
			chunk.Fields = append(chunk.Fields, batch.Field{Name: names[i], Value: item.Value, When: item.TTL.When()})
		}
	}
	return chunk, nil
}

// prune leaves at key in dst at most a hash of fields that src has too.
func (c *copier) prune(key string) error {
	for group, err := range fieldGroups(c.dst, key) {
		if errors.Is(err, store.ErrWrongType) {
			_, err = c.dst.Del(key)
			return err
		}
		if err = errors.Join(err, c.ctx.Err()); err != nil {
			return err
		}
		ttls, err := c.src.HMTTL(key, group.names...)
		if err != nil {
			return err
		}
		var stale []string
		for i, ttl := range ttls {
			if !ttl.Exists() {
				stale = append(stale, group.names[i])
			}
		}
		if _, err := c.dst.HDel(key, stale...); err != nil {
			return err
		}
	}
	return nil
}

// fieldGroup is the names of one chunk's fields, and whether others follow.
type fieldGroup struct {
	names []string
	more  bool
}

func fieldGroups(s store.Commands, key string) iter.Seq2[fieldGroup, error] {
	return func(yield func(fieldGroup, error) bool) {
		var names []string
		bytes := 0
		for pair, err := range s.HScan(key, "*") {
			if err != nil {
				yield(fieldGroup{}, err)
				return
			}
			if chunkIsFull(len(names), bytes) {
				if !yield(fieldGroup{names, true}, nil) {
					return
				}
				names, bytes = nil, 0
			}
			names = append(names, pair.Name)
			bytes += len(pair.Name) + len(pair.Value)
		}
		if len(names) > 0 {
			yield(fieldGroup{names, false}, nil)
		}
	}
}

func keyError(verb, key string, err error) error {
	return fmt.Errorf("%s key %.100q: %w", verb, key, err)
}
