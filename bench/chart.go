package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/workload"
)

// The chart's geometry, in pixels.
const (
	margin     = 20
	panelWidth = 290
	labelWidth = 72
	longestBar = 140
	lineHeight = 21
)

// writeChart draws a line of panels for each size: reads, 90/10 and writes of fields.
func writeChart(path string, times *harness.Table, sizes []int) error {
	ops, panelHeight := []op{reads, mixed, writes}, (len(caches)+2)*lineHeight
	var panels bytes.Buffer
	for y, n := range sizes {
		for x, op := range ops {
			w := workload.Fields(n)
			fmt.Fprintf(&panels, "<g transform=\"translate(%d %d)\">\n<text y=\"13\" font-weight=\"bold\">%s</text>\n",
				margin+x*panelWidth, margin+y*panelHeight, rowName(w, op.name))
			if !drawBars(&panels, times, rowName(w, pass{uniform, op, 1}.String())) {
				return errors.New("no chart: it needs every peer's uniform rows of fields with one goroutine")
			}
			panels.WriteString("</g>\n")
		}
	}
	height := 2*margin + len(sizes)*panelHeight
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#24292f">
<title>wilt beside its peers; shorter bars are better</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s<text x="%[4]d" y="%[5]d" fill="#57606a">Time per call, with a TTL on each field, uniform access and one goroutine. Shorter is better.</text>
</svg>
`, 2*margin+len(ops)*panelWidth, height, &panels, margin, height-margin), 0o644)
}

// drawBars gives each panel a linear scale of its own.
func drawBars(out *bytes.Buffer, times *harness.Table, row string) (complete bool) {
	var longest float64
	for _, side := range caches {
		median, measured := times.Median(row, side)
		if !measured {
			return false
		}
		longest = max(longest, median)
	}
	for i, side := range caches {
		colour := "#afb8c1"
		if side == wilt {
			colour = "#2da44e"
		}
		median, _ := times.Median(row, side)
		top, length := (i+1)*lineHeight+2, longestBar*median/longest
		fmt.Fprintf(out, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/><text x="%.1f" y="%[1]d">%[8]s</text>`+"\n",
			top+12, side, labelWidth, top, length, colour, labelWidth+length+5, harness.Nanoseconds.Format(median))
	}
	return true
}
