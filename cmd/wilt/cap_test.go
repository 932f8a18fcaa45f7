package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSizesAreReadAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]int64{"1000b": 1000, "2000000": 2_000_000, "64KiB": 64 << 10, "256mb": 256 << 20, "256 MB": 256 << 20, "8GiB": 8 << 30} {
		got, err := parseSize(text)
		assert.NoError(t, err, text)
		assert.Equal(t, want, got, text)
	}
}

func TestTheFlagsCapTheStore(t *testing.T) {
	var script strings.Builder
	for i := range 100 {
		fmt.Fprintf(&script, "SET k%d %s EX 100\n", i, strings.Repeat("v", 1000))
	}
	script.WriteString("INFO\n")
	for flag, policy := range map[string]string{"none": "noeviction", "Cold": "allkeys-lfu", "lru": "allkeys-lru", "soonest": "volatile-ttl"} {
		got := wilt(t, script.String(), "--max-bytes", "32KiB", "--eviction", flag)
		assert.Regexp(t, `maxmemory:32768\s[\s\S]*maxmemory_policy:`+policy, got.out)
		assert.Equal(t, flag == "none", strings.Contains(got.out+got.err, "OOM"), flag)
		assert.Equal(t, flag == "none", strings.Contains(got.out, "evicted:0"), flag)
	}
}
