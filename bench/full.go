package main

import (
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	rowFullCalls = "200 writers at the cap, worst interval's calls, of an uncapped store's"
	rowOvershoot = "1,000 writers of 1 MiB, peak bytes, of a 16 MiB cap"
)

// measureFull puts many writers on a store that is at its cap, under each policy.
func measureFull(t *trial) error {
	uncapped, err := writeBriefKeys(store.Options{}, 2*t.Window)
	if err != nil {
		return err
	}
	for _, policy := range evictions {
		calls, err := writeBriefKeys(store.Options{MaxBytes: 1 << 20, Eviction: policy}, 2*t.Window)
		if err != nil {
			return err
		}
		t.record(rowFullCalls+": "+policy.String(), 100*calls[0]/uncapped[len(uncapped)/2], "%")
		peak, err := peakUnderLargeWrites(policy)
		if err != nil {
			return err
		}
		t.record(rowOvershoot+": "+policy.String(), peak, "%")
	}
	return nil
}

var evictions = []store.Eviction{store.EvictNone, store.EvictCold, store.EvictLRU, store.EvictSoonest}

// writeBriefKeys returns the calls a second in each of a few intervals, fewest first.
func writeBriefKeys(options store.Options, interval time.Duration) (rates []float64, err error) {
	s, err := store.New(options)
	if err != nil {
		return nil, err
	}
	value := strings.Repeat("v", 100)
	var calls atomic.Int64
	var running sync.WaitGroup
	for range 200 {
		running.Go(func() {
			for !errors.Is(s.Set(strconv.Itoa(rand.Int()), value, expiry.AfterMilli(50+rand.Int64N(200))), store.ErrClosed) {
				calls.Add(1)
			}
		})
	}
	for range 5 {
		calls.Store(0)
		elapsed := timed(func() { time.Sleep(interval) })
		rates = append(rates, float64(calls.Load())/elapsed.Seconds())
	}
	err = s.Close()
	running.Wait()
	slices.Sort(rates)
	return rates, err
}

// peakUnderLargeWrites returns the most bytes that a watcher saw, in percent of the cap.
func peakUnderLargeWrites(policy store.Eviction) (float64, error) {
	const maxBytes = 16 << 20
	s, err := store.New(store.Options{MaxBytes: maxBytes, Eviction: policy})
	if err != nil {
		return 0, err
	}
	value := strings.Repeat("v", 1<<20)
	var writers sync.WaitGroup
	var done atomic.Bool
	for i := range 1000 {
		writers.Go(func() { _ = s.Set(strconv.Itoa(i), value, expiry.After(time.Hour)) })
	}
	go func() { writers.Wait(); done.Store(true) }()
	var peak int64
	for last := false; !last; runtime.Gosched() {
		last, peak = done.Load(), max(peak, s.Stats().Bytes)
	}
	return 100 * float64(peak) / maxBytes, s.Close()
}
