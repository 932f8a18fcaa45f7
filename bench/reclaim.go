package main

import (
	"runtime"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const rowReclaim = "reclaim all"

// measureReclaim times the removal of the whole workload, once it is all due.
func measureReclaim(t *trial) error {
	if t.Peer == "redis" {
		return withRedis(t, redisReclaim)
	}
	clock := new(peer.Clock)
	p, err := t.load(peer.Config{Clock: clock})
	if err != nil {
		return err
	}
	defer p.Close()
	runtime.GC()
	clock.Add(2 * workload.MaxTTL)
	// Counting is timed too, so that no peer can leave work for it to do.
	t.recordTime(rowReclaim, timed(func() {
		p.(peer.Reclaimer).Reclaim()
		err = holds(p, 0)
	}))
	return err
}
