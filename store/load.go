package store

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store/internal/shard"
)

// Loader fetches a missing value, and says how long the store may keep it. It
// runs on its own goroutine, outside all locks. Its context has the values of
// the first caller's, and ends when no caller waits any more or at Close.
type Loader func(ctx context.Context) (value string, when expiry.When, err error)

// GetOrLoad is Get, but on a miss it stores and returns what load fetches.
//
// Callers that miss at the same time share one load. A caller whose ctx ends
// gets its error, and the others wait on. An error from load goes to them all
// and is not kept; a panic becomes [ErrLoadPanicked].
//
// A write or a deletion during the load wins, and the loaded value is not
// stored. The callers then get what was written or, after a deletion, what was
// loaded. So they do if the store is too full to keep it.
func (s *Store) GetOrLoad(ctx context.Context, key string, load Loader) (string, error) {
	value, err := s.Get(key)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	return s.await(ctx, shard.Entry{Key: key}, load)
}

// HGetOrLoad is [Store.GetOrLoad] for a field.
func (s *Store) HGetOrLoad(ctx context.Context, key, field string, load Loader) (string, error) {
	value, err := s.HGet(key, field)
	if !errors.Is(err, ErrNotFound) {
		return value, err
	}
	return s.await(ctx, shard.Entry{Key: key, Field: field, IsField: true}, load)
}

// flight is one load and those who wait for it.
type flight struct {
	claim   *shard.Claim
	waiters int // guarded, like claim, by the shard's lock
	cancel  context.CancelFunc
	done    chan struct{} // closed once value and err are set
	value   string
	err     error
}

// Joinable implements shard.Load. A load that all have left is being cancelled.
func (f *flight) Joinable() bool { return f.waiters > 0 }

func (s *Store) await(ctx context.Context, target shard.Entry, load Loader) (string, error) {
	if ctx == nil || load == nil {
		return "", fmt.Errorf("%w: nil context or loader", ErrInvalidArgument)
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	if s.env.InTransaction() { // the load would wait for its shards
		return "", errReentered
	}
	f, value, err := s.join(ctx, target, load)
	if f == nil {
		return value, err
	}
	select {
	case <-f.done:
		s.hub.AwaitRoom(ctx) // in place of the load, which may not wait
		return f.value, f.err
	case <-ctx.Done():
		sh := s.shardOf(target.Key)
		sh.Lock()
		defer sh.Unlock()
		if f.waiters--; f.waiters == 0 {
			f.cancel()
		}
		return "", ctx.Err()
	}
}

// peek returns what the target of a load holds now.
func (c *call) peek(target shard.Entry, f *shard.Field) (value string, found bool) {
	switch {
	case target.IsField:
		c.Find(f, target.Field)
		return f.Value, f.Found()
	case c.IsString():
		return c.Value(), true
	default:
		return "", false
	}
}

func typeOf(target shard.Entry) Type {
	if target.IsField {
		return TypeHash
	}
	return TypeString
}

// join returns the flight to wait for, or the value if one has just landed.
func (s *Store) join(ctx context.Context, target shard.Entry, load Loader) (*flight, string, error) {
	var c call
	defer c.unlock() // it adds nothing, so like a read it waits for no handler
	if err := s.readExclusively(&c, target.Key, typeOf(target)); err != nil {
		return nil, "", err
	}
	if value, found := c.peek(target, new(shard.Field)); found {
		return nil, value, nil
	}
	var f *flight
	if claim := c.Shard().ClaimOn(target); claim != nil && claim.Load.Joinable() {
		f = claim.Load.(*flight)
	} else {
		f = &flight{done: make(chan struct{})}
		f.claim = c.Shard().Claim(target, f)
		ctx, f.cancel = context.WithCancel(context.WithoutCancel(ctx))
		s.callbacks.Go(func() { s.fly(ctx, f, load) })
	}
	f.waiters++
	return f, "", nil
}

func (s *Store) fly(ctx context.Context, f *flight, load Loader) {
	returned := false
	defer func() {
		if !returned {
			f.err = fmt.Errorf("%w: %v\n%s", ErrLoadPanicked, recover(), debug.Stack())
		} else if f.err != nil && s.closed.Load() {
			f.err = ErrClosed
		}
		sh := s.shardOf(f.claim.Key)
		sh.Lock()
		sh.Unclaim(f.claim)
		sh.Unlock()
		f.cancel()
		close(f.done)
	}()
	defer context.AfterFunc(s.lifetime, f.cancel)()
	value, when, err := load(ctx)
	if f.err = err; err == nil {
		f.value, f.err = s.land(f.claim, value, when)
	}
	returned = true
}

// land stores a loaded value unless it has lost, and returns the callers' answer.
func (s *Store) land(target *shard.Claim, loaded string, when expiry.When) (_ string, err error) {
	var c call
	defer s.commit(&c, &err)
	err = s.write(&c, target.Key, typeOf(target.Entry), when, sizeOf(target.Key, target.Field, loaded))
	if errors.Is(err, ErrFull) {
		return loaded, nil
	} else if err != nil {
		return "", err
	}
	var f shard.Field
	switch written, found := c.peek(target.Entry, &f); {
	case found:
		return written, nil
	case target.Lost:
	case target.IsField:
		c.putField(&f, loaded)
	default:
		c.put(loaded)
	}
	return loaded, nil
}
