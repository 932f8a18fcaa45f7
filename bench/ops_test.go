package main

import (
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

// These benchmarks are of wilt alone, for benchstat and profiles. Each runs on
// as many goroutines as -cpu says:
//
//	go test -run '^$' -bench 'HSet/work=small/with=nothing' -cpu 1,2 -count 10

var hashes = []string{"small", "hot", "wide", "kib"}

func BenchmarkHGet(b *testing.B)    { benchmark(b, (*caller).get, hashes...) }
func BenchmarkHSet(b *testing.B)    { benchmark(b, (*caller).set, hashes...) }
func BenchmarkHExpire(b *testing.B) { benchmark(b, (*caller).expire, hashes...) }
func BenchmarkHTTL(b *testing.B)    { benchmark(b, hasTTL, hashes...) }
func BenchmarkGet(b *testing.B)     { benchmark(b, (*caller).get, "flat") }
func BenchmarkSet(b *testing.B)     { benchmark(b, (*caller).set, "flat") }
func BenchmarkExpire(b *testing.B)  { benchmark(b, (*caller).expire, "flat") }
func BenchmarkTTL(b *testing.B)     { benchmark(b, hasTTL, "flat") }
func BenchmarkMix(b *testing.B)     { benchmark(b, (*caller).mix, "small", "hot") }
func BenchmarkUpdate(b *testing.B)  { benchmark(b, readModifyWrite, "small", "hot") }

func hasTTL(c *caller) bool { return c.peer.(*peer.Wilt).HasTTL(c.tape.Next()) }

func readModifyWrite(c *caller) bool {
	key, field := c.tape.Next()
	return c.peer.(*peer.Wilt).Store.Update([]string{key}, func(tx *store.Tx) error {
		_, ttl, err := tx.HGetWithTTL(key, field)
		if err == nil {
			_, err = tx.HSet(key, field, c.work.Value(ttl.Remaining(), c.random.Uint64()), ttl.When())
		}
		return err
	}) == nil
}

// variants are features that are on but leave every entry in place.
var variants = []struct {
	name   string
	opts   store.Options
	causes store.Cause
}{
	{name: "nothing"},
	{name: "expiry-subscriber", causes: store.Expired},
	{name: "overwrite-subscriber", causes: store.Replaced},
	{name: "cap", opts: store.Options{MaxBytes: math.MaxInt32}},
	{name: "lru-cap", opts: store.Options{MaxBytes: math.MaxInt32, Eviction: store.EvictLRU}},
	{name: "cold-cap", opts: store.Options{MaxBytes: math.MaxInt32, Eviction: store.EvictCold}},
}

func benchmark(b *testing.B, op func(*caller) bool, workloads ...string) {
	for _, name := range workloads {
		w := named(name, targetEntries)
		for _, variant := range variants {
			var p *peer.Wilt // loaded only if selected, and once for every b.N
			var tape workload.Tape
			b.Run("work="+name+"/with="+variant.name, func(b *testing.B) {
				if p == nil {
					var err error
					p, err = (&trial{Workload: w}).loadWilt(variant.opts)
					require.NoError(b, err)
					if variant.causes != 0 {
						p.Store.Subscribe(variant.causes, func(store.Event) {})
					}
					tape = w.Uniform()
				}
				runParallel(b, p, w, tape, op)
				require.NoError(b, holds(p, w.Entries))
			})
			if p != nil {
				p.Close()
			}
		}
	}
}

func runParallel(b *testing.B, p peer.Peer, w workload.Workload, tape workload.Tape, op func(*caller) bool) {
	runtime.GC()
	b.ReportAllocs()
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		c := newCaller(p, w, tape, rand.IntN(tape.Len()))
		for pb.Next() {
			if !op(c) {
				b.Error(errMiss)
			}
		}
	})
	b.StopTimer()
}

// BenchmarkEvictingHSet writes to a store that has room for a tenth of small.
func BenchmarkEvictingHSet(b *testing.B) {
	w := named("small", targetEntries)
	for _, eviction := range evictions[1:] {
		b.Run("policy="+eviction.String(), func(b *testing.B) {
			p, err := peer.NewWilt(false, store.Options{MaxBytes: 5 << 20, Eviction: eviction})
			require.NoError(b, err)
			defer p.Close()
			require.NoError(b, named("small", targetEntries/5).Load(0, p.Set))
			require.Positive(b, p.Store.Stats().Evicted)
			runParallel(b, p, w, w.Uniform(), (*caller).set)
		})
	}
}

// BenchmarkSweep reclaims a whole workload, around one survivor, in each iteration.
func BenchmarkSweep(b *testing.B) {
	for _, name := range []string{"small", "wide", "flat"} {
		b.Run("work="+name, func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				t := trial{Workload: named(name, targetEntries)}
				require.NoError(b, t.unswept(2*workload.MaxTTL, 1, func(p *peer.Wilt) error {
					b.StartTimer()
					p.Reclaim()
					return holds(p, 1)
				}))
			}
		})
	}
}

// nothing is a peer that does no work, and hits.
type nothing struct {
	peer.Peer
	value string
}

func (n *nothing) Get(_, _ string) (string, bool)            { return n.value, true }
func (n *nothing) Set(_, _, _ string, _ time.Duration) error { return nil }
func (n *nothing) Expire(_, _ string, _ time.Duration) bool  { return true }

// BenchmarkHarness is the part of every peer's time that is the harness's own.
func BenchmarkHarness(b *testing.B) {
	w := named("small", targetEntries)
	p, tape := &nothing{value: w.Value(0, 0)}, w.Uniform()
	b.Run("op=get", func(b *testing.B) { runParallel(b, p, w, tape, (*caller).get) })
	b.Run("op=set", func(b *testing.B) { runParallel(b, p, w, tape, (*caller).set) })
	b.Run("op=expire", func(b *testing.B) { runParallel(b, p, w, tape, (*caller).expire) })
}
