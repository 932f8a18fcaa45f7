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
// size, each with the same TTL, and hears of their removal in real time. The
// writing goes on until the timed entries have gone, since otter removes sooner
// while it is being called.
func measureDelay(t *trial) error {
	const untimed = 0 // as a stamp
	w, ttl := t.Workload, 2*t.Window
	interval := time.Second / time.Duration(w.Entries/10)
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

	start, written := time.Now(), 0
	for ; told.Load() < int64(len(delays)) && time.Since(start) < time.Minute+12*t.Window; written++ {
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
	t.record("time between writes, paced", float64(time.Since(start))/float64(written), nanoseconds)
	t.recordTime("deadline to removal, median", percentile(delays, 50))
	t.recordTime(rowDelay, percentile(delays, 99))
	return nil
}
