package osfile

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no owners of this kind, and cannot sync a directory")
	}
}

func TestADirectoryThatCannotBeSyncedIsNoFailure(t *testing.T) {
	needUnix(t)
	defer func(old func(*os.File) error) { Fsync = old }(Fsync)
	for answer, want := range map[error]error{syscall.EINVAL: nil, syscall.ENOTSUP: nil, syscall.EIO: syscall.EIO} {
		Fsync = func(*os.File) error { return &fs.PathError{Op: "sync", Err: answer} }
		assert.ErrorIs(t, SyncDir(os.Open, t.TempDir()), want)
	}
}

func TestEachWayToSayFullIsRecognised(t *testing.T) {
	for _, err := range fullErrors {
		assert.True(t, IsFull(&fs.PathError{Op: "write", Err: err}))
	}
	assert.False(t, IsFull(syscall.EIO) || IsFull(nil))
}

func TestANewFileGoesToTheOwnerOfTheData(t *testing.T) {
	needUnix(t)
	defer func(old func(*os.File, int, int) error) { Chown = old }(Chown)
	stranger := os.Geteuid() + 1
	for name, c := range map[string]struct {
		mode     fs.FileMode
		mayChown bool
		want     error
	}{
		"root":                  {0o600, true, nil},
		"a member of its group": {0o660, false, nil},
		"another user":          {0o606, false, syscall.EPERM},
	} {
		t.Chdir(t.TempDir())
		require.NoError(t, os.WriteFile("data", nil, 0o600))
		require.NoError(t, os.Chmod("data", c.mode))
		owner, err := OwnerOf("data")
		require.NoError(t, err)
		require.False(t, owner.Foreign())
		owner.uid = stranger
		require.True(t, owner.Foreign())
		var given []int
		Chown = func(_ *os.File, uid, _ int) error {
			if given = append(given, uid); uid == stranger && !c.mayChown {
				return syscall.EPERM
			}
			return nil
		}
		f, err := owner.Create(os.OpenFile, os.Remove, "new")
		require.ErrorIs(t, err, c.want, name)
		assert.Equal(t, stranger, given[0], name)
		if err != nil {
			assert.NoFileExists(t, "new")
			continue
		}
		info, err := f.Stat()
		require.NoError(t, err)
		assert.Equal(t, c.mode, info.Mode(), name)
		require.NoError(t, f.Close())
	}
}

func TestRootMakesAllForTheOwnerOfTheDirectory(t *testing.T) {
	const nobody = 65534
	dir := t.TempDir()
	if os.Geteuid() != 0 || os.Chown(dir, nobody, nobody) != nil {
		t.Skip("only root can give files away")
	}
	owner, err := OwnerOf(filepath.Join(dir, "sub"))
	require.NoError(t, err)
	require.NoError(t, owner.Mkdir(filepath.Join(dir, "sub")))
	file := filepath.Join(dir, "sub", "file")
	require.NoError(t, Replace(file, file+".tmp", func(io.Writer) error { return nil }))
	info, err := os.Stat(file)
	require.NoError(t, err)
	uid, gid := idsOf(info)
	assert.Equal(t, [2]int{nobody, nobody}, [2]int{uid, gid})
}
