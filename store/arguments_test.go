package store_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// args has an argument of every kind, and each operation takes those it needs.
type args struct {
	key, other, field   string
	keys, fields        []string
	value, old, pattern string
	when                expiry.When
	cond                expiry.Cond
	delta               int64
	count               int
	bits                uint8
}

func (a args) String() string {
	return fmt.Sprintf("key %.12q other %.12q keys %.12q field %.12q fields %.12q value %.12q old %.12q %v %v pattern %q delta %d count %d bits %b",
		a.key, a.other, a.keys, a.field, a.fields, a.value, a.old, a.when, a.cond, a.pattern, a.delta, a.count, a.bits)
}

func (a args) pairs(names []string) (pairs []store.Pair) {
	for i, name := range names {
		pairs = append(pairs, store.Pair{Name: name, Value: a.value + strings.Repeat("1", i%3)})
	}
	return pairs
}

func (a args) fraction() float64 { return float64(a.count) / 4 }

func incrOptions[N int64 | float64](a args) store.IncrOptions[N] {
	opts := store.IncrOptions[N]{Saturate: a.bits&1 != 0, KeepDeadline: a.bits&2 != 0}
	if low, high := N(-2), N(9); a.bits&4 != 0 {
		opts.Min, opts.Max = &low, &high
	}
	return opts
}

// dice draws arguments. Names are few and deadlines near, so that calls meet.
type dice struct {
	*rand.Rand
	keys, fields []string
	now          int64
}

// Lengths from 255 on are kept outside a page.
var (
	someKeys   = []string{"a", "b", "c", "", "\x00\xff", strings.Repeat("k", 255)}
	someFields = []string{"f0", "f1", "f2", "f3", "", strings.Repeat("n", 254), strings.Repeat("n", 255)}
	someValues = []string{
		"", "", "0", "1", "1", "7", "-3", "1.5", "x", "x", "\x00\r\n\xff", "9223372036854775807", "-9223372036854775808",
		strings.Repeat("v", 100), strings.Repeat("v", 254), strings.Repeat("v", 255), strings.Repeat("w", 1000),
	}
)

func pick[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

// name favours the first names, which then live long enough to grow.
func (d dice) name(from []string) string { return from[d.IntN(1+d.IntN(len(from)))] }

func (d dice) names(from []string) []string {
	names := make([]string, pick(d, 0, 1, 1, 2, 2, 3, 5))
	for i := range names {
		names[i] = pick(d, from...)
	}
	return names
}

func (d dice) when() expiry.When {
	switch d.IntN(12) {
	case 0, 1:
		return never
	case 2:
		return expiry.Keep()
	case 3, 4:
		return expiry.At(time.UnixMilli(d.now - 2 + d.Int64N(20)))
	case 5:
		return pick(d,
			expiry.After(0), expiry.After(0), expiry.After(time.Nanosecond), expiry.After(-1), expiry.At(time.Time{}),
			expiry.At(time.UnixMilli(lastFieldMilli)), expiry.At(time.UnixMilli(lastFieldMilli+1)),
			expiry.At(time.UnixMilli(math.MaxInt64)), expiry.At(time.UnixMilli(math.MinInt64)), expiry.AfterMilli(math.MaxInt64))
	default:
		return expiry.AfterMilli(1 + d.Int64N(pick[int64](d, 3, 20, 200)))
	}
}

func (d dice) args() args {
	return args{
		key: d.name(d.keys), other: pick(d, d.keys...), keys: d.names(d.keys),
		field: d.name(d.fields), fields: d.names(d.fields),
		value: pick(d, someValues...), old: pick(d, someValues...),
		pattern: pick(d, "*", "*", "f1*", "[a-c]", "k?", ""),
		when:    d.when(),
		cond: pick(d, expiry.Always, expiry.Always, expiry.Always, expiry.Always, expiry.NX, expiry.XX, expiry.GT, expiry.LT,
			expiry.XX|expiry.GT, expiry.XX|expiry.LT, expiry.GT|expiry.LT),
		delta: pick[int64](d, 1, 1, -1, 0, 5, math.MaxInt64, math.MinInt64),
		count: pick(d, -30, -2, 0, 1, 2, 7, 50),
		bits:  uint8(d.Uint32()),
	}
}

// operation picks from ops, and keeps most keys hashes and most stores unflushed.
func (d dice) operation(ops []operation) operation {
	for {
		op := pick(d, ops...)
		if op.name[0] == 'H' || op.traits&writes == 0 || d.IntN(2) == 0 && (op.name != "FlushAll" || d.IntN(4) == 0) {
			return op
		}
	}
}
