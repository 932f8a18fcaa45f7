package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
)

// headlines are the chart's panels, all of workload small.
var headlines = []struct{ row, title string }{
	{speedRow("HGet", 1), "Read a field"},
	{speedRow("HSet", 1), "Write a field with a TTL"},
	{speedRow("HExpire", 1), "Change a field's TTL"},
	{rowHeap, "Live memory per field"},
	{rowReclaim, "Reclaim every field"},
	{rowCollection, "Full garbage collection"},
}

// The chart's geometry, in pixels.
const (
	chartColumns = 3
	margin       = 20
	panelWidth   = 290
	labelWidth   = 62
	longestBar   = 150
	lineHeight   = 21
)

// writeChart draws a panel of bars, on a linear scale of its own, for each
// headline that was measured.
func writeChart(path string, t table) error {
	panelHeight := (len(t.peers()) + 2) * lineHeight
	var panels bytes.Buffer
	count := 0
	for _, h := range headlines {
		if r := t.find("small", h.row); r != nil {
			fmt.Fprintf(&panels, "<g transform=\"translate(%d %d)\">\n",
				margin+count%chartColumns*panelWidth, margin+count/chartColumns*panelHeight)
			drawPanel(&panels, h.title, r)
			panels.WriteString("</g>\n")
			count++
		}
	}
	if count == 0 {
		return errors.New("no chart: it shows speed, memory and reclaim on workload small")
	}
	height := 2*margin + (count+chartColumns-1)/chartColumns*panelHeight
	return os.WriteFile(path, fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[2]d" viewBox="0 0 %[1]d %[2]d" font-family="sans-serif" font-size="13" fill="#24292f">
<title>wilt beside its peers; shorter bars are better</title>
<rect width="100%%" height="100%%" fill="#fff"/>
%[3]s<text x="%[4]d" y="%[5]d" fill="#57606a">Hashes of 10 fields with a TTL each, uniform access, one goroutine. Medians; shorter is better. Redis throttles its reclaim.</text>
</svg>
`, 2*margin+chartColumns*panelWidth, height, &panels, margin, height-margin), 0o644)
}

func drawPanel(out *bytes.Buffer, title string, r *row) {
	peers := table{r}.peers()
	var medians []float64
	for _, p := range peers {
		medians = append(medians, r.median(p))
	}
	fmt.Fprintf(out, "<text y=\"13\" font-weight=\"bold\">%s</text>\n", title)
	for i, p := range peers {
		colour := "#afb8c1"
		if p == "wilt" {
			colour = "#2da44e"
		}
		top, length := (i+1)*lineHeight+2, longestBar*medians[i]/slices.Max(medians)
		fmt.Fprintf(out, `<text y="%d">%s</text><rect x="%d" y="%d" width="%.1f" height="15" fill="%s"/><text x="%.1f" y="%[1]d">%[8]s</text>`+"\n",
			top+12, p, labelWidth, top, length, colour, labelWidth+length+5, quantity(medians[i], r.unit))
	}
}
