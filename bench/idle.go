package main

import (
	"runtime/debug"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
)

// measureIdle records what a peer costs when it is empty, and when it is loaded
// but nobody calls it and nothing is due.
func measureIdle(t *trial) error {
	empty := make([]peer.Peer, 50)
	before := liveHeap()
	for i := range empty {
		var err error
		if empty[i], err = t.open(peer.Config{}); err != nil {
			return err
		}
	}
	t.record("live heap when empty", (liveHeap()-before)/float64(len(empty))/1024, "KiB")
	for _, p := range empty {
		p.Close()
	}

	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	debug.FreeOSMemory() // or the runtime does it while we watch
	wait := 10 * t.Window
	if before, known := processorTime(); known {
		time.Sleep(wait)
		after, _ := processorTime()
		t.record("processor time per idle second", float64(after-before)/wait.Seconds(), nanoseconds)
	}
	return holds(p, t.Workload.Entries)
}
