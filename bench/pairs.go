package main

import (
	"errors"
	"hash/maphash"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	rowRead, rowLimit        = "a read", "the limit of a read"
	rowTwoCalls, rowUpdate   = "a read and a write", "the same in Update"
	rowReadLoop, rowReadMany = "100 single reads", "100 names in one call"
	rowUncapped, rowCapped   = "reads with no cap", "reads under EvictCold"
	rowUpdateAllocs          = "allocations that Update adds"

	manyNames = 100
	// turns is how many short runs make one sample of a side. A shared machine changes its
	// speed several times a second, and both sides must meet the same speeds.
	turns = 10
)

// contender is one of two ways to do the same thing.
type contender struct {
	row  string
	peer peer.Peer
	op   func(*caller) bool
}

// measurePairs times wilt against itself. The two sides of a pair take turns in one
// process.
func measurePairs(t *trial) error {
	p, err := t.loadWilt(store.Options{})
	if err != nil {
		return err
	}
	defer p.Close()
	s, flat, tape := p.Store, t.Workload.Flat(), t.Workload.Uniform()
	compare := func(goroutines int, sides ...contender) {
		if err != nil || !t.Rows.MatchString(speedRow(sides[1].row, goroutines)) {
			return
		}
		var callers [2][]*caller
		for i, side := range sides {
			for range goroutines {
				callers[i] = append(callers[i], newCaller(side.peer, t.Workload, tape, rand.IntN(tape.Len())))
			}
		}
		for range 3 {
			var perOp [2]float64
			for turn := range 2 * turns {
				i := (turn + turn/2) % 2
				took, raceErr := race(callers[i], sides[i].op, t.Window/2/turns)
				perOp[i], err = perOp[i]+took/turns, errors.Join(err, raceErr)
			}
			for i, side := range sides {
				t.samples = append(t.samples, sample{t.Workload.Name, speedRow(side.row, goroutines), nanoseconds, t.Peer, perOp[i]})
			}
		}
	}

	twoCalls := func(c *caller) bool {
		key, field := c.tape.Next()
		return readAndWrite(s, flat, key, field) == nil
	}
	update := func(c *caller) bool {
		key, field := c.tape.Next()
		return s.Update([]string{key}, func(tx *store.Tx) error { return readAndWrite(tx, flat, key, field) }) == nil
	}
	capped, err := t.loadWilt(store.Options{MaxBytes: s.Stats().Bytes * 21 / 20, Eviction: store.EvictCold})
	if err != nil {
		return err
	}
	defer capped.Close()
	for _, n := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) {
		compare(n, contender{rowUncapped, p, (*caller).get}, contender{rowCapped, capped, (*caller).get})
		if t.Workload.PerKey == 10 {
			compare(n, contender{rowRead, p, (*caller).get}, contender{rowLimit, p, newLimit(t.Workload.Entries/10, s.Stats().Bytes).read})
		} else {
			compare(n, contender{rowReadLoop, p, readLoop}, contender{rowReadMany, p, readMany})
		}
	}
	for _, n := range slices.Compact([]int{1, runtime.GOMAXPROCS(0)}) { // last, since they rewrite the data
		compare(n, contender{rowTwoCalls, p, twoCalls}, contender{rowUpdate, p, update})
	}
	c := newCaller(p, t.Workload, tape, 0)
	const calls = 10_000
	t.record(rowUpdateAllocs, testing.AllocsPerRun(calls, func() { update(c) })-testing.AllocsPerRun(calls, func() { twoCalls(c) }), "allocs")
	return err
}

func readAndWrite(c store.Commands, flat bool, key, field string) (err error) {
	var value string
	if flat {
		if value, err = c.Get(key); err == nil {
			err = c.Set(key, value, expiry.After(time.Hour))
		}
	} else if value, err = c.HGet(key, field); err == nil {
		_, err = c.HSet(key, field, value, expiry.After(time.Hour))
	}
	return err
}

func readLoop(c *caller) bool {
	hits := 0
	for range manyNames {
		if c.get() {
			hits++
		}
	}
	return hits == manyNames
}

// readMany is MGet, or HMGet on the one hash of the workload.
func readMany(c *caller) bool {
	var key string
	var names [manyNames]string
	for i := range names {
		if key, names[i] = c.tape.Next(); c.work.Flat() {
			names[i] = key
		}
	}
	var items []store.Item
	if s := c.peer.(*peer.Wilt).Store; c.work.Flat() {
		items, _ = s.MGet(names[:]...)
	} else {
		items, _ = s.HMGet(key, names[:]...)
	}
	return len(items) == manyNames && !slices.ContainsFunc(items, func(i store.Item) bool { return len(i.Value) != c.work.ValueSize })
}

// limit is the least that a read of a field could cost in a store of this kind: two
// hashes, a lock, two dependent loads from as much memory as wilt's, and the time.
type limit struct {
	seed  maphash.Seed
	locks [64]struct {
		sync.RWMutex
		_ [40]byte
	}
	table []uint64 // as large as wilt's tables; each word is an index into data
	data  []uint64
}

func newLimit(keys int, bytes int64) *limit {
	const tableBytesPerKey = 24
	l := &limit{seed: maphash.MakeSeed(), table: make([]uint64, keys*tableBytesPerKey/8)}
	l.data = make([]uint64, int(bytes/8)-len(l.table))
	for i := range l.table {
		l.table[i] = rand.Uint64N(uint64(len(l.data) - 64))
	}
	for i := range l.data {
		l.data[i] = 1 << 62 // a deadline
	}
	return l
}

func (l *limit) read(c *caller) bool {
	key, field := c.tape.Next()
	keyHash, fieldHash := maphash.String(l.seed, key), maphash.String(l.seed, field)
	lock := &l.locks[keyHash%64]
	lock.RLock()
	alive := uint64(wallMilli()) < l.data[l.table[keyHash>>32*uint64(len(l.table))>>32]+fieldHash%64]
	lock.RUnlock()
	return alive
}
