package peer

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/workload"
)

func TestEveryPeerDoesTheSameWork(t *testing.T) {
	for name, open := range Openers {
		for _, w := range []workload.Workload{{PerKey: 10, ValueSize: 16}, {ValueSize: 1024}} {
			t.Run(fmt.Sprint(name, " flat=", w.Flat()), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					p, err := open(Config{Flat: w.Flat()})
					require.NoError(t, err)
					defer time.Sleep(time.Second) // buntdb's goroutine ends at its next tick
					defer p.Close()
					checkPeer(t, p, w)
				})
			})
		}
	}
}

func checkPeer(t *testing.T, p Peer, w workload.Workload) {
	set := func(entry int, ttl time.Duration) string {
		key, field := w.Names(entry)
		value := w.Value(ttl, uint64(entry))
		require.NoError(t, p.Set(key, field, value, ttl))
		return value
	}
	expire := func(entry int, ttl time.Duration) {
		key, field := w.Names(entry)
		require.True(t, p.Expire(key, field, ttl))
	}
	held := func() (values [4]string) {
		for entry := range values {
			if value, hit := p.Get(w.Names(entry)); hit {
				values[entry] = value
			}
		}
		return values
	}
	set(0, time.Second)
	rewritten, extended, shortened, untouched := set(0, 5*time.Second), set(1, time.Second), set(2, time.Hour), set(3, 3*time.Second)
	expire(1, 5*time.Second)
	expire(2, 3*time.Second)
	assert.Equal(t, 4, p.Len())

	time.Sleep(2 * time.Second)
	assert.Equal(t, [4]string{rewritten, extended, shortened, untouched}, held())
	time.Sleep(2 * time.Second)
	assert.Equal(t, [4]string{rewritten, extended}, held(), "a read must not extend a TTL")
	time.Sleep(2 * time.Second)
	assert.Zero(t, held())
}
