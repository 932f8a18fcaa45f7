package main

import (
	"errors"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// measureHitRatio gives wilt a twentieth of the bytes that the workload needs,
// and then otter the number of entries that wilt held in them. That leaves out
// otter's larger entries, and compares the policies alone. Nothing is timed, so
// the two can share a process.
func measureHitRatio(t *trial) error {
	full, err := t.loadWilt(store.Options{})
	if err != nil {
		return err
	}
	maxBytes := full.Store.Stats().Bytes / 20
	full.Close()

	trace := t.Workload.Zipf()
	wilt, err := peer.NewWilt(t.Workload.Flat(), store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
	if err != nil {
		return err
	}
	held, err := t.replay(wilt, trace)
	if err != nil {
		return err
	}
	if held == 0 {
		return errors.New("the cap holds no entry")
	}
	otter, err := peer.NewOtter(peer.Config{Flat: t.Workload.Flat()}, held)
	if err != nil {
		return err
	}
	t.Peer = "otter"
	_, err = t.replay(otter, trace)
	return err
}

// replay reads the trace, writing what it misses, and closes the peer. The first
// half warms up. It returns the mean number of entries held in the second.
func (t *trial) replay(p peer.Peer, trace workload.Tape) (held int, err error) {
	defer p.Close()
	const countEvery = 1000
	half, hits, counts := trace.Len()/2, 0, 0
	for i := -half; i < half; i++ {
		key, field := trace.Next()
		if _, hit := p.Get(key, field); !hit {
			if err := p.Set(key, field, t.Workload.Value(time.Hour, 0), time.Hour); err != nil {
				return 0, err
			}
		} else if i >= 0 {
			hits++
		}
		if i >= 0 && i%countEvery == 0 {
			held, counts = held+p.Len(), counts+1
		}
	}
	t.record("Zipf hit ratio under a cap", 100*float64(hits)/float64(half), percentHits)
	t.record("entries held under that cap", float64(held/counts), "entries")
	return held / counts, nil
}
