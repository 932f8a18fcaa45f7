package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// variants are features that are on but leave every entry in place.
var variants = []struct {
	name   string
	opts   store.Options
	causes store.Cause
}{
	{name: "nothing"},
	{name: "expiry-subscriber", causes: store.Expired},
	{name: "overwrite-subscriber", causes: store.Replaced},
	{name: "lru-cap", opts: store.Options{MaxBytes: math.MaxInt32, Eviction: store.EvictLRU}},
	{name: "cold-cap", opts: store.Options{MaxBytes: math.MaxInt32, Eviction: store.EvictCold}},
}

// updates needs a workload of fields.
var updates = op{"Update", func(c *caller) func() error {
	s := c.peer.(*peer.Wilt).Store
	return func() error {
		key, field := c.tape.Next()
		return s.Update([]string{key}, func(tx *store.Tx) error {
			value, ttl, err := tx.HGetWithTTL(key, field)
			if err == nil {
				_, err = tx.HSet(key, field, value, ttl.When())
			}
			return err
		})
	}
}}

// BenchmarkWilt is of wilt alone, for benchstat and profiles:
//
//	go test -run '^$' -bench 'Wilt/^10,000_fields/nothing/writes' -cpu 1,2 -count 10
func BenchmarkWilt(b *testing.B) {
	for _, w := range []workload.Workload{workload.Fields(1e4), workload.Strings(1e4), workload.Fields(1e6), workload.Strings(1e6)} {
		for _, variant := range variants {
			b.Run(fmt.Sprint(w.Name, "/", variant.name), func(b *testing.B) {
				p, err := peer.NewWilt(w.Flat(), variant.opts)
				require.NoError(b, err)
				defer p.Close()
				require.NoError(b, w.Load(0, p.Set))
				if variant.causes != 0 {
					p.Store.Subscribe(variant.causes, func(store.Event) {})
				}
				ops := []op{reads, ttlChanges, writes, replaces}
				if !w.Flat() {
					ops = append(ops, updates)
				}
				for _, op := range ops {
					b.Run(op.name, func(b *testing.B) { runParallel(b, p, w, op) })
				}
				require.NoError(b, holds(p, w.Entries))
			})
		}
	}
}

func runParallel(b *testing.B, p peer.Peer, w workload.Workload, op op) {
	tape := w.Uniform()
	runtime.GC()
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		for call := op.of(newCaller(p, w, tape, rand.IntN(tape.Len()))); pb.Next(); {
			if err := call(); err != nil {
				b.Error(err)
				return
			}
		}
	})
}
