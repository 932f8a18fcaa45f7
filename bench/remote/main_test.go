package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEveryRowIsMeasured(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("redis-server is not on PATH")
	}
	var out strings.Builder
	cfg := config{rounds: 1, calls: 50, clients: 2, backlog: 100, rows: regexp.MustCompile("")}
	require.NoError(t, report(t.Context(), cfg, "redis-server", &out))
	for _, r := range rows {
		require.Regexp(t, `\| `+r.name+` \| [A-Z]+ \| [1-9][\d.]+ \| [1-9][\d.]+ \|`, out.String())
		if r.onBacklog {
			require.Regexp(t, `\| `+r.name+` \| [1-9]\d* \|\n`, out.String())
		}
	}
}
