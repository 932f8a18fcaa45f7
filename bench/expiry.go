package main

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

// allDue is a time after which every entry of a workload has expired, and no survivor has.
const allDue = 2 * workload.MaxTTL

func expiryParts(n int) []part {
	return []part{
		{workload.Fields(n), rivals, (*trial).delay},
		{workload.Fields(n), rivals, (*trial).massExpiry},
		{workload.OneHash(n), rivals, (*trial).massExpiry},
	}
}

// delay writes a tenth of the workload a second, each entry with the same TTL, and hears of
// their removal in real time. The writing goes on until the timed entries have gone, since
// otter removes sooner while it is being called.
func (t *trial) delay() error {
	const untimed = 0 // as a stamp
	w, ttl, perSecond := t.work, 2*t.Window, t.work.Entries/10
	interval := time.Second / time.Duration(perSecond)
	delays := make([]time.Duration, 10*t.Window/interval)

	var claimed, told atomic.Int64
	p, err := t.open(peer.Config{OnExpire: func(value string) {
		deadline := int64(workload.StampOf(value))
		if deadline == untimed {
			return
		}
		if i := int(claimed.Add(1)); i <= len(delays) {
			delays[i-1] = time.Since(time.UnixMilli(deadline))
		}
		told.Add(1)
	}})
	if err != nil {
		return err
	}
	defer p.Close()

	start := time.Now()
	for written := 0; told.Load() < int64(len(delays)) && time.Since(start) < time.Minute+12*t.Window; written++ {
		time.Sleep(time.Duration(written)*interval - time.Since(start))
		key, field := w.Names(written)
		var deadline int64 = untimed
		if written < len(delays) {
			// Cut to whole milliseconds, it is never later than the peer's own.
			deadline = time.Now().Add(ttl).UnixMilli()
		}
		if err := p.Set(key, field, w.Value(ttl, uint64(deadline)), ttl); err != nil {
			return err
		}
	}
	if n := told.Load(); n != int64(len(delays)) {
		return fmt.Errorf("told of %d expiries, want %d", n, len(delays))
	}
	t.recordRow(harness.Count(perSecond)+" expiries a second, from deadline to event, p99", harness.Percentile(delays, 99), harness.Nanoseconds)
	return nil
}

// massExpiry times a reader of live entries, before and while the whole workload is
// removed around them. A reader that waits makes no further calls, so one long stall
// barely moves its percentile. The slowest read is there to show it.
func (t *trial) massExpiry() error {
	w, survivors := t.work, t.work.Entries/100
	p, clock, err := t.loadUnswept(survivors)
	if err != nil {
		return err
	}
	defer p.Close()
	reader := newCaller(p, w, w.Over(w.Entries, w.Entries+survivors), 0)
	atRest, restErr := timeCalls(reader.get, func() { time.Sleep(t.Window) })
	var removal float64
	during, err := timeCalls(reader.get, func() {
		clock.Add(allDue)
		removal = harness.Timed(p.Reclaim)
	})
	t.recordTime("removing them all", removal)
	t.recordTime("a read before that, p99.9", harness.Percentile(atRest, 99.9))
	t.recordTime("a read meanwhile, p99.9", harness.Percentile(during, 99.9))
	t.recordTime("the slowest read meanwhile", harness.Percentile(during, 100))
	return errors.Join(restErr, err, holds(p, survivors))
}

// loadUnswept returns a peer on a stopped clock, with the workload and some entries that
// outlive it. Where the workload is one hash, they keep wilt from dropping it in one step.
func (t *trial) loadUnswept(survivors int) (peer.Reclaimer, *peer.Clock, error) {
	const ttl = 10 * workload.MaxTTL
	clock := new(peer.Clock)
	p, err := t.load(peer.Config{Clock: clock})
	if err != nil {
		return nil, nil, err
	}
	for i := 0; i < survivors && err == nil; i++ {
		key, field := t.work.Names(t.work.Entries + i)
		err = p.Set(key, field, t.work.Value(ttl, workload.Stamp(key, field, 0)), ttl)
	}
	runtime.GC()
	return p.(peer.Reclaimer), clock, err
}

// timeCalls times one call after another, at least one, for as long as disturb runs on
// another goroutine.
func timeCalls(call func() error, disturb func()) (times []time.Duration, err error) {
	times = make([]time.Duration, 0, 1<<22)
	clear(times[:cap(times)]) // takes the page faults now
	runtime.GC()
	var done atomic.Bool
	go func() {
		disturb()
		done.Store(true)
	}()
	start := time.Now()
	for before := time.Duration(0); len(times) == 0 || !done.Load(); {
		if failure := call(); failure != nil {
			err = failure
		}
		after := time.Since(start)
		times = append(times, after-before)
		before = after
		if len(times) == cap(times) {
			times = slices.Grow(times, len(times))
			before = time.Since(start)
		}
	}
	return times, err
}
