package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/harness"
)

func TestEveryRowIsMeasured(t *testing.T) {
	harness.Need(t, "redis-server")
	var out strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields("-servers redis-server -rounds 1 -calls 50 -clients 2 -backlog 100"), &out))
	for _, r := range rows {
		require.Regexp(t, `\| `+r.name+` \([A-Z]+\) +\| [1-9][\d.]+ [µm]s +\| [\d.]+×`, out.String())
		if r.onBacklog {
			require.Regexp(t, `\| `+r.name+` +\| [1-9][\d.]+ [µm]s +\|\n`, out.String())
		}
	}
}
