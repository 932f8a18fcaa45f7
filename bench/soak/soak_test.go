package main

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func tiny(wrap func(store.Commands) store.Commands) config {
	return config{duration: time.Second, patience: 5 * time.Minute, maxTTL: 100 * time.Millisecond, maxBytes: 256 << 10, maxHeap: 1 << 30, workers: 2, wrap: wrap}
}

func unwrapped(s store.Commands) store.Commands { return s }

func TestSoundStorePasses(t *testing.T) {
	var out bytes.Buffer
	require.NoError(t, run(tiny(unwrapped), &out))
	assert.Regexp(t, `(?s)EvictNone +[1-9].*EvictLRU +[1-9].*EvictSoonest +[1-9].*EvictCold +[1-9].*durable +[1-9].*\nok\n$`, out.String())
}

// faulty is a store with one fault.
type faulty struct {
	store.Commands
	fault string
}

func (f faulty) HSet(key, field, value string, when expiry.When) (bool, error) {
	if f.fault == "drops writes" {
		return true, nil
	}
	return f.Commands.HSet(key, field, value, when)
}

func (f faulty) HGet(key, field string) (string, error) {
	value, err := f.Commands.HGet(key, field)
	switch f.fault {
	case "hides values":
		return "", store.ErrNotFound
	case "garbles values":
		return value + "?", err
	}
	return value, err
}

func (f faulty) HExpire(key, field string, when expiry.When, cond expiry.Cond) (expiry.Result, error) {
	if f.fault == "ignores new deadlines" {
		when = expiry.Keep()
	}
	return f.Commands.HExpire(key, field, when, cond)
}

func TestFaultsAreFound(t *testing.T) {
	for fault, complaint := range map[string]string{
		"drops writes":          "never told",
		"hides values":          "was lost",
		"garbles values":        `\?", want`,
		"ignores new deadlines": "was told as|past its deadline|was lost",
	} {
		t.Run(fault, func(t *testing.T) {
			c := tiny(func(s store.Commands) store.Commands { return faulty{s, fault} })
			s := open(t, c)
			ctx, cancel := context.WithTimeout(t.Context(), c.duration)
			defer cancel()
			err := s.run(ctx)
			if err == nil {
				err = s.finish()
			}
			require.Error(t, err)
			assert.Regexp(t, complaint, err.Error())
		})
	}
}

func open(t *testing.T, c config) *soak {
	s, err := newSoak(c, policies[0], "")
	require.NoError(t, err)
	t.Cleanup(func() { s.store.Close() })
	return s
}

func TestReadPastDeadlineIsFound(t *testing.T) {
	w := newWorker(open(t, tiny(unwrapped)), 0)
	v := &value{key: "k", text: "1", latest: nowMilli()}
	require.NoError(t, w.store.Set(v.key, v.text, expiry.Never()))
	assert.ErrorContains(t, w.read(&v), "past its deadline")
}

func TestBrokenTransactionIsFoundInSnapshot(t *testing.T) {
	s, keys := open(t, tiny(unwrapped)), twins(0)
	require.NoError(t, s.store.Set(keys[0], "1", expiry.Never()))
	assert.ErrorContains(t, s.checkSnapshot(), "half a transaction")
	require.NoError(t, s.store.Set(keys[1], "1", expiry.Never()))
	assert.NoError(t, s.checkSnapshot())
	require.NoError(t, s.store.Set(keys[1], undone, expiry.Never()))
	assert.ErrorContains(t, s.checkSnapshot(), "undone")
}

func TestPassedCapIsFound(t *testing.T) {
	s := open(t, tiny(unwrapped))
	require.NoError(t, s.store.Set("k", strings.Repeat(".", 120<<10), expiry.Never()))
	s.maxBytes = 100 << 10
	require.NoError(t, s.checkCap())
	s.maxBytes = 88 << 10
	assert.ErrorContains(t, s.checkCap(), "under a cap")
}

func TestWrongEventsAreFound(t *testing.T) {
	past := time.UnixMilli(1000)
	expired := store.Event{Key: "k", Value: "1", Deadline: past, Cause: store.Expired}
	early, evicted, misnamed := expired, expired, expired
	early.Deadline, evicted.Cause, misnamed.Key = time.Now().Add(time.Hour), store.Evicted, "other"
	one := store.Stats{ExpiredBySweeper: 1}
	audit := func(stats store.Stats, events ...store.Event) error {
		l := newLedger(false)
		v := l.enter("k", "", 0)
		v.earliest, v.latest = past.UnixMilli(), past.UnixMilli()
		l.retire(v)
		for _, e := range events {
			l.tell(e)
		}
		return l.audit(stats)
	}
	assert.NoError(t, audit(one, expired))
	assert.ErrorContains(t, audit(one), "never told")
	assert.ErrorContains(t, audit(one, expired, expired), "told twice")
	assert.ErrorContains(t, audit(one, early), "expired early")
	assert.ErrorContains(t, audit(one, evicted), "wrong cause")
	assert.ErrorContains(t, audit(one, misnamed), "was told as")
	assert.ErrorContains(t, audit(store.Stats{ExpiredLazily: 2}, expired), "1 events for 2 expiries")
	assert.ErrorContains(t, audit(store.Stats{ExpiredLazily: 1, Evicted: 1}, expired), "0 events for 1 evictions")
}

func TestPassedHeapLimitIsFound(t *testing.T) {
	runtime.GC()
	assert.ErrorContains(t, capHeap(t.Context(), 1000, io.Discard), "-max-heap of 1000")
}

func TestGrowingHeapIsFound(t *testing.T) {
	assert.NoError(t, checkFlat([]float64{1, 5, 10, 14, 10, 11, 30, 11}))
	assert.ErrorContains(t, checkFlat([]float64{8, 9, 10, 11, 12, 14, 16, 18}), "grew from 10.0 to 16.0")
}
