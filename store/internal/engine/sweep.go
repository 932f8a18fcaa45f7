package engine

import (
	"context"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"

	"github.com/wilt/wilt/store/internal/deadline"
	"github.com/wilt/wilt/store/internal/shard"
)

const (
	// orderedSlices is for how many slices a sweep keeps strict deadline order.
	// That visits a page once per deadline, so a longer sweep goes on a page at a
	// time, in order of each page's earliest.
	orderedSlices = 2048
	// longestSleep bounds how many milliseconds late the sweeper notices that the
	// clock has jumped, and retrySlow that a slow transaction has ended.
	longestSleep = 100
	retrySlow    = 10
)

// Sweep is store.Store.Sweep.
func (db *DB) Sweep() int {
	if err := db.Reentry(); err != nil {
		slog.Error("wilt: Sweep did nothing", "err", err)
		return 0
	}
	removed, _ := db.sweep(db.Group.Clock(), func(s *shard.Shard) bool { s.LockAlways(); return true })
	db.Hub.Flush()
	return removed
}

// sweep removes what has expired in the shards that lock obtains, and returns the others.
func (db *DB) sweep(now deadline.Time, lock func(*shard.Shard) bool) (removed int, passed shard.Set) {
	countAt := time.Now().Add(time.Second)
	defer db.sweeper.noteWaiting(0, 0)
	for slice := 0; ; {
		s, earliest := db.Group.Earliest(^passed)
		if earliest > now {
			return removed, passed
		}
		cutoff := now
		if slice < orderedSlices {
			cutoff = earliest
		}
		// Finding the earliest shard costs as much as a slice, so stay a while.
		for stay := 0; stay < 32 && s.MinDeadline() <= cutoff; stay++ {
			for !db.Hub.PauseSweeper(countAt) {
				countAt = db.countWaiting()
			}
			if !lock(s) {
				passed |= s.Bit()
				break
			}
			removed += s.Sweep(cutoff)
			s.Unlock(nil)
			s.Yield()
			slice++
		}
		now = min(now, db.Group.Clock())
	}
}

// countWaiting adds up the expired data that the sweeper leaves in the store while it waits for
// a handler. It returns when to do so again, such that counting takes little of the time.
func (db *DB) countWaiting() time.Time {
	ended, cancel := context.WithCancel(context.Background()) // so as to pass over slow transactions
	cancel()
	start, now := time.Now(), db.Group.Clock()
	var entries, bytes int64
	for s := range db.Group.Each(shard.All) {
		if s.MinDeadline() <= now && s.Lock(ended, shard.Shared) == nil {
			e, b := s.CountExpired(now)
			db.Group.UnlockAll(s.Bit(), shard.Shared)
			entries, bytes = entries+e, bytes+b
		}
	}
	db.sweeper.noteWaiting(entries, bytes)
	return time.Now().Add(max(time.Second, 100*time.Since(start)))
}

// Backlog returns the events that handlers have yet to return from, and their bytes. That
// includes the expiries that wait in the store, as of the last count.
func (db *DB) Backlog() (events, bytes int64) {
	return db.Hub.Events.Load() + db.sweeper.waitingEntries.Load(), db.Hub.Bytes.Load() + db.sweeper.waitingBytes.Load()
}

// sweeper is the goroutine that removes what no call comes upon. It holds the store only while
// it works, so one that nothing else can reach is collected.
type sweeper struct {
	running sync.WaitGroup
	wake    chan struct{}
	// awaited is the deadline that it sleeps for, or zero if it is awake.
	awaited atomic.Uint64

	waitingEntries, waitingBytes atomic.Int64
}

func (w *sweeper) noteWaiting(entries, bytes int64) {
	w.waitingEntries.Store(entries)
	w.waitingBytes.Store(bytes)
}

func (w *sweeper) start(db *DB) {
	w.wake = make(chan struct{}, 1)
	// A bubble's clock cannot jump, and a test may sleep for years in it.
	canJump := db.Options.Clock != nil || !InBubble()
	if !InBubble() { // whose channels nobody outside may close
		runtime.AddCleanup(db, func(end context.CancelFunc) { end() }, db.end)
	}
	store, lifetime := weak.Make(db), db.lifetime
	w.running.Go(func() {
		// A real timer: those of a mock clock sleep, drop ticks and can deadlock.
		timer := time.NewTimer(0)
		defer timer.Stop()
		for lifetime.Err() == nil {
			timer.Stop()
			if db := store.Value(); db != nil {
				w.work(db, timer, canJump)
			}
			select {
			case <-timer.C:
			case <-w.wake:
			case <-lifetime.Done():
			}
		}
	})
}

// wakeFor makes sure that the sweeper does not sleep through a deadline.
func (w *sweeper) wakeFor(until deadline.Time) {
	if uint64(until) < w.awaited.Load() {
		select {
		case w.wake <- struct{}{}:
		default:
		}
	}
}

// work sweeps until nothing has expired, and sets the timer for the next deadline, if there is one.
func (w *sweeper) work(db *DB, timer *time.Timer, canJump bool) {
	var slow shard.Set // held by slow transactions, which must not delay the rest
	for !db.Closed() {
		// Until it knows what it waits for, any new deadline must wake it.
		w.awaited.Store(uint64(deadline.Never))
		_, earliest := db.Group.Earliest(^slow)
		if earliest == deadline.Never && slow == 0 {
			return
		}
		now := db.Group.Clock()
		if earliest <= now {
			w.awaited.Store(0)
			_, slow = db.sweep(now, (*shard.Shard).LockUnlessSlow)
			continue
		}
		w.awaited.Store(uint64(earliest))
		longest := deadline.Time(1 << 40)
		if slow != 0 {
			longest = retrySlow
		} else if canJump {
			longest = longestSleep
		}
		timer.Reset(time.Duration(min(earliest-now, longest)) * time.Millisecond)
		return
	}
}
