package store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func TestOptionsThatMakeNoSense(t *testing.T) {
	for problem, options := range map[string]store.Options{
		"MaxBytes is negative":     {MaxBytes: -1},
		"Eviction is not a policy": {MaxBytes: 1, Eviction: 9},
		"Eviction needs MaxBytes":  {Eviction: store.EvictLRU},
		"EventBuffer is negative":  {EventBuffer: -1},
	} {
		_, err := store.New(options)
		assert.ErrorIs(t, err, store.ErrInvalidArgument)
		assert.ErrorContains(t, err, problem)
	}
}

func TestACallReadsTheClockAtMostOnce(t *testing.T) {
	for _, options := range []store.Options{{}, {MaxBytes: 1 << 30, Eviction: store.EvictLRU}} {
		s, clock := openManual(t, options)
		d := dice{rand.New(rand.NewPCG(1, 0)), someKeys, someFields, epoch}
		for range 5000 {
			d.now = clock.milli.Add(d.Int64N(2))
			op, before := d.operation(atomicOperations), clock.reads.Load()
			op.run(s, d.args())
			require.LessOrEqual(t, clock.reads.Load()-before, int64(1), op.name)
		}
	}
}

func TestACallThatMeetsNoDeadlineReadsNoClock(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	fillHash(s, "h", 100, never)
	must(s.Append("k", "v"))
	must(s.Get("k"))
	must(s.HGet("h", "f1"))
	assert.Zero(t, clock.reads.Load())
}

func TestTheLargestDeadlines(t *testing.T) {
	s, clock := openManual(t, store.Options{})
	require.NoError(t, s.Set("k", "v", expiry.AfterMilli(math.MaxInt64-epoch)))
	must(s.HSet("h", "f", "v", expiry.AfterMilli(lastFieldMilli-epoch)))
	assert.ErrorIs(t, s.Set("k", "w", expiry.AfterMilli(math.MaxInt64-epoch+1)), store.ErrInvalidExpiry)
	assert.ErrorIs(t, errOf(s.HSet("h", "f", "w", expiry.AfterMilli(lastFieldMilli-epoch+1))), store.ErrInvalidExpiry)

	require.NoError(t, s.Restore(bytes.NewReader(snapshotOf(s))))
	assert.Equal(t, expiry.TTLUntilMilli(math.MaxInt64, math.MaxInt64-epoch), must(s.TTL("k")))
	assert.Equal(t, expiry.TTLUntilMilli(lastFieldMilli, lastFieldMilli-epoch), must(s.HTTL("h", "f")))
	for _, last := range []int64{lastFieldMilli, math.MaxInt64} {
		clock.milli.Store(last - 1)
		assert.Zero(t, s.Sweep())
		clock.milli.Store(last)
		assert.Equal(t, 1, s.Sweep())
	}
}

func TestTheLargestSample(t *testing.T) {
	s, _ := openManual(t, store.Options{})
	fillHash(s, "h", 3, never)
	assert.Len(t, must(s.HRandFields("h", math.MaxInt)), 3)
	assert.Equal(t, store.MaxSample, len(must(s.HRandFields("h", -store.MaxSample))))
	assert.ErrorIs(t, errOf(s.HRandFields("h", -store.MaxSample-1)), store.ErrTooLarge)
	assert.ErrorIs(t, errOf(s.HRandFields("h", math.MinInt)), store.ErrTooLarge)
}

func TestTextsPastMaxStringBytesAreRefused(t *testing.T) {
	if underRace() || testing.Short() {
		t.Skip("needs half a gigabyte")
	}
	s, _ := openManual(t, store.Options{})
	require.NoError(t, s.Set("k", "v", never))
	huge := strings.Repeat("x", store.MaxStringBytes+1)
	for i, err := range []error{
		s.Set("k", huge, never),
		s.Set(huge, "v", never),
		s.MSet(never, store.Pair{Name: "other"}, store.Pair{Name: "k", Value: huge}),
		s.Rename("k", huge),
		errOf(s.Append("k", huge[:store.MaxStringBytes])),
		errOf(s.HSet("h", "f", huge, never)),
		errOf(s.HIncrBy("h", huge, 1, never)),
		errOf(s.HMSet("h", never, store.Pair{Name: "f"}, store.Pair{Name: huge})),
	} {
		assert.ErrorIs(t, err, store.ErrTooLarge, "call %d", i)
	}
	assert.Equal(t, []string{"k"}, must(s.Keys("*")))
	assert.Equal(t, "v", must(s.Get("k")))
}

