package durable

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// history drives a store on a simulated disk through seeded steps, and keeps each
// state that the model passes through. Before every operation on the disk it notes
// what a crash would leave, and which of those states may then come back.
type history struct {
	t      *testing.T
	mode   Sync
	random *rand.Rand
	clock  *handClock
	disk   *simdisk.Disk
	store  *Store

	saved      []byte // for Restore
	savedState model

	// The operations numbered from faultFrom up to faultTo fail with fault. With a fault,
	// crashes are noted only just after it.
	faultFrom, faultTo int
	fault              error

	mu       sync.Mutex // guards the rest, which the disk's hook uses
	luck     *rand.Rand
	ops      int
	states   []state
	returned int // the index of the last state that must survive a kill
	synced   int // and a power cut
	crashes  []crash
}

type state struct {
	model
	// sweptAt is not zero if a sweep led here, and may have been cut short.
	sweptAt int64
}

type crash struct {
	what   string
	disk   *simdisk.Disk
	states []state // the last is the latest that was begun
	first  int     // the earliest that may come back
	synced int
}

func newHistory(t *testing.T, mode Sync, seed uint64) *history {
	return &history{
		t: t, mode: mode, random: rand.New(rand.NewPCG(seed, 0)), luck: rand.New(rand.NewPCG(seed, 1)),
		clock: at(1000), states: []state{{model: model{}}},
	}
}

func (h *history) faulty() bool { return h.faultTo > 0 }

// beforeOp is the disk's hook.
func (h *history) beforeOp(op simdisk.Op) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.ops++
	if !h.faulty() || h.ops > h.faultFrom && h.ops <= h.faultTo+20 && h.luck.IntN(4) == 0 {
		h.noteCrashes(fmt.Sprintf("before operation %d, %v", h.ops, op))
	}
	if h.ops >= h.faultFrom && h.ops < h.faultTo {
		return h.fault
	}
	return nil
}

// noteCrashes needs h.mu.
func (h *history) noteCrashes(when string) {
	chance := pick(h.luck, []float64{0, 0.5, 0.5, 0.9})
	h.crashes = append(h.crashes,
		crash{"a kill " + when, h.disk.AfterKill(), h.states, h.returned, h.synced},
		crash{"a power cut " + when, h.disk.AfterPowerCut(h.luck, chance), h.states, h.synced, h.synced})
}

func (h *history) locked(fn func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	fn()
}

func (h *history) current() model { return h.states[len(h.states)-1].model }

// promise says that the current state must now survive a kill, and perhaps more.
func (h *history) promise(synced bool) {
	h.locked(func() {
		if h.returned = len(h.states) - 1; synced {
			h.synced = h.returned
		}
	})
}

// do takes the store to the next state.
func (h *history) do(next state, act func(*Store) error) {
	before := h.states
	h.locked(func() { h.states = append(slices.Clip(before), next) })
	err := act(h.store)
	if errors.Is(err, ErrUnwritable) {
		h.locked(func() { h.states = before })
	}
	h.conclude(err, h.mode == SyncAlways)
}

// conclude follows a call that promises the current state unless it fails.
func (h *history) conclude(err error, synced bool) {
	if !h.faulty() {
		require.NoError(h.t, err)
	} else if err != nil {
		require.ErrorIs(h.t, err, h.fault)
	}
	if err == nil && h.store.DiskStats().Failure == nil {
		h.promise(synced)
	}
	synctest.Wait()
	if h.faulty() {
		// No fault lasts, so this ends. The store is then as good as synced.
		for h.store.DiskStats().Failure != nil {
			time.Sleep(time.Second)
			synctest.Wait()
		}
		h.store.Sweep()
		if errors.Is(err, ErrUncertain) {
			h.promise(true)
		}
	}
	require.Equal(h.t, h.current(), contents(h.store))
}

func (h *history) sweep() {
	now := h.clock.Load()
	h.do(state{h.current().expired(now), now}, func(s *Store) error {
		s.Sweep()
		return nil
	})
}

