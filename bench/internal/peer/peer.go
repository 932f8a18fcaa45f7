// Package peer puts wilt and the stores it is compared with behind one
// interface. Every peer reads the exact time, and none is told its size ahead.
package peer

import (
	"sync/atomic"
	"time"
)

// Peer is a store of entries with TTLs.
type Peer interface {
	Get(key, field string) (value string, hit bool)
	// Set takes a value from package workload, which carries the same TTL.
	Set(key, field, value string, ttl time.Duration) error
	Expire(key, field string, ttl time.Duration) (hit bool)
	// Len counts the entries held, after finishing any deferred work.
	Len() int
	Close()
}

// Reclaimer is a Peer that follows Config.Clock.
type Reclaimer interface {
	Peer
	// Reclaim removes all that is due.
	Reclaim()
}

// Config says how a peer is to be used. The zero value gives its defaults.
type Config struct {
	// Flat says that entries are string keys, and fields are to be ignored.
	Flat bool
	// Clock replaces real time, and turns background removal off, in a Reclaimer.
	Clock *Clock
	// OnExpire is told of every expiry, possibly by several goroutines at once.
	OnExpire func(value string)
}

// Openers holds the constructors by name.
var Openers = map[string]func(Config) (Peer, error){
	"wilt":     openWilt,
	"otter":    openOtter,
	"map":      openPlain,
	"ttlcache": openTTLCache,
	"buntdb":   openBunt,
}

// entryName is the key of a field in a store that has no hashes.
type entryName struct{ key, field string }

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
