package main

import (
	"runtime"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const rowReclaim = "reclaim all"

// measureReclaim times the removal of the whole workload, once it is all due.
// One more entry stays alive, or wilt would drop the hash of wide in one step.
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
	if err := t.addSurvivors(p, 1); err != nil {
		return err
	}
	runtime.GC()
	clock.Add(2 * workload.MaxTTL)
	// Counting is timed too, so that no peer can leave work for it to do.
	t.recordTime(rowReclaim, timed(func() {
		p.(peer.Reclaimer).Reclaim()
		err = holds(p, 1)
	}))
	return err
}

// addSurvivors adds entries that outlive the workload. In wide they are in the
// same hash.
func (t *trial) addSurvivors(p peer.Peer, count int) error {
	const ttl = 10 * workload.MaxTTL
	for i := range count {
		key, field := t.Workload.Names(t.Workload.Entries + i)
		if err := p.Set(key, field, t.Workload.Value(ttl, 0), ttl); err != nil {
			return err
		}
	}
	return nil
}
