// Package peer puts wilt and the caches that it is compared with behind one
// interface. The README of the benchmarks says what each gives up.
package peer

import (
	"math"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/bench/internal/workload"
)

// Peer is a store of entries with TTLs.
type Peer interface {
	// Get reads the stamp out of the value, since a caller would look at it too.
	Get(key, field string) (stamp uint64, hit bool)
	// Set takes a value from package workload, which carries the same TTL.
	Set(key, field, value string, ttl time.Duration) error
	Expire(key, field string, ttl time.Duration) (hit bool)
	// Len counts the entries held, after finishing any deferred work.
	Len() int
	Close()
}

// Reclaimer is a Peer that follows Config.Clock and Config.OnExpire.
type Reclaimer interface {
	Peer
	// Reclaim removes all that is due.
	Reclaim()
}

// Config says how a peer is to be used.
type Config struct {
	// Workload is what the peer must be able to hold.
	Workload workload.Workload
	// MaxEntries, if it is set, makes otter, phuslu and theine evict beyond that many entries.
	MaxEntries int
	// Clock replaces real time, and turns background removal off.
	Clock *Clock
	// OnExpire is told of every expiry, possibly by several goroutines at once.
	OnExpire func(value string)
}

// capacity is for the peers whose size is fixed. They divide it evenly among their shards,
// of which phuslu has 16 a core, so it leaves each room for six standard deviations.
func (c Config) capacity() int {
	if c.MaxEntries > 0 {
		return c.MaxEntries
	}
	return c.Workload.Entries + int(6*math.Sqrt(float64(c.Workload.Entries)*16*float64(runtime.GOMAXPROCS(0))))
}

// Openers holds the constructors by name.
var Openers = map[string]func(Config) (Peer, error){
	"wilt":      openWilt,
	"phuslu":    openPhuslu,
	"otter":     openOtter,
	"freecache": openFreecache,
	"theine":    openTheine,
}

// entryName is the key of a field in a cache that has no hashes.
type entryName struct{ key, field string }

func stamp(value string, hit bool) (uint64, bool) {
	if !hit {
		return 0, false
	}
	return workload.StampOf(value), true
}

// Clock stands still until it is moved. Unlike a mock it takes no lock, which
// would be timed with the store.
type Clock struct{ elapsed atomic.Int64 }

// Add moves the clock.
func (c *Clock) Add(d time.Duration) { c.elapsed.Add(int64(d)) }

// NowNano returns the Unix time in nanoseconds.
func (c *Clock) NowNano() int64 { return 1_750_000_000*int64(time.Second) + c.elapsed.Load() }

// Now returns the time.
func (c *Clock) Now() time.Time { return time.Unix(0, c.NowNano()) }

// Tick never ticks, which turns otter's periodic clean-up off.
func (c *Clock) Tick(time.Duration) <-chan time.Time { return nil }
