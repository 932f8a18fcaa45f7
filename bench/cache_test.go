package main

import (
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/peer"
	"github.com/wilt/wilt/store"
)

func TestClosingACacheFreesAboutWhatItHolds(t *testing.T) {
	const entries = 5000
	for name, open := range map[string]func() (peer.Peer, error){
		"otter": func() (peer.Peer, error) { return peer.NewOtter(peer.Config{Flat: true}, entries) },
		"wilt": func() (peer.Peer, error) {
			return peer.NewWilt(true, store.Options{MaxBytes: entries * 100, Eviction: store.EvictCold})
		},
	} {
		p, err := open()
		require.NoError(t, err)
		bystander := make([]byte, 1<<20) // grows the heap beside the cache, and must not count
		for i := range 10 * entries {
			require.NoError(t, p.Set(strconv.Itoa(i), "", cacheValue, time.Hour))
		}
		p.Len() // has otter evict
		assert.InDelta(t, 140, freedByClosing(p)/entries, 50, "%s, in bytes an entry", name)
		runtime.KeepAlive(bystander)
	}
}
