package store_test

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
)

// action is one atomic step of a concurrent history, with its twin on the
// reference. Each returns what it observed.
type action struct {
	name        string
	onStore     func(*store.Store) string
	onReference func(*reference) string
}

// yieldingClock gives the other goroutines their turn in the middle of a call,
// between its reading of the time and its use of it.
type yieldingClock struct{ *handClock }

func (c yieldingClock) Now() time.Time {
	defer runtime.Gosched()
	return c.handClock.Now()
}

// A call reads the clock under its lock, and takes effect at that reading.
func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	for seed := range uint64(scaled(120, 40)) {
		history, heard := runHistory(t, seed)
		model := referenceModel
		if seed%7 < 2 { // checking events is slow
			model, history = withEvents(history, heard)
		}
		if porcupine.CheckOperations(model, history) {
			continue
		}
		for _, op := range history {
			t.Logf("client %d, from %d to %d: %s: %.200s", op.ClientId, op.Call, op.Return, op.Input.(action).name, op.Output)
		}
		require.Fail(t, "not linearizable", "seed %d", seed)
	}
}

func TestTheCheckerRefusesAStaleRead(t *testing.T) {
	a := args{key: "a", value: "1"}
	set, get := callAction(operationNamed("Set"), a), callAction(operationNamed("Get"), a)
	history := []porcupine.Operation{
		{Input: set, Output: set.onReference(newReference(epoch)), Call: 1, Return: 3},
		{Input: get, Output: get.onReference(newReference(epoch)), Call: 2, Return: 5},
	}
	assert.True(t, porcupine.CheckOperations(referenceModel, history))
	history[1].Call = 4
	assert.False(t, porcupine.CheckOperations(referenceModel, history))
}

var referenceModel = porcupine.Model{
	Init: func() any { return newReference(epoch) },
	Step: func(state, input, output any) (bool, any) {
		next := state.(*reference).clone()
		observed := input.(action).onReference(next)
		next.told, next.expired = nil, 0
		return observed == output, next
	},
	Equal: reflect.DeepEqual,
}

// withEvents also demands an order of the calls in which the reference tells
// just the events that were heard, each once and in its place.
func withEvents(history []porcupine.Operation, heard []told) (porcupine.Model, []porcupine.Operation) {
	got, model := threads(heard), referenceModel
	model.Step = func(state, input, output any) (bool, any) {
		next := state.(*reference).clone()
		before := len(next.told)
		if input.(action).onReference(next) != output {
			return false, next
		}
		if next.expired = 0; len(next.told) == before {
			return true, next
		}
		// By key, so that calls on different keys reach one state in either order.
		slices.SortStableFunc(next.told, func(a, b told) int { return strings.Compare(a.Key, b.Key) })
		for name, want := range threads(next.told) {
			if len(want) > len(got[name]) || !reflect.DeepEqual(want, got[name][:len(want)]) {
				return false, next
			}
		}
		return true, next
	}
	count := action{name: "count events", onReference: func(r *reference) string { return strconv.Itoa(len(r.told)) }}
	last := porcupine.Operation{Input: count, Output: strconv.Itoa(len(heard)), Call: math.MaxInt64 - 1, Return: math.MaxInt64}
	return model, append(slices.Clip(history), last)
}

func TestTheCheckerRefusesALostOrDoubledEvent(t *testing.T) {
	history, heard := runHistory(t, 0)
	last := len(heard) - 1
	assert.True(t, porcupine.CheckOperations(withEvents(history, heard)))
	assert.False(t, porcupine.CheckOperations(withEvents(history, heard[:last])))
	assert.False(t, porcupine.CheckOperations(withEvents(history, append(heard, heard[last]))))
}

