package flight

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	maxRefreshes = 64
	// maxStuck is how many loads may be stuck before those of all entries are paced.
	maxStuck = 10_000

	// unpaced is how many loads a pace lets pass at once, and firstPause its wait after those.
	unpaced    = 4
	firstPause = 100 * time.Millisecond
)

// Group is what the tables of one store share. Its settings must not change once
// it is in use.
type Group struct {
	// Lifetime ends when the store is closed.
	Lifetime context.Context
	// ErrClosed and ErrPanicked are store.ErrClosed and store.ErrLoadPanicked.
	ErrClosed, ErrPanicked error
	// Now is the store's clock, which notes follow. Patience is on real time.
	Now func() time.Time
	// Budget is about half the bytes that notes may hold. Tables is how many share it.
	Budget, Tables int64

	// Loads counts the calls of loaders. Failures and Refreshes are some of them.
	Loads, Failures, Refreshes atomic.Int64

	noted, refreshing, stuck atomic.Int64

	mu     sync.Mutex // comes after a site's lock
	probes pace       // the loads that began with maxStuck stuck
}

// DefaultBudget is the Budget of a store that has no reason for a smaller one.
const DefaultBudget = 8 << 20

// admit reports whether the group has room for a load. If it has, leave must follow.
func (g *Group) admit() (leave func(), ok bool) {
	if g.stuck.Load() < maxStuck {
		return func() {}, true
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.probes.open() {
		return nil, false
	}
	added := g.probes.add()
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.probes.remove(added)
	}, true
}

// pace spaces out loads while earlier ones have not returned. It holds when each
// of those was added. The pause doubles with each, so a loader that always hangs
// leaves about 20 in an hour and 33 in a year; and once it is well, it is tried
// within as long as it was not. A load that returns counts no longer.
type pace []time.Time

func (p pace) open() bool {
	return len(p) < unpaced || time.Since(p[len(p)-1])>>(len(p)-unpaced) >= firstPause
}

func (p *pace) add() time.Time {
	now := time.Now()
	*p = append(*p, now)
	return now
}

func (p *pace) remove(added time.Time) {
	if i := slices.IndexFunc(*p, added.Equal); i >= 0 {
		*p = slices.Delete(*p, i, i+1)
	}
}
