package workload

import (
	"math/rand/v2"
	"strings"
)

// A tape has two names for every entry, more up to shortTape, and no more than
// longestTape.
const (
	shortTape   = 1 << 16
	longestTape = 1 << 22
)

// Tape is a loop of names drawn in advance and laid end to end in one string.
// Reading the next one allocates nothing and misses no cache, and gives strings
// that are equal to the loaded ones but lie elsewhere, as a request's would.
// Copies share the names and have their own position.
type Tape struct {
	names  string
	stride int
	at     int
}

// Uniform returns a new random tape on which every entry is equally likely.
func (w Workload) Uniform() Tape { return w.Over(0, w.Entries) }

// Zipf returns a new random tape with a Zipf distribution of exponent 1.01. The popular
// entries are scattered, so that they are no neighbours in a hash or in memory.
func (w Workload) Zipf() Tape {
	const prime = 2_654_435_761
	ranks := rand.NewZipf(rand.New(rand.NewPCG(rand.Uint64(), 0)), 1.01, 1, uint64(w.Entries-1))
	return w.tape(func() int { return int(ranks.Uint64() * prime % uint64(w.Entries)) })
}

// Over returns a tape on which the entries from first to before end are equally
// likely.
func (w Workload) Over(first, end int) Tape {
	w.Entries = end - first
	return w.tape(func() int { return first + rand.IntN(end-first) })
}

// Replay returns a tape of the given entries.
func (w Workload) Replay(entries []int) Tape {
	at := -1
	return w.tapeOf(len(entries), func() int { at++; return entries[at] })
}

func (w Workload) tape(draw func() int) Tape {
	return w.tapeOf(min(max(2*w.Entries, min(8*w.Entries, shortTape)), longestTape), draw)
}

func (w Workload) tapeOf(length int, draw func() int) Tape {
	names := w.appendNames(nil, 0)
	var all strings.Builder
	all.Grow(length * len(names))
	for range length {
		names = w.appendNames(names[:0], draw())
		all.Write(names)
	}
	return Tape{names: all.String(), stride: len(names)}
}

// Len returns the number of names in one lap.
func (t *Tape) Len() int { return len(t.names) / t.stride }

// Seek moves to a position, counted in names from the start.
func (t *Tape) Seek(position int) { t.at = position % t.Len() * t.stride }

// Next returns the next names.
func (t *Tape) Next() (key, field string) {
	if t.at == len(t.names) {
		t.at = 0
	}
	names := t.names[t.at : t.at+t.stride]
	t.at += t.stride
	return names[:keySize], names[keySize:]
}
