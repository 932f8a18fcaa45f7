package peer

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/workload"
)

var shapes = []workload.Workload{workload.Strings(1000), workload.LargeFields(1000)}

// prepare leaves entries 0 and 1 with a TTL of 50 seconds, and 2 and 3 with 30. It returns
// a function that reads their stamps.
func prepare(t *testing.T, p Peer, w workload.Workload) (held func() [4]uint64) {
	set := func(entry int, ttl time.Duration, stamp uint64) {
		key, field := w.Names(entry)
		require.NoError(t, p.Set(key, field, w.Value(ttl, stamp), ttl))
	}
	expire := func(entry int, ttl time.Duration) {
		key, field := w.Names(entry)
		require.True(t, p.Expire(key, field, ttl))
	}
	set(0, 10*time.Second, 9)
	set(0, 50*time.Second, 1)
	set(1, 10*time.Second, 2)
	set(2, time.Hour, 3)
	set(3, 30*time.Second, 4)
	expire(1, 50*time.Second)
	expire(2, 30*time.Second)
	require.Equal(t, 4, p.Len())
	return func() (stamps [4]uint64) {
		for entry := range stamps {
			stamps[entry], _ = p.Get(w.Names(entry))
		}
		return stamps
	}
}

func TestEveryPeerDoesTheSameWork(t *testing.T) {
	for _, name := range []string{"wilt", "otter", "freecache", "theine"} {
		for _, w := range shapes {
			t.Run(name+"/"+w.Name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p, err := Openers[name](Config{Workload: w})
					require.NoError(t, err)
					defer p.Close()
					held := prepare(t, p, w)
					for _, want := range [][4]uint64{{1, 2, 3, 4}, {1, 2}, {}} {
						time.Sleep(20 * time.Second)
						assert.Equal(t, want, held(), "a read must not extend a TTL")
					}
				})
			})
		}
	}
}

// The goroutine of phuslu's clock never ends, so it cannot run on synctest's time.
func TestPhusluDoesTheSameWork(t *testing.T) {
	for _, w := range shapes {
		p, err := openPhuslu(Config{Workload: w})
		require.NoError(t, err)
		assert.Equal(t, [4]uint64{1, 2, 3, 4}, prepare(t, p, w)())
		for entry, seconds := range []float64{50, 50, 30, 30} {
			var deadline int64
			if key, field := w.Names(entry); w.Flat() {
				_, deadline, _ = p.(*phuslu).keys.Peek(key)
			} else {
				_, deadline, _ = p.(*phuslu).fields.Peek(entryName{key, field})
			}
			assert.InDelta(t, seconds, time.Until(time.Unix(0, deadline)).Seconds(), 9)
		}
	}
}

func TestAdaptersAllocateNothing(t *testing.T) {
	w := workload.Fields(1000)
	key, field := w.Names(0)
	value := w.Value(time.Hour, 1)
	for name, own := range map[string]float64{"phuslu": 0, "freecache": 1} { // which copies what it returns
		p, err := Openers[name](Config{Workload: w})
		require.NoError(t, err)
		assert.Equal(t, own, testing.AllocsPerRun(100, func() {
			_ = p.Set(key, field, value, time.Hour)
			p.Get(key, field)
		}), name)
	}
}