func (h *history) step() {
	next, now := h.current().clone(), h.clock.Load()
	switch kind := h.random.IntN(40); {
	case kind < 5:
		h.clock.Add(1)
		h.sweep()
	case kind < 9:
		transaction := drawTransaction(h.random, next, now)
		h.do(state{model: next}, transaction)
	case kind == 9:
		h.do(state{model: model{}}, (*Store).FlushAll)
	case kind == 10 && h.saved == nil:
		h.saved, h.savedState = snapshotOf(h.store.Store), next
	case kind == 10:
		h.do(state{h.savedState.expired(now), now}, func(s *Store) error {
			defer s.Sweep()
			return s.Restore(bytes.NewReader(h.saved))
		})
	case kind == 11:
		h.conclude(h.store.Sync(), true)
	case kind == 12:
		h.conclude(h.store.Compact(), true)
	case kind == 13:
		time.Sleep(time.Second)
		synctest.Wait()
		h.conclude(nil, !h.faulty())
	case kind == 14:
		h.close()
		h.locked(func() { h.noteCrashes("after Close") })
		h.resume(h.crashes[len(h.crashes)-2])
	case kind < 18 && !h.faulty():
		recent := h.crashes[max(len(h.crashes)-8, 0):]
		h.disk.Before(nil)
		require.NoError(h.t, h.store.Close())
		h.resume(pick(h.random, recent))
	default:
		call := drawCall(h.random, next, now)
		h.do(state{model: next}, func(s *Store) error { return call(s) })
	}
}

func (h *history) close() {
	if err := h.store.Close(); err == nil {
		h.promise(true)
	} else {
		require.True(h.t, h.faulty() && errors.Is(err, h.fault), "%v", err)
	}
}

func (h *history) options(clock *handClock) Options {
	options := manual(clock)
	options.Sync, options.OnExpired = h.mode, noteExpiry
	return options
}

// recovered opens what a crash left, under a clock that has stepped back before
// every deadline, and returns the state that it has and that state's index.
func (h *history) recovered(c crash) (model, int) {
	s, err := open(c.disk.AfterKill(), h.options(at(0)), tiny)
	require.NoError(h.t, err, c.what)
	s.Sweep()
	got := contents(s)
	require.NoError(h.t, s.Close())
	for i := len(c.states) - 1; i >= c.first; i-- {
		want := c.states[i]
		if got.equal(want.model) || i > c.first && want.sweptAt != 0 && got.expired(want.sweptAt).equal(want.model) {
			return got, i
		}
	}
	require.Equal(h.t, c.states[c.first].model, got, "after %s, the store is in none of %d states", c.what, len(c.states)-c.first)
	return nil, 0
}

// resume goes on from a crash, so that recovery is crashed too.
func (h *history) resume(c crash) {
	got, index := h.recovered(c)
	h.locked(func() {
		h.states = append(slices.Clip(c.states[:index+1]), state{model: got})
		h.returned, h.synced = len(h.states)-1, min(c.synced, index)
	})
	h.open(c.disk.AfterKill())
}

func (h *history) open(d *simdisk.Disk) {
	now := h.clock.Load()
	h.clock.Store(0) // so that the state stays until the sweep below
	h.disk = d
	d.Before(h.beforeOp)
	var err error
	for h.store, err = open(d, h.options(h.clock), tiny); err != nil; h.store, err = open(d, h.options(h.clock), tiny) {
		require.True(h.t, h.faulty() && errors.Is(err, h.fault), "%v", err)
	}
	s := h.store
	if h.random.IntN(2) == 0 { // as a long transaction is
		s.journal.core.Group.SquashAfter = 0
	}
	h.t.Cleanup(func() { _ = s.Close() })
	h.conclude(nil, true)
	h.clock.Store(now)
	h.sweep()
}

// run returns how many operations the history took.
func (h *history) run(steps int) (ops int) {
	h.open(simdisk.New())
	for i := 0; i < steps && (!h.faulty() || ops < h.faultTo+30); i++ {
		h.step()
		h.locked(func() { ops = h.ops })
	}
	h.locked(func() { h.noteCrashes("at the end") })
	h.close()
	for _, c := range h.crashes {
		h.recovered(c)
	}
	return h.ops
}

func TestACrashAtEveryStep(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		for seed := range uint64(3 * *soak / thinning()) {
			synctest.Test(t, func(t *testing.T) { newHistory(t, mode, seed).run(100) })
		}
	})
}

func TestAFailureOfEveryOperation(t *testing.T) { failEveryOperation(t, syscall.EIO, 0) }

func TestAFullDiskAtEveryOperation(t *testing.T) { failEveryOperation(t, syscall.ENOSPC, 1000) }

func failEveryOperation(t *testing.T, fault error, firstSeed uint64) {
	const steps = 30
	forModes(t, func(t *testing.T, mode Sync) {
		for seed := firstSeed; seed < firstSeed+uint64(*soak); seed++ {
			// The last history ends before its fault.
			for n, ops := 1, 1; n <= ops; n += thinning() {
				synctest.Test(t, func(t *testing.T) {
					h := newHistory(t, mode, seed)
					h.faultFrom, h.faultTo, h.fault = n, n+[]int{1, 1, 2, 9}[(n+int(seed))%4], fault
					ops = h.run(steps)
				})
			}
		}
	})
}
