package disk

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMakeSyncsEachDirectoryThatItChanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot sync a directory")
	}
	var synced []string
	defer func(old func(*os.File) error) { fsync = old }(fsync)
	fsync = func(f *os.File) error {
		synced = append(synced, f.Name())
		return nil
	}
	root := t.TempDir()
	require.NoError(t, OS(filepath.Join(root, "a", "b")).Make())
	assert.Equal(t, []string{root, filepath.Join(root, "a")}, synced)
}
