package harness

import (
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Rate repeats each call on a goroutine of its own for about that long, and returns
// how many calls a second they made together. The first error ends it.
func Rate(window time.Duration, calls ...func() error) (float64, error) {
	var stop atomic.Bool
	var total atomic.Int64
	var group errgroup.Group
	start := time.Now()
	defer time.AfterFunc(window, func() { stop.Store(true) }).Stop()
	for _, call := range calls {
		group.Go(func() (err error) {
			var n int64
			for ; n == 0 || err == nil && !stop.Load(); n++ {
				err = call()
			}
			stop.Store(true)
			total.Add(n)
			return err
		})
	}
	err := group.Wait()
	return float64(total.Load()) / time.Since(start).Seconds(), err
}

// Timed returns the nanoseconds that fn takes.
func Timed(fn func()) float64 {
	start := time.Now()
	fn()
	return float64(time.Since(start))
}

// Idle sleeps, and returns the nanoseconds of processor time that the process used in each second of that.
func Idle(window time.Duration) (used float64, known bool) {
	before, known := processorTime()
	time.Sleep(window)
	after, _ := processorTime()
	return float64(after-before) / window.Seconds(), known
}

// Percentile sorts times, and returns one of them in nanoseconds. The 100th is the longest.
func Percentile(times []time.Duration, percent float64) float64 {
	slices.Sort(times)
	return float64(times[int(float64(len(times)-1)*percent/100)])
}

// PeakRSS returns the most bytes that a process has had resident. Only Linux tells.
func PeakRSS(pid int) (bytes float64, known bool) {
	var kib float64
	_, err := fmt.Sscan(procValue(fmt.Sprintf("/proc/%d/status", pid), "VmHWM"), &kib)
	return kib * 1024, err == nil
}
