package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// measureSlowHandler lets every entry fall due at once, in front of the
// background sweeper and a handler that sleeps a millisecond in every thousand
// events. Each must be told exactly once, and the heap must not balloon.
func measureSlowHandler(t *trial) error {
	entries := t.Workload.Entries
	told := make([]uint8, entries)
	before := liveHeap()
	clock := new(peer.Clock)
	p, err := t.loadWilt(store.Options{Clock: clock})
	if err != nil {
		return err
	}
	defer p.Close()
	loaded := liveHeap() - before

	events, peak := 0, 0.0
	done := make(chan struct{})
	p.Store.Subscribe(store.Expired, func(e store.Event) {
		told[workload.StampOf(e.Value)]++
		if events%(entries/10) == 0 {
			time.Sleep(t.Window / 4) // lets the sweeper run as far ahead as it will
			peak = max(peak, liveHeap()-before)
		}
		if events++; events%1000 == 0 {
			time.Sleep(time.Millisecond)
		}
		if events == entries {
			close(done)
		}
	})
	start := time.Now()
	clock.Add(2 * workload.MaxTTL)
	select {
	case <-done:
	case <-time.After(2 * time.Minute):
		return errors.New("some expiries were never told")
	}
	took := time.Since(start)
	p.Reclaim() // waits for any event too many
	if i := slices.IndexFunc(told, func(times uint8) bool { return times != 1 }); i >= 0 {
		return fmt.Errorf("entry %d was told %d times", i, told[i])
	}
	t.recordTime("slow handler: until each was told once", took)
	t.record("slow handler: peak live heap, of loaded", 100*peak/loaded, "%")
	return holds(p, 0)
}
