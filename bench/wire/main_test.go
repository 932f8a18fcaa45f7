package main

import (
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if os.Getenv(serveVariable) != "" {
		main()
	} else {
		m.Run()
	}
}

func needRedis(t *testing.T) {
	if _, err := exec.LookPath("redis-benchmark"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("redis-benchmark is not on PATH")
	}
}

func TestMedian(t *testing.T) {
	require.Equal(t, 2.0, median([]float64{9, 1, 2}))
	require.Equal(t, 3.0, median([]float64{9, 1, 2, 4}))
}

func TestEveryRowIsMeasured(t *testing.T) {
	needRedis(t)
	var out strings.Builder
	require.NoError(t, compare(t.Context(), config{rounds: 1, requests: 1000, clients: 2, keys: 100}, &out))
	for _, command := range []string{"HSETEX", "HGET", "HEXPIRE"} {
		require.Regexp(t, `\| `+command+` \| 1 \| [1-9]\d+ \| [1-9]\d+ \|`, out.String())
		require.Regexp(t, `\| `+command+` \| 16 \| [1-9]\d+ \| [1-9]\d+ \|`, out.String())
	}
}

func TestEveryStrainIsMeasured(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	needRedis(t)
	var out strings.Builder
	require.NoError(t, compareMemory(t.Context(), config{rounds: 1, keys: 1000}, &out))
	require.Len(t, regexp.MustCompile(`\| [1-9]\d* \| [1-9]\d* \|`).FindAllString(out.String(), -1), 3)
}
