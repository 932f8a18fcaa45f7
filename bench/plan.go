package main

import (
	"cmp"
	"fmt"
	"io"
	"os/exec"
	"slices"

	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

const (
	targetEntries = 1_000_000
	defaultRounds = 5
	minEntries    = 10_000
)

var (
	allPeers   = []string{"wilt", "otter", "map", "ttlcache", "buntdb", "redis", "wilt-lru"}
	inProcess  = allPeers[:5]
	rivals     = allPeers[:2]
	wiltAlone  = allPeers[:1]
	reclaimers = []string{"wilt", "otter", "map", "redis"}
	notifiers  = []string{"wilt", "otter", "ttlcache", "buntdb"}
	caches     = []string{"wilt", "otter", "wilt-lru"}

	// policies is what wilt evicts by, where it has a cap.
	policies = map[string]store.Eviction{"wilt": store.EvictCold, "wilt-lru": store.EvictLRU}
)

// measure is one experiment, which records one or more rows.
type measure struct {
	name      string
	run       func(*trial) error
	peers     []string // that it can measure
	workloads []string // that it runs unless others are asked for
	only      bool     // it makes no sense on other workloads
	repeated  bool     // it is a timing with a target, so one round is not enough
}

var measures = []measure{
	{name: "speed", run: measureSpeed, peers: inProcess, workloads: []string{"small", "hot", "wide", "flat", "kib", "hot-wide"}, repeated: true},
	{name: "pairs", run: measurePairs, peers: wiltAlone, workloads: []string{"small", "hot", "flat", "wide"}, repeated: true},
	{name: "full", run: measureFull, peers: wiltAlone, workloads: []string{"flat"}, only: true},
	{name: "memory", run: measureMemory, peers: allPeers[:6], workloads: []string{"small", "wide", "flat", "kib"}},
	{name: "reclaim", run: measureReclaim, peers: reclaimers, workloads: []string{"small", "wide", "small-tied", "wide-tied"}, repeated: true},
	{name: "latency", run: measureLatency, peers: rivals, workloads: []string{"small", "wide"}, repeated: true},
	{name: "delay", run: measureDelay, peers: notifiers, workloads: []string{"small"}, repeated: true},
	{name: "allocs", run: measureAllocs, peers: wiltAlone, workloads: []string{"small", "wide", "flat"}},
	{name: "growth", run: measureGrowth, peers: inProcess, workloads: []string{"small", "wide", "flat"}},
	{name: "cliffs", run: measureCliffs, peers: wiltAlone, workloads: []string{"wide"}, only: true},
	{name: "order", run: measureOrder, peers: wiltAlone, workloads: []string{"flat", "wide"}, only: true},
	{name: "idle", run: measureIdle, peers: inProcess, workloads: []string{"hot"}},
	{name: "hitratio", run: measureCache, peers: wiltAlone, workloads: []string{"flat", "small", "wide"}},
	{name: "replay", run: measureCache, peers: caches, workloads: []string{"flat"}, only: true, repeated: true},
	{name: "accounting", run: measureAccounting, peers: wiltAlone, workloads: []string{"small", "wide", "flat", "kib"}},
	{name: "snapshot", run: measureSnapshot, peers: wiltAlone, workloads: []string{"small", "wide"}, repeated: true},
	{name: "slowhandler", run: measureSlowHandler, peers: wiltAlone, workloads: []string{"small-tied", "wide-tied"}},
}

func measureNames() (names []string) {
	for _, m := range measures {
		names = append(names, m.name)
	}
	return names
}

func workloadNames() (names []string) {
	for _, w := range workload.All(targetEntries) {
		names = append(names, w.Name)
	}
	return names
}

// plan lists the trials. The peers of a row take turns, and the rounds are as
// far apart as can be, so that a busy spell of the machine is shared out.
func plan(o options, progress io.Writer) (trials []*trial) {
	for round := range max(o.rounds, defaultRounds) {
		for _, m := range measures {
			for _, w := range workload.All(o.entries) {
				if !o.selects(m, w) {
					continue
				}
				for _, p := range o.peersOf(m, w, round) {
					trials = append(trials, &trial{Measure: m.name, Workload: w, Peer: p, Rows: o.rows, Window: o.window, Traces: o.traces})
				}
			}
		}
	}
	isRedis := func(t *trial) bool { return t.Peer == "redis" }
	if _, err := exec.LookPath("redis-server"); err != nil && slices.ContainsFunc(trials, isRedis) {
		fmt.Fprintln(progress, "leaving Redis out:", err)
		return slices.DeleteFunc(trials, isRedis)
	}
	return trials
}

func (o options) selects(m measure, w workload.Workload) bool {
	return slices.Contains(orDefault(o.measures, measureNames()), m.name) &&
		slices.Contains(orDefault(o.workloads, m.workloads), w.Name) &&
		(!m.only || slices.Contains(m.workloads, w.Name))
}

// peersOf returns the peers that run in a round, in their order.
func (o options) peersOf(m measure, w workload.Workload, round int) (peers []string) {
	for _, p := range m.peers {
		chosen := slices.Contains(o.peers, p) || len(o.peers) == 0 && runsByDefault(p, m, w)
		if chosen && round < cmp.Or(o.rounds, roundsByDefault(p, m, w)) {
			peers = append(peers, p)
		}
	}
	if round%2 == 1 {
		slices.Reverse(peers)
	}
	return peers
}

// runsByDefault keeps a full run short: the slow peers run on small alone.
func runsByDefault(peer string, m measure, w workload.Workload) bool {
	return slices.Contains(rivals, peer) ||
		w.Name == "small" && m.name != "growth" ||
		peer == "redis" && m.name == "memory"
}

// roundsByDefault spends the time where a target depends on the median.
func roundsByDefault(peer string, m measure, w workload.Workload) int {
	if judged := slices.Contains(rivals, peer) || peer == "map" && m.name == "speed"; m.repeated && judged && !w.Tied {
		return defaultRounds
	}
	return 1
}
