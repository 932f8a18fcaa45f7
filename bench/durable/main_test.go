package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/bench/internal/harness"
)

func TestEveryRowIsMeasured(t *testing.T) {
	harness.Need(t, "redis-server")
	var out strings.Builder
	require.NoError(t, run(t.Context(), strings.Fields("-rounds 1 -time 2ms -keys 100 -fields 100"), &out))
	for _, e := range (config{fields: 100}).experiments() {
		for _, row := range e.rows {
			require.Regexp(t, regexp.QuoteMeta(row)+" +"+strings.Repeat(`[| ]+\d[^|]+`, len(e.peers)+1)+`\|\n`, out.String())
		}
	}
	require.Regexp(t, `Log for one write +\| [34]\d\.\d B`, out.String())
}
