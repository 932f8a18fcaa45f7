package disk

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/internal/osfile"
)

func TestMakeSyncsEachDirectoryThatItChanges(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot sync a directory")
	}
	var synced []string
	defer func(old func(*os.File) error) { osfile.Fsync = old }(osfile.Fsync)
	osfile.Fsync = func(f *os.File) error {
		synced = append(synced, f.Name())
		return nil
	}
	root := t.TempDir()
	require.NoError(t, Make(filepath.Join(root, "a", "b")))
	assert.Equal(t, []string{root, filepath.Join(root, "a")}, synced)
}
