package store

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
)

// Options configures a store. The zero value gives the system clock, a running
// sweeper and no memory cap.
type Options struct {
	// Clock tells the time. Nil is the system's wall clock.
	Clock clock.Clock

	// ManualSweep starts no sweeper. Replies are the same; memory is freed, and
	// expiries are told, only as calls come upon them and by [Store.Sweep]. It is
	// the CLI's --no-sweep.
	ManualSweep bool

	// MaxBytes caps the heap that keys, values and their indexes hold, as
	// [Stats.Bytes] counts it. Zero is no cap. When a write needs room, expired
	// data goes first, and then Eviction decides.
	//
	// A write evicts after it has stored, and never what it stored itself. So the
	// count can pass the cap for a moment, however many write at once: by an eighth
	// of it, one write, and what the running transactions have written. It stays
	// past it by one write if [EvictSoonest] runs out of deadlines.
	MaxBytes int64

	// Eviction says what happens at MaxBytes, which a policy that evicts needs.
	// It chooses among all the store's keys and fields.
	Eviction Eviction

	// EventBuffer is how many events a subscriber may fall behind before writes
	// wait for it. An event counts once more for every 512 bytes that it holds. Zero is
	// 16,384, or 8 MiB of large values. See [Store.Subscribe].
	EventBuffer int

	// DropEvents drops the events that find the buffer full, and counts them in
	// [Stats.EventsDropped], so that no handler ever holds up the store.
	DropEvents bool

	// RefreshAhead has a GetOrLoad or HGetOrLoad that hits an entry with at most
	// this long to live return at once, and load the entry again in the background.
	// Zero is never. Set it above the time that a load takes: a refresh is
	// cancelled after it. One that fails leaves the entry as it is, and is tried
	// again after a quarter of it. At most 64 run at once.
	RefreshAhead time.Duration
}

// Eviction is what a store does when a write does not fit under its cap. Under
// a policy that evicts, a write or a string of more than half the cap fails with
// [ErrFull], and so does a transaction that large once it needs room.
type Eviction uint8

const (
	// EvictNone refuses the write with [ErrFull]. Reads, deletions and changes
	// of deadline still work; a Set does not, even if its deadline is due.
	EvictNone Eviction = iota
	// EvictLRU evicts the strings and single fields that were read or written
	// least recently, which it tells to within about an eighth of the store.
	EvictLRU
	// EvictSoonest evicts the keys and fields that expire soonest, so it takes
	// locks and rate counters first. Once nothing has a deadline it refuses the
	// write with [ErrFull].
	EvictSoonest
	// EvictCold evicts the strings and single fields that are seldom used, and is the
	// policy for a cache. A new entry is evicted early unless it is used again, so one
	// pass over many entries does not push out those that are hot. It takes under 3 bytes an entry, which MaxBytes does not count.
	EvictCold
)

var evictions = [...]string{"EvictNone", "EvictLRU", "EvictSoonest", "EvictCold"}

// String returns the name of the constant.
func (e Eviction) String() string {
	if int(e) >= len(evictions) {
		return fmt.Sprintf("Eviction(%d)", uint8(e))
	}
	return evictions[e]
}

const defaultEventBuffer = 16 << 10

// checked returns o with its defaults filled in, or says what is wrong with it.
func (o Options) checked() (Options, error) {
	var problem string
	switch {
	case o.MaxBytes < 0:
		problem = "MaxBytes is negative"
	case int(o.Eviction) >= len(evictions):
		problem = "Eviction is not a policy"
	case o.Eviction != EvictNone && o.MaxBytes == 0:
		problem = "Eviction needs MaxBytes"
	case o.EventBuffer < 0:
		problem = "EventBuffer is negative"
	case o.RefreshAhead < 0:
		problem = "RefreshAhead is negative"
	}
	if problem != "" {
		return o, fmt.Errorf("%w: Options.%s", ErrInvalidArgument, problem)
	}
	if o.EventBuffer == 0 {
		o.EventBuffer = defaultEventBuffer
	}
	return o, nil
}
