package shard

import (
	"context"
	"runtime"
	"testing"

	"github.com/wilt/wilt/store/internal/errs"
)

// alwaysDetectReentry has a call from inside a transaction refused even if its lock is free,
// so that users' tests find that mistake with any key. Asking is too slow for production.
var alwaysDetectReentry = testing.Testing()

// Transact runs a user's function, which holds shards of g, so that
// [Group.InTransaction] can tell.
func (g *Group) Transact(fn func()) {
	if !g.hasTransacted.Load() {
		g.hasTransacted.Store(true)
	}
	if alwaysDetectReentry {
		g.checks.Add(1)
		defer g.checks.Add(-1)
	}
	g.transactions.Run(fn)
}

// InTransaction reports whether the caller is inside [Group.Transact], and so might
// wait for itself. It is slow: ask only before waiting.
func (g *Group) InTransaction() bool { return g.hasTransacted.Load() && g.transactions.Inside() }

// Lock takes the shard for a user's call. It fails if the store is closed, or if the call has
// to wait and either comes from inside a transaction or has its context end.
func (s *Shard) Lock(ctx context.Context, mode Mode) error {
	// Callers who keep trying a closed store must not take its locks, which Close needs.
	if s.group.checks.Load() == 0 && s.mu.takeAtOnce(mode) {
		if !s.group.Closed() { // since the first look, and so the keys may be gone
			return nil
		}
		s.mu.unlock(mode)
	}
	return s.lockSlowly(ctx, mode)
}

func (s *Shard) lockSlowly(ctx context.Context, mode Mode) error {
	switch g := s.group; {
	case g.Closed():
		runtime.Gosched() // Close is waiting for the handlers, whom callers that keep trying would crowd out.
		return errs.ErrClosed
	case g.checks.Load() != 0 && g.InTransaction():
		return errs.ErrReentered
	case s.mu.try(mode):
	case g.InTransaction():
		return errs.ErrReentered
	case ctx.Err() != nil && s.mu.awaitUnlessSlow(mode): // a context that has ended does not stop a call that only meets another
	case !s.mu.await(mode, ctx.Done()):
		return ctx.Err()
	}
	if s.group.Closed() {
		s.mu.unlock(mode)
		return errs.ErrClosed
	}
	return nil
}

// LockAlways takes the shard exclusively, for a caller who cannot be in a transaction.
func (s *Shard) LockAlways() {
	if !s.mu.try(Exclusive) {
		s.mu.await(Exclusive, nil)
	}
}

// TryLock is LockAlways if that needs no more than a moment's spin.
func (s *Shard) TryLock() bool { return s.mu.try(Exclusive) }

// LockUnlessSlow is LockAlways, but gives up on a holder who takes milliseconds.
func (s *Shard) LockUnlessSlow() bool { return s.mu.lockUnlessSlow(Exclusive) }

// retreats is how often LockAll lets go for a slow holder's sake. After that it
// keeps what it has, or a run of slow holders could keep it out for ever.
const retreats = 8

// LockAll is [Shard.Lock] for the shards of a set. While it waits for a slow holder it holds
// no other, so that those who need only its other shards go on.
func (g *Group) LockAll(ctx context.Context, set Set, mode Mode) error {
	if g.Closed() {
		return errs.ErrClosed
	}
	for held, tries := Set(0), 0; ; {
		switch next := g.First(set &^ held); {
		case next == nil:
			return nil
		case held == 0 || tries == retreats:
			if err := next.Lock(ctx, mode); err != nil {
				g.UnlockAll(held, mode)
				return err
			}
			held |= next.Bit()
		case next.mu.lockUnlessSlow(mode):
			held |= next.Bit()
		default:
			g.UnlockAll(held, mode)
			if err := next.Lock(ctx, mode); err != nil {
				return err
			}
			next.mu.unlock(mode)
			held, tries = 0, tries+1
		}
	}
}

// UnlockAll unlocks shards in which nothing was changed.
func (g *Group) UnlockAll(set Set, mode Mode) {
	for s := range g.Each(set) {
		s.mu.unlock(mode)
	}
}
