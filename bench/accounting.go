package main

import (
	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/store"
)

const (
	rowAccounted          = "accounted bytes off live heap"
	rowAccountedRewritten = rowAccounted + ", rewritten"
	rowAccountedEvicting  = rowAccounted + ", evicting"
)

// measureAccounting compares Stats.Bytes, which a cap bounds, with the live heap.
func measureAccounting(t *trial) error {
	before := liveHeap()
	compare := func(row string, p *peer.Wilt) int64 {
		heap := liveHeap() - before
		accounted := p.Store.Stats().Bytes
		t.record(row, 100*(float64(accounted)/heap-1), "%")
		return accounted
	}
	p, err := t.loadWilt(store.Options{})
	if err != nil {
		return err
	}
	maxBytes := compare(rowAccounted, p) / 2
	if err := t.fill(p, 1); err != nil {
		return err
	}
	compare(rowAccountedRewritten, p)
	p.Close()

	before = liveHeap()
	capped, err := peer.NewWilt(t.Workload.Flat(), store.Options{MaxBytes: maxBytes, Eviction: store.EvictLRU})
	if err != nil {
		return err
	}
	defer capped.Close()
	if err := t.Workload.Load(0, capped.Set); err != nil {
		return err
	}
	t.record("accounted bytes, of the cap", 100*float64(compare(rowAccountedEvicting, capped))/float64(maxBytes), "%")
	return nil
}
