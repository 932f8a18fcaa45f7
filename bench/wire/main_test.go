package main

import (
	"os"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/harness"
)

func TestMain(m *testing.M) {
	if os.Getenv(serveVariable) != "" {
		main()
	} else {
		m.Run()
	}
}

// requireRows runs the benchmark, and counts the rows with a figure for both servers.
func requireRows(t *testing.T, args, unit string, want int) {
	harness.Need(t, "redis-benchmark")
	var out strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields(args), &out))
	require.Len(t, regexp.MustCompile(`(\| [1-9][\d,.]*`+unit+` +){2}`).FindAllString(out.String(), -1), want, out.String())
}

func TestEveryRowIsMeasured(t *testing.T) {
	requireRows(t, "-rounds 1 -requests 1000 -clients 2 -keys 100", "/s", 6)
}

func TestEveryStrainIsMeasured(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("peak memory is read from /proc")
	}
	requireRows(t, "-memory -rounds 1 -keys 1000", " [KM]iB", 3)
}
