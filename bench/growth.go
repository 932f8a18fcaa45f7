package main

import (
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
)

// measureGrowth times every write while an empty peer fills. The slowest
// includes whatever the collector and the system did to it.
func measureGrowth(t *trial) error {
	p, err := t.open(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	var total, slowest time.Duration
	epoch := time.Now()
	err = t.Workload.Load(0, func(key, field, value string, ttl time.Duration) error {
		start := time.Since(epoch)
		err := p.Set(key, field, value, ttl)
		took := time.Since(epoch) - start
		total, slowest = total+took, max(slowest, took)
		return err
	})
	if err != nil {
		return err
	}
	t.record("mean write while growing", float64(total)/float64(t.Workload.Entries), nanoseconds)
	t.recordTime("slowest write while growing", slowest)
	return holds(p, t.Workload.Entries)
}
