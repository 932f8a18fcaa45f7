package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"slices"
	"time"
)

const mebibyte = 1 << 20

// watchHeap samples the live heap until ctx ends, shows it as progress, and
// then judges it.
func watchHeap(ctx context.Context, duration time.Duration, out io.Writer) error {
	ticker := time.NewTicker(duration / 40)
	defer ticker.Stop()
	var samples []float64
	for start := time.Now(); ; {
		select {
		case <-ctx.Done():
			return checkFlat(samples)
		case <-ticker.C:
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		samples = append(samples, float64(stats.HeapAlloc)/mebibyte)
		if len(samples)%4 == 0 {
			fmt.Fprintf(out, "%6.0fs  live heap %.1f MiB\n", time.Since(start).Seconds(), slices.Min(samples[len(samples)-4:]))
		}
	}
}

// checkFlat compares the last quarter of the samples, in MiB, with the second;
// the first is the warm-up. It takes the least of each, since a sample also
// holds what was allocated while it was taken.
func checkFlat(samples []float64) error {
	quarter := len(samples) / 4
	if quarter == 0 {
		return nil
	}
	early, late := slices.Min(samples[quarter:2*quarter]), slices.Min(samples[len(samples)-quarter:])
	if late > 1.2*early+2 {
		return fmt.Errorf("the live heap grew from %.1f to %.1f MiB", early, late)
	}
	return nil
}
