package main

import (
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// measureCliffs times single calls whose cost might grow with the size of a hash
// or a value.
func measureCliffs(t *trial) error {
	key, _ := t.Workload.Names(0)
	count := func(row string, want int, call func() (int, error)) (err error) {
		var got int
		t.recordTime(row, timed(func() { got, err = call() }))
		if err == nil && got != want {
			err = fmt.Errorf("%s: got %d, want %d", row, got, want)
		}
		return err
	}
	hlen := func(row string, want int, p *peer.Wilt) error {
		return count(row, want, func() (int, error) { return p.Store.HLen(key) })
	}
	const allDue = 2 * workload.MaxTTL
	return errors.Join(
		t.unswept(0, 0, func(p *peer.Wilt) error {
			return errors.Join(
				hlen("HLen", t.Workload.Entries, p),
				count("HSoonest of 10", 10, func() (int, error) { return lengthOf(p.Store.HSoonest(key, 10)) }),
				count("HLatest of 10", 10, func() (int, error) { return lengthOf(p.Store.HLatest(key, 10)) }),
				count("Del", 1, func() (int, error) { return p.Store.Del(key) }))
		}),
		t.unswept(allDue, 0, func(p *peer.Wilt) error { return hlen("HLen, all due and unswept", 0, p) }),
		t.unswept(allDue, 0, func(p *peer.Wilt) error {
			p.Store.Subscribe(store.Expired, func(store.Event) {})
			return hlen("HLen, all due and unswept, with a subscriber", 0, p)
		}),
		t.unswept(allDue, 1, func(p *peer.Wilt) error { return hlen("HLen, all but one due and unswept", 1, p) }),
		t.unswept(allDue, 1, t.slowestWriteOverDue),
		t.appendLoop("Append, mean of a short loop", t.Workload.Entries/100),
		t.appendLoop("Append, mean of a loop 100 times as long", t.Workload.Entries),
	)
}

func lengthOf(fields []store.Field, err error) (int, error) { return len(fields), err }

// unswept calls fn on a store that was loaded some time ago and never swept.
func (t *trial) unswept(age time.Duration, survivors int, fn func(*peer.Wilt) error) error {
	clock := new(peer.Clock)
	p, err := t.loadWilt(store.Options{Clock: clock, ManualSweep: true})
	if err != nil {
		return err
	}
	defer p.Close()
	if err := t.addSurvivors(p, survivors); err != nil {
		return err
	}
	runtime.GC()
	clock.Add(age)
	return fn(p)
}

func (t *trial) slowestWriteOverDue(p *peer.Wilt) (err error) {
	writes := t.Workload.Entries / 1000
	var slowest time.Duration
	for entry := 0; entry < writes && err == nil; entry++ {
		key, field := t.Workload.Names(entry)
		value := t.Workload.Value(time.Hour, 0)
		slowest = max(slowest, timed(func() { err = p.Set(key, field, value, time.Hour) }))
	}
	t.recordTime("slowest HSet, all but one due and unswept", slowest)
	p.Reclaim()
	return errors.Join(err, holds(p, writes+1))
}

func (t *trial) appendLoop(row string, appends int) error {
	s, err := store.New(store.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	if err := s.Set("log", "", expiry.After(time.Hour)); err != nil {
		return err
	}
	suffix := t.Workload.Value(0, 0)
	start := time.Now()
	for i := 1; i <= appends; i++ {
		if length, err := s.Append("log", suffix); err != nil || length != i*len(suffix) {
			return errors.Join(err, fmt.Errorf("append %d gave the length %d", i, length))
		}
	}
	t.record(row, float64(time.Since(start))/float64(appends), nanoseconds)
	return nil
}
