package main

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const rowDelay = "deadline to removal, p99"

// measureDelay writes a tenth of the workload a second, 100,000 entries at full
// size, each with the same TTL, and hears of their removal in real time.
func measureDelay(t *trial) error {
	w, ttl := t.Workload, 2*t.Window
	perSecond := float64(w.Entries / 10)
	w.Entries = max(1, min(w.Entries, int(perSecond*(10*t.Window).Seconds())))

	delays := make([]time.Duration, w.Entries)
	var claimed, told atomic.Int64
	p, err := t.open(peer.Config{OnExpire: func(value string) {
		delay := time.Since(time.UnixMilli(int64(workload.StampOf(value))))
		if i := int(claimed.Add(1)); i <= len(delays) {
			delays[i-1] = delay
		}
		told.Add(1)
	}})
	if err != nil {
		return err
	}
	defer p.Close()

	start := time.Now()
	for entry := range w.Entries {
		time.Sleep(time.Duration(float64(entry)/perSecond*float64(time.Second)) - time.Since(start))
		key, field := w.Names(entry)
		// Cut to whole milliseconds, the stamp is never later than a peer's own deadline.
		deadline := time.Now().Add(ttl).UnixMilli()
		if err := p.Set(key, field, w.Value(ttl, uint64(deadline)), ttl); err != nil {
			return err
		}
	}
	t.record("time per write, paced", float64(time.Since(start))/float64(w.Entries), nanoseconds)
	eventually(time.Minute, func() bool { return told.Load() >= int64(w.Entries) })
	if n := told.Load(); n != int64(w.Entries) {
		return fmt.Errorf("told of %d expiries, want %d", n, w.Entries)
	}
	t.recordTime("deadline to removal, median", percentile(delays, 50))
	t.recordTime(rowDelay, percentile(delays, 99))
	return holds(p, 0)
}
