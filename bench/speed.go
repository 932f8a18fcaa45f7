package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"runtime/debug"
	"slices"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

// load is the order in which entries are asked for.
type load struct {
	name string
	tape func(workload.Workload) workload.Tape
}

// op is a kind of call.
type op struct {
	name string
	of   func(*caller) func() error
}

var (
	uniform = load{"uniform", workload.Workload.Uniform}
	zipf    = load{"Zipf", workload.Workload.Zipf}
	loads   = []load{uniform, zipf}

	reads      = op{"reads", func(c *caller) func() error { return c.get }}
	mixed      = op{"90/10", func(c *caller) func() error { return c.mix }}
	writes     = op{"writes", func(c *caller) func() error { return c.set }}
	replaces   = op{"read then write", func(c *caller) func() error { return c.replace }}
	ttlChanges = op{"TTL changes", func(c *caller) func() error { return c.expire }}
)

// pass is one timed stretch of calls.
type pass struct {
	load       load
	op         op
	goroutines int
}

func (p pass) String() string {
	return fmt.Sprintf("%s, %s ×%s", p.load.name, p.op.name, harness.Count(p.goroutines))
}

// headline returns its passes with the reads first, so that they find the strings that
// were loaded and do not pay for a writer's garbage.
func headline(loads ...load) (passes []pass) {
	for _, op := range []op{reads, mixed, writes} {
		for _, load := range loads {
			passes = append(passes, pass{load, op, 1}, pass{load, op, 2})
		}
	}
	return passes
}

func speedParts(n int) []part {
	return []part{timing(workload.Fields(n), headline(loads...)...), timing(workload.Strings(n), headline(loads...)...)}
}

// callParts has other calls, and the shapes that suit wilt least.
func callParts(n int) []part {
	return []part{
		timing(workload.Fields(n), pass{uniform, ttlChanges, 1}, pass{uniform, mixed, 1000}, pass{uniform, replaces, 1}),
		timing(workload.OneHash(n/100), pass{uniform, reads, 2}, pass{uniform, writes, 2}),
		timing(workload.LargeFields(n/10), pass{uniform, reads, 2}, pass{uniform, replaces, 2}),
	}
}

func timing(w workload.Workload, passes ...pass) part {
	return part{w, caches, func(t *trial) error { return t.time(passes) }}
}

// time records, for each pass, the elapsed time over the calls of all its goroutines.
func (t *trial) time(passes []pass) error {
	passes = slices.DeleteFunc(passes, func(p pass) bool { return !t.Rows.MatchString(rowName(t.work, p.String())) })
	if len(passes) == 0 {
		return nil
	}
	p, err := t.load(peer.Config{})
	if err != nil {
		return err
	}
	defer p.Close()
	const smallestHeapGoal = 4 << 20
	own := max(liveHeap(), smallestHeapGoal)

	for _, pass := range passes {
		debug.SetGCPercent(-1)
		tape := pass.load.tape(t.work)
		calls := make([]func() error, pass.goroutines)
		for i := range calls {
			calls[i] = pass.op.of(newCaller(p, t.work, tape, tape.Len()/len(calls)*i))
		}
		// Collect as often as the peer alone would: the tape must not be ballast.
		runtime.GC()
		debug.SetGCPercent(int(100 * own / max(heap(), smallestHeapGoal)))

		_, warmUpErr := harness.Rate(t.Window/8, calls...)
		rate, err := harness.Rate(t.Window, calls...)
		if err := errors.Join(warmUpErr, err, holds(p, t.work.Entries)); err != nil {
			return fmt.Errorf("%s: %w", pass, err)
		}
		t.recordTime(pass.String(), 1e9/rate)
	}
	return nil
}

// geometricMeans sums up wilt's leads in the headline, wherever all six passes were measured.
func geometricMeans(times *harness.Table, sizes []int) *harness.Table {
	means := &harness.Table{Heading: "Geometric mean against the best peer"}
	add := func(column string, n int, load load, workloads ...workload.Workload) {
		product, count := 1.0, 0.0
		for _, w := range workloads {
			for _, pass := range headline(load) {
				lead, measured := times.Median(rowName(w, pass.String()), harness.LeadColumn)
				if !measured {
					return
				}
				product, count = product*lead, count+1
			}
		}
		means.Add(harness.Count(n)+" entries, "+load.name, column, math.Pow(product, 1/count), harness.Times)
	}
	for _, n := range sizes {
		for _, load := range loads {
			add("Fields", n, load, workload.Fields(n))
			add("Strings", n, load, workload.Strings(n))
			add("Both", n, load, workload.Fields(n), workload.Strings(n))
		}
	}
	return means
}
