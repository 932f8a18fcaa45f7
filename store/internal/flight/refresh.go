package flight

import (
	"context"
	"time"
)

// tries is how often a refresh that keeps failing is tried in the time ahead.
const tries = 4

// Refresh starts a load of an entry that a hit has found close to its deadline, unless one is under
// way, is held off, or has no room. The site's lock must not be held.
func (t *Table) Refresh(ctx context.Context, entry Entry, item Item, ahead time.Duration, loader Loader) {
	if ctx == nil || loader == nil {
		return
	}
	t.Site.Lock()
	defer t.Site.Unlock()
	s := t.open(entry)
	defer t.cleanUp(s)
	if s.flight != nil || s.memo != nil {
		return
	}
	if t.Group.refreshing.Add(1) <= maxRefreshes {
		old := item // a copy, so that a hit that ends above allocates nothing
		if l, _ := t.start(ctx, t.newFlight(s, ahead), loader, &old); l != nil {
			// No caller waits for a refresh, so a timer stands in for their patience.
			l.timeout = time.AfterFunc(ahead, func() { t.timeOut(l) })
			return
		}
	}
	t.Group.refreshing.Add(-1)
}

// timeOut takes the lock.
func (t *Table) timeOut(l *load) {
	t.Site.Lock()
	defer t.Site.Unlock()
	t.cancel(l)
	t.remember(l.flight, 0, nil)
}

// cooldown returns how long a value that has just been stored is not to be
// refreshed. One whose whole life is about as short as the time ahead would
// otherwise be refreshed by nearly every hit, so it is left its first half.
func (t *Table) cooldown(r Result, ahead time.Duration) time.Duration {
	var life int64
	if milli, ok := r.When.RelativeMilli(); ok {
		life = milli
	} else if milli, ok := r.When.AbsoluteMilli(); ok {
		now := t.Group.Now().UnixMilli()
		life = max(milli, now) - now
	} else if r.Old != nil { // it may have kept its deadline
		return ahead / tries
	}
	if life/2 >= ahead.Milliseconds() {
		return 0
	}
	return time.Duration(life/2) * time.Millisecond
}
