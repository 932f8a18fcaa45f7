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
	require.NoError(t, run(t.Context(), strings.Fields("-rounds 1 -time 5ms -jobs 50 -backlog 10000"), &out))
	for row, sides := range map[string]int{"added and finished": 4, "p99": 2, "1,000 jobs, due times spread": 2, "10,000 jobs, due times alike": 1, "per job, due times alike": 1} {
		require.Regexp(t, row+" +"+strings.Repeat(`[| ]+\d[^|]+`, sides), out.String())
	}
}
