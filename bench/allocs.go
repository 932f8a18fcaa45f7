package main

import (
	"math"
	"runtime"
	"time"

	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

const (
	rowReadAllocs   = "allocations in a read"
	rowTTLAllocs    = "allocations in a TTL query"
	rowExtendAllocs = "allocations in a TTL extension"
)

// measureAllocs records the exact mean, where testing.AllocsPerRun would round
// an allocation in every other call down to none. The runtime allocates now and
// then too, so it takes the least of a few passes.
func measureAllocs(t *trial) error {
	w := t.Workload
	p, err := t.loadWilt(store.Options{ManualSweep: true})
	if err != nil {
		return err
	}
	defer p.Close()
	c := newCaller(p, w, w.Uniform(), 0)
	later := workload.MaxTTL
	runtime.GC()
	for _, op := range []struct {
		row  string
		call func() bool
	}{
		{rowReadAllocs, c.get},
		{rowTTLAllocs, func() bool { return p.HasTTL(c.tape.Next()) }},
		{rowExtendAllocs, func() bool {
			later += time.Millisecond
			key, field := c.tape.Next()
			return p.Expire(key, field, later)
		}},
	} {
		calls, least := w.Entries/10, uint64(math.MaxUint64)
		for range 3 {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			for range calls {
				if !op.call() {
					return errMiss
				}
			}
			runtime.ReadMemStats(&after)
			least = min(least, after.Mallocs-before.Mallocs)
		}
		t.record(op.row, float64(least)/float64(calls), "/op")
	}
	return nil
}
