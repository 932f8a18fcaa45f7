package main

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

const (
	rowHits     = "hits at equal entries"
	rowHeapHits = "hits at equal heap"
	rowReplay   = "replay"
)

// cacheValue is what every miss writes. It has a TTL, as a cache's entries do.
var cacheValue = workload.Workload{ValueSize: 16}.Value(time.Hour, 0)

// measureCache replays each trace as "read, and write on a miss", from a cold start.
// Hit ratios need no quiet process, so wilt's trial finds them for all three
// policies; timings have a trial for each peer.
func measureCache(t *trial) error {
	cases := t.Traces
	if len(cases) == 0 {
		cases = []traceCase{{Entries: t.Workload.Entries / 20}}
	}
	for _, c := range cases {
		tape, err := c.tape(t.Workload)
		if err != nil {
			return err
		}
		if t.Measure == "replay" {
			err = t.timeReplay(c, tape)
		} else {
			err = t.countHits(c, tape)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	t.recordMeans(len(cases))
	return nil
}

// outcome is a replay's percent of hits, and the mean of the entries held once the
// cache had filled.
type outcome struct{ hits, held float64 }

func replay(p peer.Peer, tape workload.Tape) (o outcome, err error) {
	const counts = 200
	length, hits, counted := tape.Len(), 0, 0
	for i := range length {
		key, field := tape.Next()
		if _, hit := p.Get(key, field); hit {
			hits++
		} else if err := p.Set(key, field, cacheValue, time.Hour); err != nil {
			return o, err
		}
		if _, isWilt := p.(*peer.Wilt); !isWilt && i%16 == 0 {
			p.Len() // has otter catch up, which otherwise drops reads and holds more than its share
		}
		if i >= length*3/4 && i%(length/4/counts+1) == 0 {
			o.held, counted = o.held+float64(p.Len()), counted+1
		}
	}
	return outcome{100 * float64(hits) / float64(length), o.held / float64(counted)}, nil
}

// capFor finds a cap under which a policy holds that many entries on the tape, or a
// few less, and never more.
func (t *trial) capFor(entries int, policy store.Eviction, tape workload.Tape) (maxBytes int64, best outcome, err error) {
	try := int64(entries) * 72
	for tries := 0; tries < 8 && best.held < 0.99*float64(entries); tries++ {
		o, err := t.replayWilt(try, policy, tape)
		if err != nil {
			return 0, o, err
		}
		if o.held <= float64(entries) && o.held > best.held {
			maxBytes, best = try, o
		}
		try = int64(float64(try) * 0.995 * float64(entries) / math.Max(o.held, 1))
	}
	if maxBytes == 0 {
		return 0, best, errors.New("found no cap that holds so few entries")
	}
	return maxBytes, best, nil
}

func (t *trial) replayWilt(maxBytes int64, policy store.Eviction, tape workload.Tape) (outcome, error) {
	p, err := peer.NewWilt(t.Workload.Flat(), store.Options{MaxBytes: maxBytes, Eviction: policy})
	if err != nil {
		return outcome{}, err
	}
	defer p.Close()
	return replay(p, tape)
}

func (t *trial) countHits(c traceCase, tape workload.Tape) error {
	otter, err := peer.NewOtter(peer.Config{Flat: t.Workload.Flat()}, c.Entries)
	if err != nil {
		return err
	}
	theirs, err := replay(otter, tape)
	// Otter keeps its caller's strings, which here are the tape's and one value.
	otterHeap := freedByClosing(otter) + float64(c.Entries*t.Workload.OwnBytes())
	if err != nil {
		return err
	}
	t.recordFor("otter", c.row(rowHits), theirs.hits, percentHits)
	t.recordFor("otter", c.row(rowHeapHits), theirs.hits, percentHits)

	for name, policy := range map[string]store.Eviction{"wilt": store.EvictCold, "wilt-lru": store.EvictLRU} {
		_, ours, err := t.capFor(c.Entries, policy, tape)
		if err != nil {
			return err
		}
		t.recordFor(name, c.row(rowHits), ours.hits, percentHits)
	}
	return t.hitsInHeap(c, tape, otterHeap)
}

// freedByClosing returns the heap of p, which the caller must not use again. The heap's
// growth would not do for a small cache: it includes the runtime's records of ended
// goroutines, and those of otter's upkeep can weigh eight times the cache.
func freedByClosing(p peer.Peer) float64 {
	held := liveHeap()
	p.Close()
	return held - liveHeap()
}

// hitsInHeap gives wilt the cap under which all of its heap is at most otter's.
func (t *trial) hitsInHeap(c traceCase, tape workload.Tape, heap float64) error {
	for maxBytes := heap; maxBytes > 0; {
		p, err := peer.NewWilt(t.Workload.Flat(), store.Options{MaxBytes: int64(maxBytes), Eviction: store.EvictCold})
		if err != nil {
			return err
		}
		ours, err := replay(p, tape)
		excess := freedByClosing(p) - heap
		if err != nil || excess <= 0 {
			t.record(c.row(rowHeapHits), ours.hits, percentHits)
			return err
		}
		maxBytes -= excess + heap/200
	}
	return nil // an empty store is larger than so small an otter
}

// recordMeans adds a row for the mean of the cases, for each row and peer that has all.
func (t *trial) recordMeans(cases int) {
	var means table
	for _, s := range t.samples {
		s.Row, _, _ = strings.Cut(s.Row, ": ")
		means.add([]sample{s})
	}
	for _, r := range means {
		for p, values := range r.samples {
			sum := 0.0
			for _, value := range values {
				sum += value
			}
			if len(values) == cases {
				t.recordFor(p, r.name, sum/float64(cases), r.unit)
			}
		}
	}
}

// timeReplay has each goroutine replay its own part of the trace.
func (t *trial) timeReplay(c traceCase, tape workload.Tape) error {
	open := func() (peer.Peer, error) { return peer.NewOtter(peer.Config{Flat: t.Workload.Flat()}, c.Entries) }
	if policy, isWilt := policies[t.Peer]; isWilt {
		distinct := make([]int, 3*c.Entries) // strings take the same room on any tape
		for i := range distinct {
			distinct[i] = i
		}
		maxBytes, _, err := t.capFor(c.Entries, policy, t.Workload.Replay(distinct))
		if err != nil {
			return err
		}
		open = func() (peer.Peer, error) {
			return peer.NewWilt(t.Workload.Flat(), store.Options{MaxBytes: maxBytes, Eviction: policy})
		}
	}
	for _, goroutines := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		p, err := open()
		if err != nil {
			return err
		}
		failures := make([]error, goroutines)
		elapsed := timed(func() {
			var running sync.WaitGroup
			for g := range goroutines {
				running.Go(func() { failures[g] = replayPart(p, t.Workload, tape, g, goroutines) })
			}
			running.Wait()
		})
		p.Close()
		if err := errors.Join(failures...); err != nil {
			return err
		}
		t.recordTime(c.row(speedRow(rowReplay, goroutines)), elapsed/time.Duration(tape.Len()))
	}
	return nil
}

func replayPart(p peer.Peer, w workload.Workload, tape workload.Tape, part, parts int) error {
	tape.Seek(tape.Len() / parts * part)
	for i := range tape.Len() / parts {
		key, field := tape.Next()
		if _, hit := p.Get(key, field); !hit {
			if err := p.Set(key, field, w.Value(time.Hour, uint64(i)), time.Hour); err != nil {
				return err
			}
		}
	}
	return nil
}
