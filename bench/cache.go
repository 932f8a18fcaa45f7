package main

import (
	"errors"
	"fmt"
	"runtime"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// With a cap, the side wilt has EvictCold, and holds as many entries as the peers.
const (
	wiltLRU    = "wilt-lru"  // has EvictLRU
	wiltInHeap = "wilt-heap" // has as much heap as otter
)

func hitParts(n int) []part {
	return []part{{workload.Strings(n), []string{wilt, wiltInHeap, wiltLRU, "otter", "theine"}, (*trial).hitRatios}}
}

func evictingParts(n int) []part {
	return []part{{workload.Strings(n), []string{wilt, "phuslu", "otter", "theine"}, (*trial).timeEvicting}}
}

// eachTrace goes through the traces that were given, or else a Zipf tape with room for a
// twentieth of the entries.
func (t *trial) eachTrace(do func(traceCase, workload.Tape) error) error {
	if len(t.Traces) == 0 {
		t.Traces = []traceCase{{Entries: t.work.Entries / 20}}
	}
	for _, c := range t.Traces {
		tape, err := c.tape(t.work)
		if err == nil {
			err = do(c, tape)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", c, err)
		}
	}
	return nil
}

func (t *trial) hitRatios() error {
	var sum float64
	err := t.eachTrace(func(c traceCase, tape workload.Tape) (err error) {
		var o outcome
		switch t.Side {
		case wilt:
			_, o, err = t.capFor(c.Entries, store.EvictCold, tape)
		case wiltLRU:
			_, o, err = t.capFor(c.Entries, store.EvictLRU, tape)
		case wiltInHeap:
			o, err = t.replayInHeap(c.Entries, tape)
		default:
			o, err = t.replay(t.peerOf(t.Side, c.Entries), tape)
		}
		t.recordRow(c.String(), o.hits, harness.Percent)
		sum += o.hits
		return err
	})
	t.recordRow("Mean", sum/float64(len(t.Traces)), harness.Percent)
	return err
}

type opener func() (peer.Peer, error)

func (t *trial) peerOf(name string, entries int) opener {
	return func() (peer.Peer, error) {
		return peer.Openers[name](peer.Config{Workload: t.work, MaxEntries: entries})
	}
}

func wiltOf(maxBytes int64, policy store.Eviction) opener {
	return func() (peer.Peer, error) {
		return peer.NewWilt(true, store.Options{MaxBytes: maxBytes, Eviction: policy})
	}
}

// outcome is a replay's percent of hits, the mean of the entries held once the cache had
// filled, and the cache's bytes of heap at the end.
type outcome struct{ hits, held, heap float64 }

// replay uses a new peer as a cache, for one lap of the tape.
func (t *trial) replay(open opener, tape workload.Tape) (o outcome, err error) {
	p, err := open()
	if err != nil {
		return o, err
	}
	const counts = 200
	_, isWilt := p.(*peer.Wilt)
	c, length, counted := newCaller(p, t.work, tape, 0), tape.Len(), 0.0
	for i := 0; i < length && err == nil; i++ {
		var hit bool
		if hit, err = c.fetch(); hit {
			o.hits++
		}
		if !isWilt && i%16 == 0 {
			p.Len() // has the peer catch up, which otherwise drops reads and holds more than its share
		}
		if i >= length*3/4 && i%(length/4/counts+1) == 0 {
			o.held, counted = o.held+float64(p.Len()), counted+1
		}
	}
	// The heap's growth would not do for a small cache: it includes the runtime's records of
	// ended goroutines, and those of otter's upkeep can weigh eight times the cache.
	held := liveHeap()
	p.Close()
	o = outcome{100 * o.hits / float64(length), o.held / counted, held - liveHeap()}
	runtime.KeepAlive(tape)
	return o, err
}

// capFor finds a cap under which a policy holds that many entries on the tape, or a
// few less, and never more.
func (t *trial) capFor(entries int, policy store.Eviction, tape workload.Tape) (maxBytes int64, best outcome, err error) {
	try := int64(entries) * 72
	for tries := 0; tries < 8 && best.held < 0.99*float64(entries); tries++ {
		o, err := t.replay(wiltOf(try, policy), tape)
		if err != nil {
			return 0, o, err
		}
		if o.held <= float64(entries) && o.held > best.held {
			maxBytes, best = try, o
		}
		try = int64(float64(try) * 0.995 * float64(entries) / max(o.held, 1))
	}
	if maxBytes == 0 {
		return 0, best, errors.New("found no cap that holds so few entries")
	}
	return maxBytes, best, nil
}

// replayInHeap gives wilt the cap under which all of its heap is at most otter's.
// It has no hits if even an empty store is larger.
func (t *trial) replayInHeap(entries int, tape workload.Tape) (outcome, error) {
	otter, err := t.replay(t.peerOf("otter", entries), tape)
	const keyBytes = 16 // otter keeps its caller's keys, which here are the tape's
	heap := otter.heap + float64(entries*keyBytes)
	for maxBytes := heap; maxBytes >= 1 && err == nil; {
		var ours outcome
		if ours, err = t.replay(wiltOf(int64(maxBytes), store.EvictCold), tape); ours.heap <= heap {
			return ours, err
		}
		maxBytes -= ours.heap - heap + heap/200
	}
	return outcome{}, err
}

// timeEvicting has each goroutine replay its own part of the trace.
func (t *trial) timeEvicting() error {
	return t.eachTrace(func(c traceCase, tape workload.Tape) error {
		open := t.peerOf(t.Side, c.Entries)
		if t.Side == wilt {
			distinct := make([]int, 3*c.Entries) // strings take the same room on any tape
			for i := range distinct {
				distinct[i] = i
			}
			maxBytes, _, err := t.capFor(c.Entries, store.EvictCold, t.work.Replay(distinct))
			if err != nil {
				return err
			}
			open = wiltOf(maxBytes, store.EvictCold)
		}
		for _, goroutines := range []int{1, 2} {
			p, err := open()
			if err != nil {
				return err
			}
			share := tape.Len() / goroutines
			elapsed := harness.Timed(func() {
				var group errgroup.Group
				for g := range goroutines {
					group.Go(func() (err error) {
						c := newCaller(p, t.work, tape, g*share)
						for i := 0; i < share && err == nil; i++ {
							_, err = c.fetch()
						}
						return err
					})
				}
				err = group.Wait()
			})
			if p.Close(); err != nil {
				return err
			}
			t.recordRow(c.String()+" ×"+strconv.Itoa(goroutines), elapsed/float64(share*goroutines), harness.Nanoseconds)
		}
		return nil
	})
}
