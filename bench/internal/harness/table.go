package harness

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// Unit says how a figure is printed, and whether more of it is better.
type Unit string

// The units. Less is better for the first two, which are printed in the multiple that fits.
const (
	Nanoseconds Unit = " ns"
	Bytes       Unit = " B"
	PerSecond   Unit = "/s"
	Percent     Unit = " %"
	Times       Unit = "×"
)

// LeadColumn is the column that [Table.Compare] adds.
const LeadColumn = "Against the best peer"

// Table collects samples, and shows the median of each cell's. Rows and columns
// keep the order of their first samples.
type Table struct {
	Heading string // of the column that names the rows

	rows, columns []string
	cells         map[[2]string]cell
}

type cell struct {
	unit    Unit
	samples []float64
}

// Add records one sample.
func (t *Table) Add(row, column string, value float64, unit Unit) {
	if t.cells == nil {
		t.cells = map[[2]string]cell{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	at := [2]string{row, column}
	t.cells[at] = cell{unit, append(t.cells[at].samples, value)}
}

// Median returns a cell's figure, and whether it has one.
func (t *Table) Median(row, column string) (float64, bool) {
	sorted := slices.Sorted(slices.Values(t.cells[[2]string{row, column}].samples))
	if len(sorted) == 0 {
		return 0, false
	}
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2, true
}

// Compare adds [LeadColumn], which says how many times as good a side is as the best
// of the other columns. A figure below 1 is a loss.
func (t *Table) Compare(side string) {
	for _, row := range t.rows {
		ours, measured := t.Median(row, side)
		unit := t.cells[[2]string{row, side}].unit
		lead := math.Inf(1)
		for _, column := range t.columns {
			switch theirs, ok := t.Median(row, column); {
			case !ok || !measured || column == side:
			case unit == Nanoseconds || unit == Bytes:
				lead = min(lead, theirs/ours)
			default:
				lead = min(lead, ours/theirs)
			}
		}
		if lead < math.Inf(1) {
			t.Add(row, LeadColumn, lead, Times)
		}
	}
}

// String returns Markdown, padded so that it also reads well in a terminal.
func (t *Table) String() string {
	var text strings.Builder
	padded := tabwriter.NewWriter(&text, 0, 0, 1, ' ', 0)
	line := func(first string, rest []string) {
		fmt.Fprintf(padded, "| %s\t| %s\t|\n", strings.ReplaceAll(first, "|", `\|`), strings.Join(rest, "\t| "))
	}
	line(t.Heading, t.columns)
	line("---", slices.Repeat([]string{"--:"}, len(t.columns)))
	for _, row := range t.rows {
		figures := make([]string, len(t.columns))
		for i, column := range t.columns {
			if value, ok := t.Median(row, column); ok {
				figures[i] = t.cells[[2]string{row, column}].unit.Format(value)
			}
		}
		line(row, figures)
	}
	_ = padded.Flush() // a Builder takes every write
	return text.String()
}

var multiples = map[Unit]struct {
	step  float64
	units []Unit
}{
	Nanoseconds: {1000, []Unit{" µs", " ms", " s"}},
	Bytes:       {1024, []Unit{" KiB", " MiB", " GiB"}},
}

// Format returns a figure with about three digits, and its unit.
func (u Unit) Format(value float64) string {
	m, least := multiples[u], 1.0
	if u == Bytes {
		least = 10 // 1,100 B says more than 1.07 KiB
	}
	for _, larger := range m.units {
		if value >= least*m.step {
			value, u = value/m.step, larger
		}
	}
	switch size := math.Abs(value); {
	case size >= 100:
		return Count(int(math.Round(value))) + string(u)
	case size >= 10 || u == Percent:
		return fmt.Sprintf("%.1f%s", value, u)
	default:
		return fmt.Sprintf("%.2f%s", value, u)
	}
}

// Count returns n with commas between its thousands.
func Count(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Count(n/1000), n%1000)
}
