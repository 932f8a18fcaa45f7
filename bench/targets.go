package main

import (
	"fmt"
	"math"
	"runtime"
	"slices"
)

// target is what wilt must reach in one row.
type target struct {
	workload, row string
	judge         judge
}

// judge returns the demand in words, with the figure that it is about if the
// row does not show it. That figure is NaN if it was not measured.
type judge func(table, *row) (demand string, figure float64, met bool)

func targets() []target {
	procs := runtime.GOMAXPROCS(0)
	var all []target
	add := func(row string, j judge, workloads ...string) {
		for _, w := range workloads {
			all = append(all, target{w, row, j})
		}
	}
	for _, n := range slices.Compact([]int{1, procs}) {
		add(speedRow("HGet", n), leads("otter", 1.7), "small", "huge")
		add(speedRow("HSet", n), leads("otter", 1.7), "small", "huge")
		add(speedRow("HExpire", n), leads("otter", 1.7), "small", "huge")
		add(speedRow("HExpire", n), leads("map", 5), "small")
		for _, op := range []string{"Get", "Set", "Expire"} {
			add(speedRow("H"+op, n), leads("otter", 1), "hot", "kib")
			add(speedRow(op, n), leads("otter", 1), "flat")
			if n == 1 {
				add(speedRow("H"+op, n), leads("otter", 1), "wide")
			}
		}
		add(speedRow(rowMix, n), leads("otter", 1), "kib")
		add(speedRow("HGet then HSet", n), leads("otter", 1), "kib")
		add(speedRow(rowReplay, n), leads("otter", 1), "flat")
		add(speedRow(rowUpdate, n), within(1.3, speedRow(rowTwoCalls, n)), "small", "hot")
		add(speedRow(rowReadMany, n), scales(speedRow(rowReadLoop, n), 2), "flat", "wide")
		if n > 1 {
			add(speedRow(rowCapped, n), within(1.1, speedRow(rowUncapped, n)), "small", "hot", "flat")
			add(speedRow("HGet", n), scales(speedRow("HGet", 1), 1.5), "wide")
		}
	}
	add(speedRow(rowMix, throng), leads("otter", 0.8), "hot")
	add(speedRow(rowMix, throng), within(2, speedRow(rowMix, procs)), "hot-wide")
	add(rowUpdateAllocs, atMost(1), "small", "hot")
	add(rowFullCalls+": EvictNone", atLeast(50), "flat")
	add(rowHits, outscores("otter", 2), "flat", "small", "wide") // set for a mean of real traces
	add(rowHeapHits, outscores("otter", 5), "flat", "small", "wide")
	add("Restore", near("small", 10), "wide")
	for _, work := range []string{"delete in scan order", "fill in scan order", "sweep of one deadline", "Restore into the store that saved"} {
		add(work+", of random", atMost(2), "flat", "wide")
	}
	add(rowRewrittenHeap, atMost(55), "small")
	for w, bytes := range map[string]float64{"small": 48, "wide": 50, "flat": 80} {
		add(rowHeap, atMost(bytes), w)
		add(rowRewrittenHeap, atMost(1.3*bytes), w)
		add(rowLeftOver, atMost(5), w)
	}
	add(rowHeap, near("small", 15), "huge")
	add(rowCollection, leads("otter", 5), "small", "huge")
	add(rowReclaim, leads("otter", 3), "small", "wide", "huge")
	add(rowReadReclaiming, within(10, rowReadAtRest), "small", "wide")
	add(rowDelay, leads("otter", 10), "small")
	for _, row := range []string{rowReadAllocs, rowTTLAllocs, rowExtendAllocs} {
		add(row, atMost(0), "small", "wide", "flat")
	}
	for _, row := range []string{rowAccounted, rowAccountedRewritten, rowAccountedEvicting} {
		add(row, eitherWay(15), "small", "wide", "flat", "kib")
	}
	return all
}

func leads(peer string, factor float64) judge {
	return func(_ table, r *row) (string, float64, bool) {
		lead := r.lead(peer)
		return fmt.Sprintf("≥ %gx %s (%sx)", factor, peer, number(lead)), lead, lead >= factor
	}
}

func atMost(limit float64) judge {
	return func(_ table, r *row) (string, float64, bool) {
		value := r.median("wilt")
		return "≤ " + quantity(limit, r.unit), value, value <= limit
	}
}

func atLeast(limit float64) judge {
	return func(_ table, r *row) (string, float64, bool) {
		value := r.median("wilt")
		return "≥ " + quantity(limit, r.unit), value, value >= limit
	}
}

// outscores demands a lead of some percentage points.
func outscores(peer string, points float64) judge {
	return func(_ table, r *row) (string, float64, bool) {
		lead := r.median("wilt") - r.median(peer)
		return fmt.Sprintf("≥ %s + %g (%+.1f)", peer, points, lead), lead, lead >= points
	}
}

// scales demands a throughput of factor times that of another row.
func scales(base string, factor float64) judge {
	return func(t table, r *row) (string, float64, bool) {
		gain := t.find(r.workload, base).median("wilt") / r.median("wilt")
		return fmt.Sprintf("≥ %gx %s (%sx)", factor, base, number(gain)), gain, gain >= factor
	}
}

// within demands a value of at most factor times that of another row.
func within(factor float64, base string) judge {
	return func(t table, r *row) (string, float64, bool) {
		ratio := r.median("wilt") / t.find(r.workload, base).median("wilt")
		return fmt.Sprintf("≤ %gx %s (%sx)", factor, base, number(ratio)), ratio, ratio <= factor
	}
}

func eitherWay(limit float64) judge {
	return func(_ table, r *row) (string, float64, bool) {
		value := r.median("wilt")
		return "within ±" + quantity(limit, r.unit), value, math.Abs(value) <= limit
	}
}

// near demands a value at most some percent over that on another workload.
func near(workload string, percent float64) judge {
	return func(t table, r *row) (string, float64, bool) {
		off := 100 * (r.median("wilt")/t.find(workload, r.name).median("wilt") - 1)
		return fmt.Sprintf("≤ %s + %g%% (%+.1f%%)", workload, percent, off), off, off <= percent
	}
}

// verdicts judges a row by every target for which enough was measured.
func (t table) verdicts(r *row) (lines []string, missed int) {
	for _, target := range targets() {
		if target.workload != r.workload || target.row != r.name {
			continue
		}
		switch demand, figure, met := target.judge(t, r); {
		case math.IsNaN(figure):
		case met:
			lines = append(lines, "met: "+demand)
		default:
			lines = append(lines, "MISSED: "+demand)
			missed++
		}
	}
	return lines, missed
}
