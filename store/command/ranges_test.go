package command_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/wilt/wilt/store"
	"github.com/stretchr/testify/assert"
)

func TestSetRangeKeepsTheDeadlineAndIsNoRead(t *testing.T) {
	c := newClient(t, store.Options{})
	c.expect("SET k hello EX 9 | SETRANGE k 1 a | SETRANGE k 6 ! | SETRANGE new 0 x", "1")
	assert.Zero(t, c.store.Stats().Hits+c.store.Stats().Misses)
	c.expect("GETRANGE k 1 -1", "allo\x00!")
	c.expect("TTL k", "9")
}

func TestSetRangePastTheCapBuildsNothing(t *testing.T) {
	c := newClient(t, store.Options{MaxBytes: 1 << 20})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	c.expect("SETRANGE k 500000000 x", "OOM command not allowed when used memory > 'maxmemory'.")
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(1<<20))
}

func TestMemoryUsageIsWhatDeletingFrees(t *testing.T) {
	c := newClient(t, store.Options{})
	c.do("SET s " + strings.Repeat("x", 100_000))
	for i := range 5000 {
		c.do(fmt.Sprintf("HSET h %d %s", i, strings.Repeat("x", i%300+1)))
	}
	for _, key := range []string{"s", "h"} {
		usage, before := c.do("MEMORY USAGE "+key).Int, c.store.Stats().Bytes
		c.do("DEL " + key)
		assert.InEpsilon(t, before-c.store.Stats().Bytes, usage, 0.01, key)
		c.expect("MEMORY USAGE "+key, "nil")
	}
}

func TestTouchKeepsKeysFromEviction(t *testing.T) {
	for name, policy := range map[string]store.Eviction{"allkeys-lru": store.EvictLRU, "allkeys-lfu": store.EvictCold} {
		c := newClient(t, store.Options{MaxBytes: 500_000, Eviction: policy})
		assert.Contains(t, c.do("INFO memory").Text, "maxmemory_policy:"+name)
		c.do("MSET touched 1 idle 1")
		c.do("HSET hash a 1 b 2")
		for i := range 2000 {
			c.Do([]string{"SET", fmt.Sprint(i), strings.Repeat("x", 1000)})
			c.do("TOUCH touched hash")
			c.do("EXISTS idle")
		}
		c.expect("MULTI | EXISTS touched | HLEN hash | EXISTS idle | EXEC", "[1 2 0]")
	}
}
