package recipes_test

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

// readText returns a file with LF line ends, whatever the checkout has.
func readText(t *testing.T, path string) string {
	t.Helper()
	file, err := os.ReadFile(path)
	require.NoError(t, err)
	return strings.ReplaceAll(string(file), "\r\n", "\n")
}

// goBlock is a block of Go on a page of the manual.
type goBlock struct {
	code   string
	source string // the file that the paragraph before it ends by linking to, if any
}

func goBlocks(t *testing.T, page string) []goBlock {
	t.Helper()
	pattern := regexp.MustCompile("(?s)(?:\\]\\(([^()]+\\.go)\\):\n\n)?```go\n(.*?)```")
	var blocks []goBlock
	for _, match := range pattern.FindAllStringSubmatch(readText(t, page), -1) {
		block := goBlock{code: match[2]}
		if match[1] != "" {
			block.source = filepath.Join(filepath.Dir(page), match[1])
		}
		blocks = append(blocks, block)
	}
	require.NotEmpty(t, blocks)
	return blocks
}

// The README's code runs, and prints what its "// prints" comments say.
func TestReadmeExample(t *testing.T) {
	for _, block := range goBlocks(t, "../../README.md") {
		var want strings.Builder
		for _, comment := range regexp.MustCompile(`// prints (.*\n)`).FindAllStringSubmatch(block.code, -1) {
			want.WriteString(comment[1])
		}
		program := filepath.Join(t.TempDir(), "main.go")
		require.NoError(t, os.WriteFile(program, []byte(strings.Replace(readmeProgram, "BODY", block.code, 1)), 0o600))
		out, err := exec.Command("go", "run", program).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, want.String(), string(out))
	}
}

// Each recipe is how a file that go test runs goes on after its imports.
func TestRecipesShowTheirFiles(t *testing.T) {
	blocks := goBlocks(t, "../../docs/recipes.md")
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		require.NotEmpty(t, block.source, "no link to a file before:\n%s", block.code)
		_, code, _ := strings.Cut(readText(t, block.source), "\n)\n\n")
		assert.Equal(t, code[:min(len(code), len(block.code))], block.code, block.source)
	}
}
