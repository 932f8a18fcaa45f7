// Bench compares wilt with otter, ttlcache, buntdb, a plain map and Redis, and
// judges the results against wilt's targets. README.md describes the method.
//
//	go -C bench run .
//	go -C bench run . -measures speed -workloads small -peers wilt,otter -rows 'HGet x1'
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/wilt/wilt/bench/internal/workload"
)

func main() {
	serveTrial()
	if err := run(os.Args[1:], os.Stdout, os.Stderr); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// options is the command line. An empty list leaves the choice to each measure.
type options struct {
	measures, workloads, peers []string
	rows                       *regexp.Regexp
	rounds, entries            int
	window                     time.Duration
	tenMillion                 bool
	markdown, svg              string
	traces                     []traceCase
}

func parseOptions(args []string) (options, error) {
	o := options{rows: regexp.MustCompile("")}
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	listFlag(flags, &o.measures, "measures", measureNames())
	listFlag(flags, &o.workloads, "workloads", workloadNames())
	listFlag(flags, &o.peers, "peers", allPeers)
	flags.Func("rows", "only the rows whose name matches this `regexp`", func(s string) (err error) {
		o.rows, err = regexp.Compile(s)
		return err
	})
	flags.Func("trace", "for hitratio and replay: a file of one id a line, and cache sizes, as `PATH:ENTRIES,...`; may be repeated", func(s string) error {
		cases, err := parseTrace(s)
		o.traces = append(o.traces, cases...)
		return err
	})
	flags.IntVar(&o.rounds, "rounds", 0, "processes for every peer and row (default: 5 where a timing has a target, else 1)")
	flags.IntVar(&o.entries, "entries", targetEntries, "size of the workloads; the targets are for the default")
	flags.DurationVar(&o.window, "time", 200*time.Millisecond, "how long one sample of speed runs; other waits scale with it")
	flags.BoolVar(&o.tenMillion, "ten-million", false, "compare ten times the entries (workload huge) with small; needs a few GB")
	flags.StringVar(&o.markdown, "markdown", "", "write the table to this `file`")
	flags.StringVar(&o.svg, "svg", "", "write a chart of the headline rows to this `file`")
	_ = flags.Parse(args) // exits on an error
	switch {
	case flags.NArg() > 0:
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.rounds < 0 || o.window < time.Millisecond:
		return o, errors.New("-rounds must not be negative, nor -time under 1ms")
	case o.entries < minEntries || o.entries > workload.MaxEntries:
		return o, fmt.Errorf("-entries must be from %d to %d", minEntries, workload.MaxEntries)
	}
	if o.tenMillion {
		o.measures = orDefault(o.measures, []string{"speed", "memory", "reclaim", "snapshot"})
		o.workloads = orDefault(o.workloads, []string{"small", "huge"})
		o.peers = orDefault(o.peers, rivals)
	}
	return o, nil
}

// listFlag defines a flag that takes some of the choices, separated by commas.
func listFlag(flags *flag.FlagSet, list *[]string, name string, choices []string) {
	known := strings.Join(choices, ",")
	flags.Func(name, "a `list` out of "+known, func(s string) error {
		*list = strings.Split(s, ",")
		for _, item := range *list {
			if !slices.Contains(choices, item) {
				return fmt.Errorf("%q is not one of %s", item, known)
			}
		}
		return nil
	})
}

func orDefault(chosen, fallback []string) []string {
	if len(chosen) == 0 {
		return fallback
	}
	return chosen
}

// run measures and reports. A failed trial does not cost the others' results,
// but fails the run; a missed target does not.
func run(args []string, out, progress io.Writer) error {
	o, err := parseOptions(args)
	if err != nil {
		return err
	}
	trials := plan(o, progress)
	var results table
	var failures []error
	start := time.Now()
	for i, t := range trials {
		fmt.Fprintf(progress, "[%3d/%d %4.0fs] %s\n", i+1, len(trials), time.Since(start).Seconds(), t)
		samples, err := t.spawn()
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", t, err))
			fmt.Fprintln(progress, "failed:", err)
		}
		results.add(samples)
	}
	if len(results) == 0 {
		return errors.Join(append(failures, errors.New("nothing was measured: no row has this measure, workload, peer and name"))...)
	}
	failures = append(failures, writeText(out, results, o))
	if o.markdown != "" {
		failures = append(failures, os.WriteFile(o.markdown, markdown(results, o), 0o644))
	}
	if o.svg != "" {
		failures = append(failures, writeChart(o.svg, results))
	}
	return errors.Join(failures...)
}
