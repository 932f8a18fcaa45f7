package main

import (
	"fmt"
	"runtime/pprof"
	"strings"
	"sync/atomic"
	"time"
)

// looks is how many times in a row a counter must be seen unchanged. Counting
// looks, and not time, forgives a pause of the whole process.
const looks = 20

// supervise returns what work does. But once any counter has stood still for
// patience, it abandons work and returns an error with the goroutines' stacks.
func supervise(patience time.Duration, counters map[string]*atomic.Int64, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	last, still := map[string]int64{}, map[string]int{}
	for {
		select {
		case err := <-done:
			return err
		case <-time.After(patience / looks):
		}
		for name, counter := range counters {
			if count := counter.Load(); count != last[name] {
				last[name], still[name] = count, 0
			} else if still[name]++; still[name] == looks {
				var stacks strings.Builder
				_ = pprof.Lookup("goroutine").WriteTo(&stacks, 1) // a Builder takes every write
				return fmt.Errorf("%s stopped for %s\n\n%s", name, patience, &stacks)
			}
		}
	}
}