func TestStats(t *testing.T) {
	s, clock := openManual(t, store.Options{MaxBytes: maxBytes})
	assert.Equal(t, store.Stats{MaxBytes: maxBytes}, s.Stats())
	fillHash(s, "h", 3, never)
	fillHash(s, "brief", 4, inSecond)
	require.NoError(t, s.Set("k", "v", inSecond))
	must(s.Get("k"))
	must(s.HGetAll("h"))
	must(s.HMGet("h", "f0", "missing"))
	clock.Add(time.Minute)
	assert.ErrorIs(t, errOf(s.Get("k")), store.ErrNotFound)

	stats := s.Stats()
	assert.Positive(t, stats.Bytes)
	want := store.Stats{
		Keys: 2, Fields: 7, Bytes: stats.Bytes, MaxBytes: maxBytes, Hits: 3, Misses: 2, ExpiredLazily: 1, SweepLag: 59 * time.Second,
	}
	assert.Equal(t, want, stats)

	s.Sweep()
	assert.Less(t, s.Stats().Bytes, want.Bytes)
	want.Keys, want.Fields, want.Bytes, want.ExpiredBySweeper, want.SweepLag = 1, 3, s.Stats().Bytes, 4, 0
	require.NoError(t, s.UpdateAll(func(*store.Tx) error {
		assert.Equal(t, want, s.Stats(), "while every lock is held")
		return nil
	}))
}

func TestAClosedStoreRefusesEveryCall(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	s := must(store.New(store.Options{}))
	heard := record(s, allCauses)
	fillHash(s, "a", 100, inHour)
	snapshot, watch := snapshotOf(s), must(s.Watch("a"))
	require.NoError(t, s.Close())
	require.NoError(t, s.Close())

	for _, op := range operations {
		assert.ErrorIs(t, op.run(s, validArgs).err, store.ErrClosed, op.name)
	}
	unused := func(*store.Tx) error { return errAbort }
	load := func(context.Context) (string, expiry.When, error) { return "", never, errAbort }
	for i, err := range []error{
		s.Update(nil, unused), s.UpdateAll(unused), s.View(nil, unused), errOf(s.Watch("a")),
		s.Save(io.Discard), s.Restore(bytes.NewReader(snapshot)),
		errOf(s.GetOrLoad(t.Context(), "k", load)), errOf(s.HGetOrLoad(t.Context(), "k", "f", load)),
	} {
		assert.ErrorIs(t, err, store.ErrClosed, "call %d", i)
	}
	watch.Stop()
	s.Subscribe(allCauses, heard.add)()
	assert.Zero(t, s.Sweep())
	assert.Equal(t, store.Stats{}, s.Stats())
	assert.Empty(t, heard.take())
}

func TestCloseAmidCallsLeavesNothingBehind(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	load := func(context.Context) (string, expiry.When, error) { return "v", expiry.AfterMilli(1), nil }
	for seed := range uint64(30) {
		s := must(store.New(store.Options{MaxBytes: 4096, Eviction: store.Eviction(seed % 4), EventBuffer: 2}))
		var running sync.WaitGroup
		for client := range uint64(4) {
			d := dice{rand.New(rand.NewPCG(seed, client)), someKeys, someFields, time.Now().UnixMilli()}
			running.Go(func() {
				defer s.Close()
				for range 50 + d.IntN(100) {
					a := d.args()
					d.operation(operations).run(s, a)
					_, _ = s.HGetOrLoad(t.Context(), a.key, a.field, load)
					if d.IntN(20) == 0 {
						s.Subscribe(allCauses, func(e store.Event) { _, _ = s.Del(e.Key) })
					}
				}
			})
		}
		running.Wait()
		assert.Zero(t, s.Stats().Bytes)
	}
}

type clockFunc func() time.Time

func (f clockFunc) Now() time.Time { return f() }

// A read that finds something due trades its lock, and Close can come between.
func TestCloseDuringAReadIsNoMiss(t *testing.T) {
	var s *store.Store
	var closing sync.WaitGroup
	now, closeNow := time.UnixMilli(epoch), false
	s = must(store.New(store.Options{ManualSweep: true, Clock: clockFunc(func() time.Time {
		if closeNow {
			closeNow = false
			closing.Go(func() { _ = s.Close() })
			for !errors.Is(s.Restore(iotest.ErrReader(errAbort)), store.ErrClosed) {
				runtime.Gosched()
			}
		}
		return now
	})}))
	must(s.HSet("h", "stays", "v", never))
	must(s.HSet("h", "goes", "v", inSecond))
	now, closeNow = now.Add(time.Second), true
	assert.ErrorIs(t, errOf(s.HGetAll("h")), store.ErrClosed)
	closing.Wait()
}
