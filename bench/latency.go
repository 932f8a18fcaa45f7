package main

import (
	"errors"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const (
	rowReadAtRest     = "read p99.9 at rest"
	rowReadReclaiming = "read p99.9 during reclaim"
)

// measureLatency times a reader of live entries, before and while the whole
// workload is reclaimed around them. In wide they are in the same hash.
//
// A reader that waits makes no further calls, so one long stall barely moves
// its percentile. The slowest read is there to show it.
func measureLatency(t *trial) error {
	w := t.Workload
	clock := new(peer.Clock)
	p, err := t.load(peer.Config{Clock: clock})
	if err != nil {
		return err
	}
	defer p.Close()
	survivors := w.Entries / 100
	if err := t.addSurvivors(p, survivors); err != nil {
		return err
	}
	reader := newCaller(p, w, w.Over(w.Entries, w.Entries+survivors), 0)
	atRest, restErr := timeCalls(reader.get, func() { time.Sleep(t.Window) })
	var reclaim time.Duration
	reclaiming, err := timeCalls(reader.get, func() {
		clock.Add(2 * workload.MaxTTL)
		reclaim = timed(p.(peer.Reclaimer).Reclaim)
	})
	t.recordTime(rowReadAtRest, percentile(atRest, 99.9))
	t.recordTime(rowReadReclaiming, percentile(reclaiming, 99.9))
	t.recordTime("slowest read during reclaim", slices.Max(reclaiming))
	t.recordTime("reclaim beside that reader", reclaim)
	return errors.Join(restErr, err, holds(p, survivors))
}

// timeCalls times one call of op after another, at least one, for as long as
// disturb runs on another goroutine.
func timeCalls(op func() (hit bool), disturb func()) (times []time.Duration, err error) {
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
		if !op() {
			err = errMiss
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

// percentile sorts times.
func percentile(times []time.Duration, percent float64) time.Duration {
	slices.Sort(times)
	return times[int(float64(len(times)-1)*percent/100)]
}
