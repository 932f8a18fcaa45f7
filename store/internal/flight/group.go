package flight

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store/internal/errs"
)

const (
	maxRefreshes = 64
	// Past manyStuck stuck loads, those of all entries are slowed down. At maxStuck none begins.
	manyStuck, maxStuck = 10_000, 50_000

	// withoutPause is how many loads a backoff lets pass at once. Its pause after those doubles
	// from firstPause, that many times.
	withoutPause = 4
	firstPause   = 100 * time.Millisecond
	doublings    = 4
	lastPause    = firstPause << doublings
)

// Group is what the tables of one store share. Its settings must not change once
// it is in use.
type Group struct {
	// Lifetime ends when the store is closed.
	Lifetime context.Context
	// Now is the store's clock, which memos follow. Pauses are on real time.
	Now func() time.Time
	// Budget is about half the bytes that memos may hold. Tables is how many share it.
	Budget, Tables int64

	// Loads counts the calls of loaders. Failures and Refreshes are some of them.
	Loads, Failures, Refreshes atomic.Int64

	memoBytes, refreshing, stuck atomic.Int64

	mu        sync.Mutex // comes after a site's lock
	lastProbe time.Time  // when the last load began that had no credit
	credit    int        // the loads that may begin at once although many are stuck
}

// DefaultBudget is the Budget of a store that has no reason for a smaller one.
const DefaultBudget = 8 << 20

// admit reports whether the group has room for a load. While many are stuck, it lets one probe
// the source after each pause. Each load that returns in time then makes room for two more,
// until another gets stuck.
func (g *Group) admit() (ok bool, err error) {
	if stuck := g.stuck.Load(); stuck < manyStuck {
		return true, nil
	} else if stuck >= maxStuck {
		return false, errs.ErrLoadsStuck
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case g.credit > 0:
		g.credit--
	case time.Since(g.lastProbe) >= lastPause:
		g.lastProbe = time.Now()
	default:
		return false, nil
	}
	return true, nil
}

// countEnd follows a load's return in time, or its cancellation.
func (g *Group) countEnd(returned bool) {
	if !returned {
		g.stuck.Add(1)
	}
	if g.stuck.Load() < manyStuck {
		return
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.credit = min(g.credit+2, manyStuck/10); !returned {
		g.credit = 0
	}
}

// backoff spaces out an entry's loads while earlier ones have not returned. It holds when the
// latest of those were added. A load that returns counts no longer.
type backoff []time.Time

func (p backoff) open() bool {
	return len(p) < withoutPause || time.Since(p[len(p)-1]) >= firstPause<<(len(p)-withoutPause)
}

func (p *backoff) add() time.Time {
	now := time.Now()
	*p = append((*p)[max(len(*p)+1-withoutPause-doublings, 0):], now)
	return now
}

func (p *backoff) remove(added time.Time) {
	if i := slices.IndexFunc(*p, added.Equal); i >= 0 {
		*p = slices.Delete(*p, i, i+1)
	}
}
