package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// pauseParts has the single calls whose time might grow with the store.
func pauseParts(n int) []part {
	alone := []string{wilt}
	return []part{
		{workload.OneHash(n), rivals, (*trial).grow},
		{workload.OneHash(n), alone, (*trial).wholeHash},
		{workload.Fields(n), alone, (*trial).snapshot},
	}
}

// grow times every write while an empty peer fills. The slowest includes whatever the
// collector and the system did to it.
func (t *trial) grow() error {
	p, err := t.open(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	var slowest float64
	err = t.work.Load(0, func(key, field, value string, ttl time.Duration) (err error) {
		slowest = max(slowest, harness.Timed(func() { err = p.Set(key, field, value, ttl) }))
		return err
	})
	t.recordTime("the slowest write while it grows", slowest)
	return errors.Join(err, holds(p, t.work.Entries))
}

func (t *trial) wholeHash() error {
	key, _ := t.work.Names(0)
	hlen := func(s *store.Store) (int, error) { return s.HLen(key) }
	length := func(fields []store.Field, err error) (int, error) { return len(fields), err }
	type call struct {
		name string
		want int
		do   func(*store.Store) (int, error)
	}
	for _, c := range []struct {
		age        time.Duration
		subscriber bool
		calls      []call
	}{
		{0, false, []call{
			{"`HLen`", t.work.Entries + 1, hlen},
			{"`HSoonest` of 10", 10, func(s *store.Store) (int, error) { return length(s.HSoonest(key, 10)) }},
			{"`HLatest` of 10", 10, func(s *store.Store) (int, error) { return length(s.HLatest(key, 10)) }},
			{"`Del`", 1, func(s *store.Store) (int, error) { return s.Del(key) }},
		}},
		{allDue, false, []call{{"`HLen` when all but one are expired and unswept", 1, hlen}}},
		{allDue, true, []call{{"the same with a subscriber", 1, hlen}}},
	} {
		p, clock, err := t.loadUnswept(1)
		if err != nil {
			return err
		}
		s := p.(*peer.Wilt).Store
		if c.subscriber {
			s.Subscribe(store.Expired, func(store.Event) {})
		}
		clock.Add(c.age)
		for _, call := range c.calls {
			var got int
			t.recordTime(call.name, harness.Timed(func() { got, err = call.do(s) }))
			if err != nil || got != call.want {
				return errors.Join(err, fmt.Errorf("%s: got %d, want %d", call.name, got, call.want))
			}
		}
		p.Close()
	}
	return nil
}

// snapshot takes the pause of a Save to be the slowest call of a writer that runs all through it.
func (t *trial) snapshot() error {
	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	s := p.(*peer.Wilt).Store
	var discardErr, saveErr error
	writes, writeErr := timeCalls(newCaller(p, t.work, t.work.Uniform(), 0).set, func() { discardErr = s.Save(io.Discard) })

	var file bytes.Buffer
	file.Grow(int(s.Stats().Bytes))
	t.recordTime("`Save`", harness.Timed(func() { saveErr = s.Save(&file) }))
	t.recordTime("the slowest write during `Save`", harness.Percentile(writes, 100))
	t.recordPerEntry("snapshot", float64(file.Len()))

	restored, err := t.open(peer.Config{})
	if err != nil {
		return err
	}
	defer restored.Close()
	t.recordTime("`Restore`", harness.Timed(func() { err = restored.(*peer.Wilt).Store.Restore(&file) }))
	return errors.Join(discardErr, writeErr, saveErr, err, holds(restored, t.work.Entries))
}
