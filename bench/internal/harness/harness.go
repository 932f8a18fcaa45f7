// Package harness is what the benchmarks share: their flags, the turns that the
// sides take, a table of medians, and the starting of a server.
//
//	table := harness.Table{Heading: "Jobs"}
//	for side := range options.Turns("wilt", "other") {
//		rate, err := measure(side)
//		if err != nil {
//			return err
//		}
//		table.Add("Added", side, rate, harness.PerSecond)
//	}
//	table.Compare("wilt")
//	return options.Print(out, &table)
package harness

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"iter"
	"os"
	"os/signal"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"syscall"
)

// Main runs a benchmark until it ends or is interrupted, and exits with status 1 if it fails.
func Main(run func(ctx context.Context, args []string, out io.Writer) error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Args[1:], os.Stdout)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "failed:", err)
		os.Exit(1)
	}
}

// Options holds the flags that every benchmark has.
type Options struct {
	Rounds int
	Rows   *regexp.Regexp
	Sides  []string // all of them, if it is empty
}

// Parse adds -rounds, -rows and -sides to a benchmark's own flags, and parses args.
func Parse(flags *flag.FlagSet, args []string, sides ...string) (Options, error) {
	o := Options{Rows: new(regexp.Regexp)}
	flags.IntVar(&o.Rounds, "rounds", 5, "how many times each side is measured")
	flags.TextVar(o.Rows, "rows", regexp.MustCompile(""), "measure only the rows that match this `regexp`")
	chosen := flags.String("sides", "", "measure only this `list` out of "+strings.Join(sides, ","))
	if err := flags.Parse(args); err != nil {
		return o, err
	}
	if flags.NArg() > 0 {
		return o, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	}
	if o.Rounds < 1 {
		return o, errors.New("-rounds must be positive")
	}
	for name := range strings.FieldsFuncSeq(*chosen, func(r rune) bool { return r == ',' || r == ' ' }) {
		i := slices.IndexFunc(sides, func(side string) bool { return strings.EqualFold(side, name) })
		if i < 0 {
			return o, fmt.Errorf("-sides: %q is not one of %s", name, strings.Join(sides, ","))
		}
		o.Sides = append(o.Sides, sides[i])
	}
	return o, nil
}

// Turns yields each of the sides that were chosen, once a round. The order reverses
// after each round, so that a busy spell of the machine is shared out.
func (o Options) Turns(sides ...string) iter.Seq[string] {
	return func(yield func(string) bool) {
		order := slices.DeleteFunc(slices.Clone(sides), func(side string) bool {
			return len(o.Sides) > 0 && !slices.Contains(o.Sides, side)
		})
		for range o.Rounds {
			for _, side := range order {
				if !yield(side) {
					return
				}
			}
			slices.Reverse(order)
		}
	}
}

// Print writes the tables that have rows as Markdown, and then what they were measured on.
func (o Options) Print(out io.Writer, tables ...*Table) error {
	var text strings.Builder
	for _, t := range tables {
		if len(t.rows) > 0 {
			fmt.Fprintln(&text, t)
		}
	}
	if text.Len() == 0 {
		return errors.New("nothing was measured: no row has that name and side")
	}
	runs := fmt.Sprintf("Medians of %d runs", o.Rounds)
	if o.Rounds == 1 {
		runs = "One run"
	}
	_, err := fmt.Fprintf(out, "%s%s on %d cores of %s, with %s on %s.\n", &text, runs, runtime.GOMAXPROCS(0), processor(), runtime.Version(), runtime.GOOS)
	return err
}

// processor returns the model's name where the system tells it, and else the architecture.
func processor() string {
	if name := procValue("/proc/cpuinfo", "model name"); name != "" {
		return name
	}
	return runtime.GOARCH
}

// procValue returns a value from a file of "name: value" lines, or "" if there is none.
func procValue(path, name string) string {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		if label, value, _ := strings.Cut(line, ":"); strings.TrimSpace(label) == name {
			return strings.TrimSpace(value)
		}
	}
	return ""
}
