package store_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const readmeProgram = `package main

import (
	"fmt"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

func main() {
BODY
}
`

// The README's code runs, and prints what its "// prints" comments say.
func TestReadmeExample(t *testing.T) {
	file, err := os.ReadFile("../README.md")
	require.NoError(t, err)
	readme := strings.ReplaceAll(string(file), "\r\n", "\n")
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(readme, -1)
	require.NotEmpty(t, blocks)

	for _, block := range blocks {
		var want strings.Builder
		for _, comment := range regexp.MustCompile(`// prints (.*\n)`).FindAllStringSubmatch(block[1], -1) {
			want.WriteString(comment[1])
		}
		program := filepath.Join(t.TempDir(), "main.go")
		require.NoError(t, os.WriteFile(program, []byte(strings.Replace(readmeProgram, "BODY", block[1], 1)), 0o600))
		out, err := exec.Command("go", "run", program).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, want.String(), string(out))
	}
}
