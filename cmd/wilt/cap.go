package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/wilt/wilt/store"
)

// sizeUnits count in 1,024s, as Redis's kb, mb and gb do.
var sizeUnits = map[string]int64{
	"": 1, "b": 1, "kb": 1 << 10, "kib": 1 << 10, "mb": 1 << 20, "mib": 1 << 20, "gb": 1 << 30, "gib": 1 << 30,
}

// parseSize reads a size such as 256MiB.
func parseSize(text string) (int64, error) {
	text = strings.ToLower(text)
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	count, err := strconv.ParseInt(strings.TrimSpace(digits), 10, 64)
	unit, known := sizeUnits[text[len(digits):]]
	if err != nil || !known || count < 1 || count > math.MaxInt64/unit {
		return 0, errors.New("want a positive whole number of bytes, KiB, MiB or GiB, such as 256MiB")
	}
	if digits == text && count < 1<<20 { // with --dir, a forgotten unit would evict the data for good
		return 0, fmt.Errorf("so small a size needs a unit, such as %dMiB or %[1]dB", count)
	}
	return count * unit, nil
}

var evictionNames = map[string]store.Eviction{
	"none": store.EvictNone, "cold": store.EvictCold, "lru": store.EvictLRU, "soonest": store.EvictSoonest,
}

func parseEviction(name string) (store.Eviction, error) {
	policy, known := evictionNames[strings.ToLower(name)]
	if !known {
		return 0, errors.New("want none, cold, lru or soonest")
	}
	return policy, nil
}
