package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// transcript is one case of a file in testdata. There "## name" starts a case,
// "> " a command and "#" a comment; any other line but an empty one is output.
type transcript struct {
	name, script, output string
}

func readTranscripts(t *testing.T, path string) []*transcript {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	var cases []*transcript
	var current *transcript
	for line := range strings.Lines(string(data)) {
		switch {
		case strings.HasPrefix(line, "## "):
			current = &transcript{name: filepath.Base(path) + "/" + strings.TrimSpace(line[3:])}
			cases = append(cases, current)
		case strings.HasPrefix(line, "#"), line == "\n":
		case strings.HasPrefix(line, "> "):
			current.script += line[2:]
		default:
			current.output += line
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		for _, c := range readTranscripts(t, path) {
			want := outcome{out: c.output}
			if strings.Contains(c.output, "(error) ") {
				want.status = exitFailure
			}
			t.Run(c.name, func(t *testing.T) {
				for _, sweeper := range []string{"--no-sweep=false", "--no-sweep"} {
					got := wilt(t, c.script, "--clock", "mock", sweeper)
					assert.Equal(t, strings.Count(c.output, "(error) "), strings.Count(got.err, "\n"), got.err)
					got.err = ""
					assert.Equal(t, want, got, sweeper)
				}
			})
		}
	}
}
