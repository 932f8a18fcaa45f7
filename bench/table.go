package main

import (
	"fmt"
	"math"
	"slices"
	"strconv"
)

// Units that are treated specially.
const (
	nanoseconds = "ns"     // printed in the unit that fits
	percentHits = "% hits" // the one unit in which more is better
)

// row is one quantity on one workload, with every peer's samples of it.
type row struct {
	workload, name, unit string
	samples              map[string][]float64
}

// table holds rows in the order in which they were first measured.
type table []*row

func (t *table) add(samples []sample) {
	for _, s := range samples {
		r := t.find(s.Workload, s.Row)
		if r == nil {
			r = &row{s.Workload, s.Row, s.Unit, map[string][]float64{}}
			*t = append(*t, r)
		}
		r.samples[s.Peer] = append(r.samples[s.Peer], s.Value)
	}
}

func (t table) find(workload, name string) *row {
	if i := slices.IndexFunc(t, func(r *row) bool { return r.workload == workload && r.name == name }); i >= 0 {
		return t[i]
	}
	return nil
}

// peers returns those that have a sample in any row.
func (t table) peers() []string {
	return slices.DeleteFunc(slices.Clone(allPeers), func(p string) bool {
		return !slices.ContainsFunc(t, func(r *row) bool { return len(r.samples[p]) > 0 })
	})
}

// median is NaN for what was not measured, a nil row included, and so is
// whatever is computed from it.
func (r *row) median(peer string) float64 {
	if r == nil || len(r.samples[peer]) == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(r.samples[peer]))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

// lead returns how many times better wilt is than a peer.
func (r *row) lead(peer string) float64 {
	if r.unit == percentHits {
		return r.median("wilt") / r.median(peer)
	}
	return r.median(peer) / r.median("wilt")
}

// cell shows a peer's median and spread, which is half the range of its samples.
func (r *row) cell(peer string) string {
	samples, median := r.samples[peer], r.median(peer)
	if len(samples) == 0 {
		return ""
	}
	if len(samples) == 1 || median == 0 {
		return quantity(median, r.unit)
	}
	spread := (slices.Max(samples) - slices.Min(samples)) / 2 / math.Abs(median)
	return fmt.Sprintf("%s ±%.0f%%", quantity(median, r.unit), 100*spread)
}

func quantity(value float64, unit string) string {
	if unit == nanoseconds {
		for _, larger := range []string{"µs", "ms", "s"} {
			if value >= 1000 {
				value, unit = value/1000, larger
			}
		}
	}
	return number(value) + " " + unit
}

// number keeps about three digits, and never shows a small value as 0.
func number(value float64) string {
	decimals := 0
	switch size := math.Abs(value); {
	case size >= 100 || value == math.Trunc(value):
	case size >= 10:
		decimals = 1
	case size >= 0.1:
		decimals = 2
	default:
		return strconv.FormatFloat(value, 'g', 2, 64)
	}
	return strconv.FormatFloat(value, 'f', decimals, 64)
}
