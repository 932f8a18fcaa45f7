package main

import (
	"bytes"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"
	"text/tabwriter"
)

// grid returns the table as text, headings first, and a paragraph to go below.
func grid(t table, o options) (lines [][]string, summary string) {
	peers := t.peers()
	lines = append(lines, slices.Concat([]string{"workload", "row"}, peers, []string{"vs otter", "target"}))
	var judged, missed int
	for _, r := range t {
		line := []string{r.workload, r.name}
		for _, p := range peers {
			line = append(line, r.cell(p))
		}
		lead := ""
		if ratio := r.lead("otter"); ratio > 0 && !math.IsInf(ratio, 0) {
			lead = number(ratio) + "x"
		}
		verdicts, misses := t.verdicts(r)
		judged, missed = judged+len(verdicts), missed+misses
		lines = append(lines, append(line, lead, strings.Join(verdicts, "; ")))
	}
	summary = fmt.Sprintf("Targets: %d met, %d missed. Medians, ± half the range where there are several samples; above 1x wilt is better.\n"+
		"%s %s/%s, GOMAXPROCS %d, -entries %d -time %s.\n", judged-missed, missed,
		runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0), o.entries, o.window)
	if o.entries != targetEntries {
		summary += fmt.Sprintf("The targets were set for -entries %d.\n", targetEntries)
	}
	return lines, summary
}

func writeText(out io.Writer, t table, o options) error {
	lines, summary := grid(t, o)
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(columns, strings.Join(line, "\t"))
	}
	fmt.Fprint(columns, "\n", summary)
	return columns.Flush()
}

func markdown(t table, o options) []byte {
	lines, summary := grid(t, o)
	var out bytes.Buffer
	for i, line := range lines {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(line, " | "))
		if i == 0 {
			fmt.Fprintf(&out, "|---|---|%s---|\n", strings.Repeat("--:|", len(line)-3))
		}
	}
	fmt.Fprint(&out, "\n", summary)
	return out.Bytes()
}
