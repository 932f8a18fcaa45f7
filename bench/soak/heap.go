package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"slices"
	"sync"
	"time"
)

const (
	mebibyte = 1 << 20
	// settled is the shortest run whose heap is judged. In a shorter one the
	// workers may still be filling their slots.
	settled = 10 * time.Second
)

// watchHeap samples the live heap until ctx ends, shows it as progress, and
// then judges it.
func watchHeap(ctx context.Context, duration time.Duration, soaks []*soak, out io.Writer) error {
	ticker := time.NewTicker(duration / 40)
	defer ticker.Stop()
	var samples []float64
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			if duration < settled {
				_, err := fmt.Fprintf(out, "the heap is not judged in a run under %s\n", settled)
				return err
			}
			return checkFlat(samples)
		case <-ticker.C:
		}
		samples = append(samples, liveHeap(soaks))
		if len(samples)%4 == 0 {
			fmt.Fprintf(out, "%6.0fs  live heap %.1f MiB\n", time.Since(start).Seconds(), samples[len(samples)-1])
		}
	}
}

// capHeap follows what each collection finds live under full load, backlogs and running
// transactions included, until ctx ends.
func capHeap(ctx context.Context, limit uint64, out io.Writer) error {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	var peak uint64
	for ; ctx.Err() == nil; time.Sleep(time.Millisecond) {
		metrics.Read(live)
		if peak = max(peak, live[0].Value.Uint64()); peak > limit {
			return fmt.Errorf("the live heap reached %d bytes, under a -max-heap of %d", peak, limit)
		}
	}
	_, err := fmt.Fprintf(out, "the live heap under load peaked at %.1f MiB\n", float64(peak)/mebibyte)
	return err
}

// liveHeap returns MiB. It stops the load, since whatever is allocated during a
// collection counts as live.
func liveHeap(soaks []*soak) float64 {
	var stopping sync.WaitGroup // all at once, or the first would wait for each of the others
	for _, s := range soaks {
		stopping.Go(s.gate.Lock)
		defer s.gate.Unlock()
	}
	stopping.Wait()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / mebibyte
}

// checkFlat compares the last quarter of the samples, in MiB, with the second;
// the first is the warm-up. It takes the least of each, since a sample may
// also hold a backlog of events.
func checkFlat(samples []float64) error {
	quarter := len(samples) / 4
	if quarter == 0 {
		return nil // another check has ended the run
	}
	early, late := slices.Min(samples[quarter:2*quarter]), slices.Min(samples[len(samples)-quarter:])
	if late > 1.2*early+2 {
		return fmt.Errorf("the live heap grew from %.1f to %.1f MiB", early, late)
	}
	return nil
}
