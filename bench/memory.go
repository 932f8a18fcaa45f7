package main

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const (
	// redisSide is no peer.Peer, since timing calls to it would time the socket.
	redisSide = "Redis"

	rowHeap, rowRSS = "live heap", "peak RSS"
)

// rivals are the sides that need no size in advance, and remove what expires.
var rivals = []string{wilt, "otter"}

func memoryParts(n int) (parts []part) {
	for _, w := range []workload.Workload{workload.Fields(n), workload.Strings(n), workload.OneHash(n), workload.LargeFields(n / 10)} {
		parts = append(parts, part{w, []string{wilt, "otter", redisSide}, (*trial).weigh})
	}
	return append(parts, part{workload.Fields(n), rivals, (*trial).weighRewritten}, part{workload.Fields(n / 100), rivals, (*trial).idle})
}

func (t *trial) weigh() error {
	if t.Side == redisSide {
		return t.weighRedis()
	}
	heapBefore := liveHeap()
	rssBefore, _ := harness.PeakRSS(os.Getpid())
	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	t.recordPerEntry(rowHeap, liveHeap()-heapBefore)
	t.recordRSS(os.Getpid(), rssBefore)
	return nil
}

func (t *trial) recordRSS(pid int, before float64) {
	if peak, known := harness.PeakRSS(pid); known {
		t.recordPerEntry(rowRSS, peak-before)
	}
}

// weighRedis takes used_memory for the live heap.
func (t *trial) weighRedis() error {
	r, err := harness.StartRedis(t.ctx, "redis-server")
	if err != nil {
		return err
	}
	defer r.Stop()
	used := func() (float64, error) {
		info := r.InfoMap(t.ctx, "Memory")
		if err := info.Err(); err != nil {
			return 0, err
		}
		return strconv.ParseFloat(info.Item("Memory", "used_memory"), 64)
	}
	rssBefore, _ := harness.PeakRSS(r.PID)
	before, beforeErr := used()
	pipe := r.Pipeline()
	loadErr := t.work.Load(0, func(key, field, value string, ttl time.Duration) (err error) {
		if t.work.Flat() {
			pipe.Do(t.ctx, "SET", key, value, "PX", ttl.Milliseconds())
		} else {
			pipe.Do(t.ctx, "HSETEX", key, "PX", ttl.Milliseconds(), "FIELDS", 1, field, value)
		}
		if pipe.Len() == 1000 {
			_, err = pipe.Exec(t.ctx)
		}
		return err
	})
	_, lastErr := pipe.Exec(t.ctx)
	after, err := used()
	t.recordPerEntry(rowHeap, after-before)
	t.recordRSS(r.PID, rssBefore)
	return errors.Join(beforeErr, loadErr, lastErr, err)
}

// weighRewritten reads each entry before it writes it, or wilt would overwrite it in
// place and need no memory.
func (t *trial) weighRewritten() error {
	before := liveHeap()
	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	for pass := range uint64(2) {
		err = errors.Join(err, t.work.Load(1+pass, func(key, field, value string, ttl time.Duration) error {
			p.Get(key, field)
			return p.Set(key, field, value, ttl)
		}))
	}
	err = errors.Join(err, holds(p, t.work.Entries))
	t.recordPerEntry("rewritten twice, "+rowHeap, liveHeap()-before)
	if w, ok := p.(*peer.Wilt); ok {
		t.recordPerEntry("rewritten twice, `Stats.Bytes`", float64(w.Store.Stats().Bytes))
	}
	t.recordTime("a full garbage collection", harness.Timed(runtime.GC))
	return err
}

// idle records what a peer costs when it is empty, and when it is loaded but nobody
// calls it and nothing is due.
func (t *trial) idle() (err error) {
	empty := make([]peer.Peer, 50)
	before := liveHeap()
	for i := range empty {
		if empty[i], err = t.open(peer.Config{}); err != nil {
			return err
		}
	}
	t.recordRow("An empty store, "+rowHeap, (liveHeap()-before)/float64(len(empty)), harness.Bytes)
	for _, p := range empty {
		p.Close()
	}

	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	debug.FreeOSMemory() // or the runtime does it while we watch
	if used, known := harness.Idle(16 * t.Window); known {
		t.recordTime("processor time per idle second", used)
	}
	return holds(p, t.work.Entries)
}

// liveHeap returns the bytes that are reachable. The second collection empties the pools.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	return heap()
}

func heap() float64 {
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}
