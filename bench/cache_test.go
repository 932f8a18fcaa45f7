package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/workload"
	"github.com/wilt/wilt/store"
)

func TestReplayWeighsTheCacheAlone(t *testing.T) {
	const entries = 5000
	trial := &trial{work: workload.Strings(10 * entries)}
	tape := trial.work.Uniform()
	for name, open := range map[string]opener{"otter": trial.peerOf("otter", entries), wilt: wiltOf(entries*100, store.EvictCold)} {
		o, err := trial.replay(open, tape)
		require.NoError(t, err)
		assert.InDelta(t, 140, o.heap/entries, 50, "%s, in bytes an entry", name)
	}
}

func TestLoopIsTooLongForLRU(t *testing.T) {
	var loop strings.Builder
	for i := range 6000 {
		fmt.Fprint(&loop, i%1200, "\r\n\r\n")
	}
	path := filepath.Join(t.TempDir(), "loop.txt")
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+loop.String()), 0o600))
	out := runTiny(t, "-measure", "hits", "-trace", path+":600", "-sides", "otter,wilt-lru")
	assert.Regexp(t, `loop, room for 600 +\| \d\.\d % +\| [1-4]\d\.\d % +\|`, out)
}