func runHistory(t *testing.T, seed uint64) (all []porcupine.Operation, heard []told) {
	const clients, steps = 4, 60
	clock := newHandClock(epoch)
	options := store.Options{Clock: yieldingClock{clock}, ManualSweep: seed%2 == 0}
	if seed%5 < 2 {
		options.MaxBytes, options.Eviction = 1<<30, []store.Eviction{store.EvictLRU, store.EvictCold}[seed%5]
	}
	s := must(store.NewWithLayout(options, []int{1, 2, 64}[seed%3], 0))
	defer s.Close()
	s.Subscribe(allCauses, func(e store.Event) { heard = append(heard, toldOf(e)) })

	var ticks atomic.Int64
	var histories [clients][]porcupine.Operation
	var running sync.WaitGroup
	for client := range clients {
		d := dice{rand.New(rand.NewPCG(seed, uint64(client))), someKeys[:3], someFields[:4], epoch}
		running.Go(func() {
			for range steps {
				d.now = clock.milli.Load()
				act := d.action(clock)
				op := porcupine.Operation{ClientId: client, Input: act, Call: ticks.Add(1)}
				op.Output = act.onStore(s)
				op.Return = ticks.Add(1)
				histories[client] = append(histories[client], op)
				runtime.Gosched()
			}
		})
	}
	running.Wait()
	s.Sweep()
	require.NoError(t, s.Check())
	for _, history := range histories {
		all = append(all, history...)
	}
	return all, heard
}

var (
	atomicOperations = operationsWithout(stepwise)
	keyedOperations  = operationsWithout(stepwise | global)
)

func (d dice) action(clock *handClock) action {
	switch roll := d.IntN(100); {
	case roll < 64:
		return callAction(d.operation(atomicOperations), d.args())
	case roll < 67:
		a := d.args()
		for i := range 60 {
			a.fields = append(a.fields, numbered("f", i))
		}
		return callAction(operationNamed("HMSet"), a)
	case roll < 82:
		milli := 1 + d.Int64N(4)
		return action{
			fmt.Sprint("clock +", milli),
			func(*store.Store) string { clock.milli.Add(milli); return "" },
			func(r *reference) string { r.moveTo(r.now + milli); return "" },
		}
	case roll < 93:
		return d.txAction()
	case roll < 96:
		return saveAction(clock)
	case roll < 97:
		return restoreAction
	default:
		return action{"Sweep", func(s *store.Store) string { s.Sweep(); return "" }, func(*reference) string { return "" }}
	}
}

func callAction(op operation, a args) action {
	return action{
		fmt.Sprint(op.name, " ", a),
		func(s *store.Store) string { return op.run(s, a).String() },
		func(r *reference) string { return op.run(r, a).String() },
	}
}

func (d dice) txAction() action {
	d.keys = []string{pick(d, d.keys...), pick(d, d.keys...)}
	outcome := pick(d, nil, nil, errAbort)
	name := fmt.Sprint("Update, returning ", outcome)
	var body []func(target) reply
	for range 1 + d.IntN(4) {
		op, a := d.operation(keyedOperations), d.args()
		name += fmt.Sprint("; ", op.name, " ", a)
		body = append(body, func(c target) reply { return op.run(c, a) })
	}
	run := func(c target) (observed string) {
		for _, call := range body {
			observed += call(c).String()
		}
		return observed
	}
	return action{
		name,
		func(s *store.Store) (observed string) {
			err := s.Update(d.keys, func(tx *store.Tx) error { observed = run(tx); return outcome })
			return fmt.Sprint(observed, err)
		},
		func(r *reference) string {
			if outcome != nil {
				r = r.clone()
			}
			return fmt.Sprint(run(r), outcome)
		},
	}
}

// saveAction observes a snapshot as of the end of the Save. Earlier, it would show
// which of the due entries had been removed.
func saveAction(clock *handClock) action {
	var end int64
	return action{
		"Save",
		func(s *store.Store) string {
			snapshot := snapshotOf(s)
			end = clock.milli.Load()
			copied := must(store.New(store.Options{Clock: newHandClock(end), ManualSweep: true}))
			defer copied.Close()
			err := copied.Restore(bytes.NewReader(snapshot))
			return fmt.Sprint(must(contentsOf(copied)), err)
		},
		func(r *reference) string {
			copied := r.clone()
			copied.moveTo(end)
			return fmt.Sprint(contentsOf(copied))
		},
	}
}

var restoreAction = func() action {
	saved := newReference(epoch)
	s := must(store.New(store.Options{Clock: newHandClock(epoch), ManualSweep: true}))
	defer s.Close()
	d := dice{rand.New(rand.NewPCG(1, 1)), someKeys[:3], someFields[:4], epoch}
	for range 12 {
		op, a := operationNamed("HSet"), d.args()
		op.run(s, a)
		op.run(saved, a)
	}
	snapshot := snapshotOf(s)
	return action{
		"Restore",
		func(s *store.Store) string { return fmt.Sprint(s.Restore(bytes.NewReader(snapshot))) },
		func(r *reference) string { r.restore(saved); return fmt.Sprint(nil) },
	}
}()
