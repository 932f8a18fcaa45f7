package main

import (
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

func TestMain(m *testing.M) {
	if os.Getenv(trialVariable) != "" {
		main()
	} else {
		m.Run()
	}
}

// runTiny returns what a run at the smallest size prints.
func runTiny(t *testing.T, args ...string) string {
	var out strings.Builder
	require.NoError(t, run(t.Context(), append([]string{"-sizes", "10000", "-rounds", "1", "-time", "2ms"}, args...), &out))
	return out.String()
}

// fullRows counts the rows that have that many figures.
func fullRows(out string, figures int) int {
	return len(regexp.MustCompile(`(?m)^\| [^|]+`+strings.Repeat(`\| \d[^|]+`, figures)+`\|[ |]*$`).FindAllString(out, -1))
}

func TestHeadlineHasEveryRowAndPeer(t *testing.T) {
	chart := filepath.Join(t.TempDir(), "chart.svg")
	out := runTiny(t, "-svg", chart)
	assert.Equal(t, 24, fullRows(out, len(caches)+1), out)
	assert.Equal(t, 2, fullRows(out, 3), out)

	text, err := os.ReadFile(chart)
	require.NoError(t, err)
	var svg struct {
		Bars []struct{} `xml:"g>rect"`
	}
	require.NoError(t, xml.Unmarshal(text, &svg))
	assert.Len(t, svg.Bars, 3*len(caches))
}

func TestEveryOtherMeasureFillsItsTable(t *testing.T) {
	for measure, want := range map[string]struct{ rows, figures int }{
		"calls": {7, 6}, "expiry": {9, 3}, "pauses": {10, 1}, "hits": {2, 5}, "evicting": {2, 5},
	} {
		out := runTiny(t, "-measure", measure)
		assert.Equal(t, want.rows, fullRows(out, want.figures), out)
	}
}

func TestMemoryIsMeasuredBesideRedis(t *testing.T) {
	harness.Need(t, "redis-server")
	out := runTiny(t, "-measure", "memory", "-rows", rowHeap)
	assert.Equal(t, 4, fullRows(out, 4), out)
}

func TestOneRowCanBeComparedWithABaseline(t *testing.T) {
	self, err := os.Executable()
	require.NoError(t, err)
	out := runTiny(t, "-rows", "strings, Zipf, writes ×2", "-baseline", self)
	assert.Regexp(t, `^\| Case +\| wilt +\| baseline +\|.*\n.*\n\| 10,000 strings, Zipf, writes ×2 .*× +\|\n\n`, out)
}

func TestSenselessOptionsAreRefused(t *testing.T) {
	for args, complaint := range map[string]string{
		"-sizes 10000,5":                "-sizes",
		"-measure none":                 "-measure",
		"-measure expiry -sides theine": "nothing was measured",
	} {
		assert.ErrorContains(t, run(t.Context(), strings.Fields(args), io.Discard), complaint)
	}
}

func TestMeansAreOfTheLeadsOverEachRowsFastestPeer(t *testing.T) {
	var times harness.Table
	for i, p := range headline(zipf) {
		row := rowName(workload.Strings(10), p.String())
		times.Add(row, wilt, 100, harness.Nanoseconds)
		times.Add(row, "a", []float64{50, 900}[i%2], harness.Nanoseconds)
		times.Add(row, "b", 800, harness.Nanoseconds)
	}
	times.Compare(wilt)
	assert.Regexp(t, `Strings +\|\n.*\n\| 10 entries, Zipf +\| 2\.00× +\|\n$`, geometricMeans(&times, []int{10}).String())
}

// careless is a peer that answers every read with one entry's value, and reclaims nothing.
type careless struct{ peer.Peer }

func (c careless) Get(string, string) (uint64, bool) { return c.Peer.Get(workload.Fields(1).Names(0)) }
func (careless) Reclaim()                            {}

func TestSkippedWorkFailsTheTrial(t *testing.T) {
	peer.Openers["careless"] = func(c peer.Config) (peer.Peer, error) {
		p, err := peer.Openers[wilt](c)
		return careless{p}, err
	}
	defer delete(peer.Openers, "careless")
	trial := &trial{work: workload.Fields(1000), Side: "careless", Rows: regexp.MustCompile(""), Window: time.Millisecond}
	assert.ErrorIs(t, trial.time(headline(uniform)), errMiss)
	assert.Regexp(t, `holds \d{4} entries, want 10`, trial.massExpiry())
}
