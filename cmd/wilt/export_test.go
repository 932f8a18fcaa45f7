package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// manyKeys leaves a snapshot of several batches in "db", and returns its bytes.
func manyKeys(t *testing.T) []byte {
	t.Chdir(t.TempDir())
	var script strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&script, "SET key:%d value PXAT 4102444800001\n", i)
	}
	require.Zero(t, wilt(t, script.String(), "--file", "db").status)
	data, err := os.ReadFile("db")
	require.NoError(t, err)
	return data
}

func TestExportOfAFileInUse(t *testing.T) {
	manyKeys(t)
	require.Equal(t, "PONG", start(t, "--file", "db").ask(t, "PING"))
	got := wilt(t, "", "export", "db")
	assert.Zero(t, got.status)
	assert.Empty(t, got.err)
	assert.Equal(t, 20_000, strings.Count(got.out, "\r\n4102444800001\r\n"))
}

func TestExportOfADamagedFileEmitsNothing(t *testing.T) {
	data := manyKeys(t)
	require.NoError(t, os.WriteFile("db", data[:len(data)-1], 0o600))
	assert.Equal(t,
		outcome{err: fmt.Sprintf("wilt: export db: bad snapshot: cut short after %d bytes\n", len(data)-1), status: exitFailure},
		wilt(t, "", "export", "db"))
}

func TestAnExportOrASnapshotInTheWrongPlaceIsExplained(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Zero(t, wilt(t, `SET k "\nECHO ran\n"`, "--file", "db").status)
	exported := wilt(t, "", "export", "db").out
	require.NoError(t, os.WriteFile("exported", []byte(exported), 0o600))
	assert.Regexp(t, `(?s)^wilt: import exported: .*redis-cli --pipe.*wilt backup`, wilt(t, "", "import", "exported", "data").err)
	assert.NoDirExists(t, "data")

	snapshot, err := os.ReadFile("db")
	require.NoError(t, err)
	for input, advice := range map[string]string{exported: "redis-cli --pipe", string(snapshot): "--file"} {
		got := wilt(t, input)
		assert.Empty(t, got.out)
		assert.Contains(t, got.err, advice)
	}
}

func TestExportShowsProgress(t *testing.T) {
	var progress strings.Builder
	require.NoError(t, exportVerified(t.Context(), io.Discard, bytes.NewReader(manyKeys(t)), &progress))
	assert.Regexp(t, `\n(\rsent \d+ keys, 0 fields)+\rsent 20000 keys, 0 fields \(0 expired\)\n$`, progress.String())
}
