package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEveryRowIsMeasured(t *testing.T) {
	if _, err := exec.LookPath("redis-server"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("redis-server is not on PATH")
	}
	cfg := config{dir: os.TempDir(), rounds: 1, duration: time.Millisecond, keys: 100, fields: 100}
	var out strings.Builder
	require.NoError(t, compare(t.Context(), cfg, &out))
	for _, r := range cfg.rows() {
		for _, peer := range r.peers[1:] {
			require.Regexp(t, regexp.QuoteMeta(r.title+", "+r.unit+" | "+peer)+` \| \d+\.\d \| \d+\.\d \| \d+\.\d\d \|`, out.String())
		}
	}
	require.Contains(t, out.String(), "bytes | Redis | 42.0 |")
}
