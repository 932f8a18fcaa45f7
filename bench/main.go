// Bench compares wilt with phuslu/lru, otter, freecache, theine and Redis, and prints
// Markdown tables. README.md describes the method.
//
//	go -C bench run .
//	go -C bench run . -sizes 10000 -rows 'fields, uniform' -sides wilt,phuslu
//	go -C bench run . -measure memory
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/workload"
)

const (
	wilt = "wilt"
	// baseline is wilt as another build of this program has it.
	baseline = "baseline"

	minEntries = 10_000
)

var (
	caches   = []string{wilt, "phuslu", "otter", "freecache", "theine"}
	allSides = append(slices.Clone(caches), redisSide, wiltLRU, wiltInHeap, baseline)
)

// part is an experiment on one workload, which records one or more rows.
type part struct {
	workload workload.Workload
	sides    []string
	run      func(*trial) error
}

// measures holds the parts of each table, for a number of entries.
var measures = map[string]func(entries int) []part{
	"speed":    speedParts,
	"calls":    callParts,
	"memory":   memoryParts,
	"expiry":   expiryParts,
	"pauses":   pauseParts,
	"hits":     hitParts,
	"evicting": evictingParts,
}

func main() {
	if request, isChild := os.LookupEnv(trialVariable); isChild {
		harness.Main(func(ctx context.Context, _ []string, out io.Writer) error { return serveTrial(ctx, request, out) })
	} else {
		harness.Main(run)
	}
}

type config struct {
	harness.Options
	measure, baseline, svg string
	sizes                  []int
	window                 time.Duration
	traces                 []traceCase
}

func parse(args []string) (c config, err error) {
	known := strings.Join(slices.Sorted(maps.Keys(measures)), ", ")
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	flags.StringVar(&c.measure, "measure", "speed", "one of "+known)
	sizes := flags.String("sizes", "", "a `list` of numbers of entries (default 1000000, and for speed also 10000)")
	flags.DurationVar(&c.window, "time", 125*time.Millisecond, "how long one timed pass runs; other waits scale with it")
	flags.StringVar(&c.baseline, "baseline", "", "compare wilt with wilt in this other build of the benchmark, in place of the peers")
	flags.StringVar(&c.svg, "svg", "", "for speed: also write a chart to this `file`")
	flags.Func("trace", "for hits and evicting: a file of one id a line, and cache sizes, as `PATH:ENTRIES,...`; may be repeated", func(s string) error {
		cases, err := parseTrace(s)
		c.traces = append(c.traces, cases...)
		return err
	})
	if c.Options, err = harness.Parse(flags, args, allSides...); err != nil {
		return c, err
	}
	switch {
	case measures[c.measure] == nil:
		return c, fmt.Errorf("-measure must be one of %s", known)
	case c.window < time.Millisecond:
		return c, errors.New("-time must be 1ms or more")
	case c.svg != "" && c.measure != "speed":
		return c, errors.New("-svg needs -measure speed")
	case *sizes == "" && c.measure == "speed":
		*sizes = "1000000,10000"
	case *sizes == "":
		*sizes = "1000000"
	}
	for size := range strings.SplitSeq(*sizes, ",") {
		entries, err := strconv.Atoi(size)
		if err != nil || entries < minEntries || entries > workload.MaxEntries {
			return c, fmt.Errorf("-sizes must be from %d to %d, not %q", minEntries, workload.MaxEntries, size)
		}
		c.sizes = append(c.sizes, entries)
	}
	return c, nil
}

// run measures and reports. A failed trial fails the run, but does not cost the others' results.
func run(ctx context.Context, args []string, out io.Writer) error {
	c, err := parse(args)
	if err != nil {
		return err
	}
	table := &harness.Table{Heading: "Case"}
	var failures []error
	for _, entries := range c.sizes {
		for i, p := range measures[c.measure](entries) {
			fmt.Fprintln(os.Stderr, "measuring", c.measure, "on", p.workload.Name)
			if c.baseline != "" {
				p.sides = []string{wilt, baseline}
			}
			for side := range c.Turns(p.sides...) {
				t := trial{Measure: c.measure, Entries: entries, Part: i, Side: side, Rows: c.Rows, Window: c.window, Traces: c.traces}
				samples, err := t.spawn(ctx, c.baseline)
				if ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					failures = append(failures, fmt.Errorf("%s, %s: %w", p.workload.Name, side, err))
				}
				for _, s := range samples {
					table.Add(s.Row, side, s.Value, s.Unit)
				}
			}
		}
	}
	if c.measure != "hits" { // where several of the sides are wilt
		table.Compare(wilt)
	}
	failures = append(failures, c.Print(out, geometricMeans(table, c.sizes), table))
	if c.svg != "" {
		failures = append(failures, writeChart(c.svg, table, c.sizes))
	}
	return errors.Join(failures...)
}
