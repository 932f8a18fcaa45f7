package store_test

import (
	"context"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func liveHeap() int64 {
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestTheStoreKeepsNoCallersBuffer(t *testing.T) {
	const bufferSize = 8 << 20
	load := func(text string) store.Loader {
		return func(context.Context) (string, expiry.When, error) { return text, never, nil }
	}
	for name, use := range map[string]func(s *store.Store, text string){
		"Set":    func(s *store.Store, text string) { _ = s.Set(text, text, never) },
		"Append": func(s *store.Store, text string) { must(s.Append(text, text)) },
		"HSet":   func(s *store.Store, text string) { must(s.HSet(text, text, text, inHour)) },
		"Rename": func(s *store.Store, text string) { fillHash(s, "h", 100, never); _ = s.Rename("h", text) },
		"Copy":   func(s *store.Store, text string) { fillHash(s, "h", 2, never); must(s.CopyNX("h", text)) },
		"Watch":  func(s *store.Store, text string) { must(s.Watch(text)) },
		"Load":   func(s *store.Store, text string) { must(s.HGetOrLoad(t.Context(), text, text, load(text))) },
		"events": func(s *store.Store, text string) {
			must(s.HSet(text, text, text, never))
			must(s.HSet(text, text, text, never))
			must(s.HDel(text, text))
			_ = s.Set(text, text, never)
			must(s.Del(text))
		},
		"rollback": func(s *store.Store, text string) {
			fillHash(s, text, 100, never)
			_ = s.Update([]string{text}, func(tx *store.Tx) error { must(tx.Del(text)); return errAbort })
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := openManual(t, store.Options{})
			heard := record(s, allCauses)
			before := liveHeap()
			for _, length := range []int{10, 300} {
				use(s, strings.Repeat("x", bufferSize)[:length])
			}
			s.Sweep()
			assert.Less(t, liveHeap()-before, int64(bufferSize/2))
			runtime.KeepAlive(heard)
		})
	}
}

func TestHotPathsDoNotAllocate(t *testing.T) {
	for name, options := range map[string]store.Options{
		"plain":  {},
		"capped": {MaxBytes: 1 << 30},
		"LRU":    {MaxBytes: 1 << 30, Eviction: store.EvictLRU},
	} {
		s := open(t, options)
		s.Subscribe(allCauses, func(store.Event) {})
		require.NoError(t, s.Set("string", "value", inHour))
		fillHash(s, "small", 10, inHour)
		fillHash(s, "big", 1000, inHour)
		ttl := time.Hour
		longer := func() expiry.When { ttl += time.Second; return expiry.After(ttl) }
		calls := map[string]func(){
			"Get":        func() { must(s.Get("string")) },
			"Get a miss": func() { _, _ = s.Get("missing") },
			"TTL":        func() { must(s.TTL("string")) },
			"Exists":     func() { must(s.Type("string")) },
			"Expire":     func() { must(s.Expire("string", longer(), expiry.Always)) },
			"Stats":      func() { s.Stats() },
		}
		for _, key := range []string{"small", "big"} {
			calls["HGet "+key] = func() { must(s.HGet(key, "f3")) }
			calls["HGet a miss "+key] = func() { _, _ = s.HGet(key, "missing") }
			calls["HTTL "+key] = func() { must(s.HTTL(key, "f3")) }
			calls["HLen "+key] = func() { must(s.HLen(key)) }
			calls["HExpire "+key] = func() { must(s.HExpire(key, "f3", longer(), expiry.GT)) }
			calls["HGetEx "+key] = func() { must(s.HGetEx(key, "f3", longer())) }
		}
		for call, fn := range calls {
			assert.Zero(t, testing.AllocsPerRun(100, fn), "%s: %s", name, call)
		}
	}
}

func TestBytesFollowTheHeapUpAndDown(t *testing.T) {
	count := scaled(100_000, 30_000)
	long := strings.Repeat("v", 300)
	for name, write := range map[string]func(s *store.Store, i int, when expiry.When){
		"strings": func(s *store.Store, i int, when expiry.When) { _ = s.Set(numbered("k", i), "value", when) },
		"small hashes": func(s *store.Store, i int, w expiry.When) {
			must(s.HSet(numbered("k", i/10), numbered("f", i), "v", w))
		},
		"one hash": func(s *store.Store, i int, w expiry.When) { must(s.HSet("h", numbered("f", i), "value", w)) },
		"long values": func(s *store.Store, i int, w expiry.When) {
			must(s.HSet(numbered("k", i/5), numbered("f", i), long, w))
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, clock := openManual(t, store.Options{})
			before := liveHeap()
			for i := range count {
				write(s, i, expiry.AfterMilli(int64(1+i*7919%1000)))
			}
			full := s.Stats().Bytes
			assert.InEpsilon(t, liveHeap()-before, full, 0.15)

			clock.Add(990 * time.Millisecond)
			s.Sweep()
			assert.Less(t, s.Stats().Bytes, full/8, "with a hundredth left")
			clock.Add(time.Second)
			s.Sweep()
			assert.Zero(t, s.Stats().Bytes)
			assert.Less(t, liveHeap()-before, full/20)
		})
	}
}

func TestANameThatIsHandedOutHoldsNoLargeValue(t *testing.T) {
	const count, size = 100, 100 << 10
	for name, names := range map[string]func(*store.Store, *handClock) []string{
		"Keys": func(s *store.Store, _ *handClock) []string { return must(s.Keys("*")) },
		"Scan": func(s *store.Store, _ *handClock) []string { return must(collect(s.Scan("*"))) },
		"RandomKey": func(s *store.Store, _ *handClock) (keys []string) {
			for range count {
				keys = append(keys, must(s.RandomKey()))
			}
			return keys
		},
		"HKeys": func(s *store.Store, _ *handClock) []string { return must(s.HKeys("h")) },
		"events": func(s *store.Store, clock *handClock) (names []string) {
			defer s.Subscribe(store.Expired, func(e store.Event) { names = append(names, e.Key, e.Field) })()
			clock.Add(time.Second)
			s.Sweep()
			return names
		},
	} {
		before := liveHeap()
		s, clock := openManual(t, store.Options{})
		for i := range count {
			require.NoError(t, s.Set(numbered("k", i), strings.Repeat("v", size), inSecond))
			must(s.HSet("h", numbered("f", i), strings.Repeat("v", size), inSecond))
		}
		kept := names(s, clock)
		require.NoError(t, s.FlushAll())
		require.GreaterOrEqual(t, len(kept), count, name)
		assert.Less(t, liveHeap()-before, int64(count*size/10), name)
		runtime.KeepAlive(kept)
	}
}

func TestNothingIsCopiedOnceSaveHasReturned(t *testing.T) {
	for name, writer := range map[string]writerFunc{
		"whole":  func(p []byte) (int, error) { return len(p), nil },
		"failed": func([]byte) (int, error) { return 0, errAbort },
	} {
		s, _ := openManual(t, store.Options{})
		var keys []string
		for i := range 2000 {
			keys = append(keys, numbered("h", i))
			must(s.HSet(keys[i], "f", hundredBytes, inSecond))
		}
		_ = s.Save(writer)
		assert.Zero(t, testing.AllocsPerRun(len(keys)-1, func() {
			must(s.HExpire(keys[0], "f", inHour, expiry.Always))
			keys = keys[1:]
		}), name)
	}
}
