package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const (
	rowHeap          = "live heap per entry"
	rowRSS           = "peak RSS per entry"
	rowCollection    = "full garbage collection"
	rowRewrittenHeap = "live heap per entry, rewritten twice"
	rowRewrittenRSS  = "peak RSS per entry, rewritten twice"
	rowLeftOver      = "live heap after all expired, of peak"
)

func measureMemory(t *trial) error {
	if t.Peer == "redis" {
		return withRedis(t, redisMemory)
	}
	heapBefore, rssBefore := liveHeap(), peakRSS(os.Getpid())
	clock := new(peer.Clock)
	p, err := t.load(peer.Config{Clock: clock})
	if err != nil {
		return err
	}
	defer p.Close()
	loaded := liveHeap() - heapBefore
	t.recordPerEntry(rowHeap, loaded)
	t.recordRSS(rowRSS, os.Getpid(), rssBefore)
	for range 5 {
		t.recordTime(rowCollection, timed(runtime.GC))
	}
	if t.Workload.Name == "huge" || !slices.Contains(rivals, t.Peer) {
		return nil // the rest would add minutes
	}

	for pass := 1; pass <= 2; pass++ {
		if err := t.fill(p, pass); err != nil {
			return err
		}
	}
	rewritten := liveHeap() - heapBefore
	t.recordPerEntry(rowRewrittenHeap, rewritten)
	t.recordRSS(rowRewrittenRSS, os.Getpid(), rssBefore)

	clock.Add(2 * workload.MaxTTL)
	p.(peer.Reclaimer).Reclaim()
	t.record(rowLeftOver, 100*(liveHeap()-heapBefore)/max(loaded, rewritten), "%")
	return holds(p, 0)
}

// liveHeap returns the bytes that are reachable. The second collection empties
// the pools.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// peakRSS returns the most bytes that a process has had resident, or 0 on a
// system that does not say.
func peakRSS(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kib float64
	_, _ = fmt.Sscan(rest, &kib)
	return kib * 1024
}

func (t *trial) recordRSS(row string, pid int, before float64) {
	if peak := peakRSS(pid); peak > 0 {
		t.recordPerEntry(row, peak-before)
	}
}

func timed(fn func()) time.Duration {
	start := time.Now()
	fn()
	return time.Since(start)
}
