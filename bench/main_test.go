package main

import (
	"bytes"
	"encoding/xml"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
)

func TestMain(m *testing.M) {
	serveTrial()
	os.Exit(m.Run())
}

func named(name string, entries int) workload.Workload {
	return workload.All(entries)[slices.Index(workloadNames(), name)]
}

// runTiny returns what a run at the smallest size prints.
func runTiny(t *testing.T, args ...string) string {
	var out bytes.Buffer
	require.NoError(t, run(append([]string{"-entries", "10000", "-rounds", "1", "-time", "4ms"}, args...), &out, io.Discard))
	return out.String()
}

func TestEveryTargetIsJudged(t *testing.T) {
	table, chart := filepath.Join(t.TempDir(), "table.md"), filepath.Join(t.TempDir(), "chart.svg")
	out := runTiny(t, "-peers", "wilt,otter,map", "-markdown", table, "-svg", chart) +
		runTiny(t, "-ten-million", "-measures", "speed,memory,reclaim")
	for _, target := range targets() {
		assert.Regexp(t, `(?m)^`+target.workload+` +`+regexp.QuoteMeta(target.row)+`  .*(met|MISSED): `, out)
	}

	text, err := os.ReadFile(table)
	require.NoError(t, err)
	assert.Contains(t, string(text), "| workload | row | wilt | otter | map | wilt-lru | vs otter | target |\n|---|---|--:|--:|--:|--:|--:|---|\n| small | HGet x1 | ")

	text, err = os.ReadFile(chart)
	require.NoError(t, err)
	var svg struct {
		Bars []struct{} `xml:"g>rect"`
	}
	require.NoError(t, xml.Unmarshal(text, &svg))
	assert.Len(t, svg.Bars, 3*len(headlines))
}

func TestOneRowCanBeChosen(t *testing.T) {
	out := runTiny(t, "-measures", "speed", "-workloads", "small", "-peers", "ttlcache,buntdb", "-rows", "^HSet x1$")
	assert.Regexp(t, `^workload +row +ttlcache +buntdb .*\nsmall +HSet x1 .*\n\nTargets: 0 met, 0 missed`, out)
}

func TestRedisIsMeasured(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("redis-server is not on PATH")
	}
	out := runTiny(t, "-measures", "memory,reclaim", "-workloads", "small", "-peers", "redis")
	assert.Regexp(t, rowHeap+` +[1-9]`, out)
	assert.Regexp(t, rowReclaim+` +[1-9]`, out)
}

func TestSenselessOptionsAreRefused(t *testing.T) {
	for args, complaint := range map[string]string{
		"-rounds -1":                    "-rounds",
		"-entries 5":                    "-entries",
		"speed":                         "unexpected argument",
		"-measures cliffs -peers otter": "nothing was measured",
	} {
		assert.ErrorContains(t, run(strings.Fields(args), io.Discard, io.Discard), complaint)
	}
}

func TestVerdicts(t *testing.T) {
	var results table
	add := func(row, peer string, values ...float64) {
		for _, v := range values {
			results.add([]sample{{"small", row, nanoseconds, peer, v}})
		}
	}
	add("HExpire x1", "wilt", 1100, 900, 1000)
	r := results[0]
	assert.Equal(t, "1 µs ±10%", r.cell("wilt"))
	lines, _ := results.verdicts(r)
	assert.Empty(t, lines, "no peer was measured")

	add("HExpire x1", "otter", 1600, 2000)
	add("HExpire x1", "map", 4900)
	lines, missed := results.verdicts(r)
	assert.Equal(t, []string{"met: ≥ 1.7x otter (1.80x)", "MISSED: ≥ 5x map (4.90x)"}, lines)
	assert.Equal(t, 1, missed)
}

// idler is a peer that finds nothing and reclaims nothing.
type idler struct{ peer.Peer }

func (idler) Get(_, _ string) (string, bool) { return "", false }
func (idler) Reclaim()                       {}

func TestSkippedWorkFailsTheTrial(t *testing.T) {
	peer.Openers["idler"] = func(c peer.Config) (peer.Peer, error) {
		p, err := peer.Openers["map"](c)
		return idler{p}, err
	}
	defer delete(peer.Openers, "idler")
	idle := &trial{Workload: named("small", 100), Peer: "idler", Rows: regexp.MustCompile(""), Window: time.Millisecond}
	assert.ErrorIs(t, measureSpeed(idle), errMiss)
	assert.EqualError(t, measureReclaim(idle), "holds 101 entries, want 1")
}
