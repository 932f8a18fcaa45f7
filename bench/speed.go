package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

const (
	rowMix = "90/10"
	// The goroutines of a busy service. They need a longer sample, in which many are
	// preempted.
	crowd, throng = 64, 1000
)

var errMiss = errors.New("an operation missed a live entry")

// caller is one goroutine's source of operations, each of which reports a hit.
type caller struct {
	peer   peer.Peer
	work   workload.Workload
	tape   workload.Tape
	random rand.PCG
	_      [64]byte // keeps two callers off one cache line
}

func newCaller(p peer.Peer, w workload.Workload, tape workload.Tape, position int) *caller {
	tape.Seek(position)
	return &caller{peer: p, work: w, tape: tape, random: *rand.NewPCG(rand.Uint64(), 0)}
}

func (c *caller) get() bool {
	value, hit := c.peer.Get(c.tape.Next())
	return hit && len(value) == c.work.ValueSize
}

// set cannot see a miss, which shows afterwards as an entry too many.
func (c *caller) set() bool { return c.write(c.tape.Next()) }

func (c *caller) write(key, field string) bool {
	random := c.random.Uint64()
	ttl := c.work.TTL(random)
	return c.peer.Set(key, field, c.work.Value(ttl, random), ttl) == nil
}

// replace writes a value that has just been read, which wilt cannot overwrite in place.
func (c *caller) replace() bool {
	key, field := c.tape.Next()
	_, hit := c.peer.Get(key, field)
	return c.write(key, field) && hit
}

func (c *caller) expire() bool {
	key, field := c.tape.Next()
	return c.peer.Expire(key, field, c.work.TTL(c.random.Uint64()))
}

func (c *caller) mix() bool {
	if c.random.Uint64()%10 == 0 {
		return c.set()
	}
	return c.get()
}

type speedCase struct {
	row        string
	op         func(*caller) bool
	zipf       bool
	goroutines int
}

// speedCases puts the reads first, so that they find the strings that were
// loaded and do not pay for a writer's garbage.
func speedCases(t *trial) (cases []speedCase) {
	prefix := "H"
	if t.Workload.Flat() {
		prefix = ""
	}
	for _, c := range []speedCase{
		{row: prefix + "Get", op: (*caller).get},
		{row: "Zipf " + prefix + "Get", op: (*caller).get, zipf: true},
		{row: prefix + "Expire", op: (*caller).expire},
		{row: rowMix, op: (*caller).mix},
		{row: "Zipf 90/10", op: (*caller).mix, zipf: true},
		{row: prefix + "Set", op: (*caller).set},
		{row: prefix + "Get then " + prefix + "Set", op: (*caller).replace},
	} {
		if c.zipf && t.Workload.Name != "small" || t.Workload.Name == "hot-wide" && c.row != rowMix {
			continue
		}
		goroutines := slices.Compact([]int{1, runtime.GOMAXPROCS(0)})
		if c.row == rowMix && slices.Contains([]string{"small", "hot", "hot-wide"}, t.Workload.Name) {
			goroutines = append(slices.DeleteFunc(goroutines, func(n int) bool { return n == crowd }), crowd, throng)
		}
		for _, n := range goroutines {
			if row := speedRow(c.row, n); t.Rows.MatchString(row) {
				cases = append(cases, speedCase{row, c.op, c.zipf, n})
			}
		}
	}
	return cases
}

func speedRow(op string, goroutines int) string { return fmt.Sprintf("%s x%d", op, goroutines) }

// measureSpeed records elapsed time over the operations of all goroutines.
func measureSpeed(t *trial) error {
	cases := speedCases(t)
	if len(cases) == 0 {
		return nil
	}
	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()

	own := liveHeap()
	uniform := t.Workload.Uniform()
	var zipf workload.Tape
	if slices.ContainsFunc(cases, func(c speedCase) bool { return c.zipf }) {
		zipf = t.Workload.Zipf()
	}
	// Collect as often as the peer alone would: the tapes must not be ballast.
	const smallestHeapGoal = 4 << 20
	debug.SetGCPercent(int(100 * max(own, smallestHeapGoal) / max(liveHeap(), smallestHeapGoal)))

	for _, c := range cases {
		tape := uniform
		if c.zipf {
			tape = zipf
		}
		callers := make([]*caller, c.goroutines)
		first := rand.IntN(tape.Len())
		for i := range callers {
			callers[i] = newCaller(p, t.Workload, tape, first+tape.Len()/len(callers)*i)
		}
		_, warmUpErr := race(callers, c.op, t.Window/8)
		window := t.Window
		if c.goroutines >= crowd {
			window *= 3
		}
		perOp, err := race(callers, c.op, window)
		if err := errors.Join(warmUpErr, err, holds(p, t.Workload.Entries)); err != nil {
			return fmt.Errorf("%s: %w", c.row, err)
		}
		t.record(c.row, perOp, nanoseconds)
	}
	runtime.KeepAlive(uniform)
	runtime.KeepAlive(zipf)
	return nil
}

// race runs op on every caller for a while, and returns nanoseconds per call.
func race(callers []*caller, op func(*caller) bool, window time.Duration) (float64, error) {
	const batch = 256 // calls between two looks at the clock
	var calls atomic.Int64
	var missed atomic.Bool
	var running sync.WaitGroup
	start := time.Now()
	for _, c := range callers {
		running.Go(func() {
			var n int64
			for ; n == 0 || time.Since(start) < window; n += batch {
				for range batch {
					if !op(c) {
						missed.Store(true)
					}
				}
			}
			calls.Add(n)
		})
	}
	running.Wait()
	if missed.Load() {
		return 0, errMiss
	}
	return float64(time.Since(start)) / float64(calls.Load()), nil
}
