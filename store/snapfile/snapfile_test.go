package snapfile

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/osfile"
)

func newStore(t *testing.T) *store.Store {
	s, err := store.New(store.Options{Clock: clock.NewMock(), ManualSweep: true})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	return s
}

func mustOpen(t *testing.T, path string) (*File, *store.Store) {
	s := newStore(t)
	f, err := Open(path, s)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, f.Close()) })
	return f, s
}

// save leaves a snapshot in which "k" has value.
func save(t *testing.T, path, value string) {
	f, s := mustOpen(t, path)
	require.NoError(t, s.Set("k", value, expiry.Never()))
	require.NoError(t, f.Save())
	require.NoError(t, f.Close())
}

func saved(t *testing.T, path string) string {
	f, s := mustOpen(t, path)
	require.NoError(t, f.Close())
	value, err := s.Get("k")
	require.NoError(t, err)
	return value
}

func listing(t *testing.T) []string {
	names, err := filepath.Glob("*")
	require.NoError(t, err)
	return names
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs Unix links and permissions")
	}
}

func TestVersion1IsRestoredExactly(t *testing.T) {
	data, err := os.ReadFile("../internal/snapshot/testdata/v1.snapshot")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("db", data, 0o600))
	_, s := mustOpen(t, "db")

	const never = -1
	check := func(wantValue string, wantDeadline int64, value string, ttl expiry.TTL, err error) {
		t.Helper()
		require.NoError(t, err)
		assert.Equal(t, wantValue, value)
		got := int64(never)
		if ttl.HasDeadline() {
			got = ttl.Deadline().UnixMilli()
		}
		assert.Equal(t, wantDeadline, got)
	}
	key := func(name, wantValue string, wantDeadline int64) {
		t.Helper()
		value, ttl, err := s.GetWithTTL(name)
		check(wantValue, wantDeadline, value, ttl, err)
	}
	hash := func(name string, wantDeadline int64, wantFields ...string) {
		t.Helper()
		ttl, err := s.TTL(name)
		check("", wantDeadline, "", ttl, err)
		fields, err := s.HKeys(name)
		require.NoError(t, err)
		assert.Equal(t, wantFields, fields)
	}
	field := func(key, name, wantValue string, wantDeadline int64) {
		t.Helper()
		value, ttl, err := s.HGetWithTTL(key, name)
		check(wantValue, wantDeadline, value, ttl, err)
	}

	keys, err := s.Keys("*")
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{"plain", "", "\x00\r\n\xff", "latest", "session", "lasting"}, keys)
	key("plain", "value", never)
	key("", "", never)
	key("\x00\r\n\xff", "\n\r\n\x1a", 4102444800123)
	key("latest", strings.Repeat("0123456789", 20), math.MaxInt64)
	hash("session", 4102444900000, "user", "token", "")
	field("session", "user", "42", never)
	field("session", "token", "abc", 4102444800001)
	field("session", "", "", 1<<46-1)
	hash("lasting", never, "f")
	field("lasting", "f", "v", never)
}

func TestOnePathHasOneOwner(t *testing.T) {
	t.Chdir(t.TempDir())
	f, _ := mustOpen(t, "db")
	require.NoError(t, f.Save())
	_, err := Open("./db", newStore(t))
	require.ErrorIs(t, err, ErrLocked)

	require.NoError(t, f.Close())
	assert.ErrorIs(t, f.Save(), fs.ErrClosed)
	mustOpen(t, "db")
}

func TestUnreadableFileIsLeftAlone(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, content := range []string{"", "my only copy of the thesis"} {
		require.NoError(t, os.WriteFile("db", []byte(content), 0o600))
		_, err := Open("db", newStore(t))
		require.ErrorIs(t, err, store.ErrBadSnapshot)
		after, err := os.ReadFile("db")
		require.NoError(t, err)
		assert.Equal(t, content, string(after))
	}
}

func TestOpenRefusesWhatCannotBeSaved(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, path := range []string{"", ".", "missing/db", "missing/"} {
		_, err := Open(path, newStore(t))
		assert.Error(t, err, path)
	}
	assert.Empty(t, listing(t))
}

func TestOpenRefusesANilStore(t *testing.T) {
	_, err := Open(filepath.Join(t.TempDir(), "db"), nil)
	assert.ErrorIs(t, err, store.ErrInvalidArgument)
}

func TestOpenRefusesReadOnlyPlaces(t *testing.T) {
	needUnix(t)
	if os.Getuid() == 0 {
		t.Skip("nothing is read-only to root")
	}
	t.Chdir(t.TempDir())
	save(t, "db", "old")
	for _, path := range []string{"db", "."} {
		require.NoError(t, os.Chmod(path, 0o500))
		_, err := Open("db", newStore(t))
		assert.ErrorIs(t, err, fs.ErrPermission)
		require.NoError(t, os.Chmod(path, 0o700))
	}
}

func TestFailedSaveKeepsThePreviousSnapshot(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "db", "old")
	diskFull := errors.New("disk full")
	err := replace("db", func(w io.Writer) error {
		_, err := io.WriteString(w, "half a snapshot")
		return errors.Join(err, diskFull)
	})
	assert.ErrorIs(t, err, diskFull)
	assert.Equal(t, []string{"db", "db.lock"}, listing(t))
	assert.Equal(t, "old", saved(t, "db"))
}

// swap gives a variable another value until the test ends.
func swap[T any](t *testing.T, variable *T, value T) {
	old := *variable
	*variable = value
	t.Cleanup(func() { *variable = old })
}

func TestSaveSyncsTheFileThenRenamesThenSyncsTheDirectory(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	f, _ := mustOpen(t, "db")
	var steps []string
	swap(t, &osfile.Fsync, func(f *os.File) error {
		info, err := f.Stat()
		if info.IsDir() {
			steps = append(steps, "sync the directory")
		} else {
			steps = append(steps, fmt.Sprintf("sync %d bytes", info.Size()))
		}
		return err
	})
	swap(t, &osfile.Rename, func(from, to string) error {
		steps = append(steps, "rename")
		return os.Rename(from, to)
	})
	require.NoError(t, f.Save())
	assert.Equal(t, []string{"sync 24 bytes", "rename", "sync the directory"}, steps)

	swap(t, &osfile.Fsync, func(*os.File) error { return syscall.EIO })
	assert.ErrorIs(t, f.Save(), syscall.EIO)
	assert.Len(t, steps, 3, "what was not synced must not be renamed")
}

func TestOpenRefusesAFileThatCannotBeReplaced(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "db", "old")
	// The answers for a mount point, and for another user's file in a sticky directory.
	for _, refusal := range []error{syscall.EBUSY, syscall.EPERM} {
		swap(t, &osfile.Rename, func(_, _ string) error { return refusal })
		s := newStore(t)
		_, err := Open("db", s)
		require.ErrorIs(t, err, refusal)
		assert.Zero(t, s.Stats().Keys)
		assert.Equal(t, []string{"db", "db.lock"}, listing(t))
	}
}

func TestOpenNeedsNoRoomAndKeepsTheFilesAge(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "db", "old")
	then := time.Unix(1e9, 0)
	require.NoError(t, os.Chtimes("db", then, then))
	assert.Equal(t, "old", saved(t, "db"))
	info, err := os.Stat("db")
	require.NoError(t, err)
	assert.Equal(t, then, info.ModTime())

	swap(t, &osfile.Fsync, func(*os.File) error { return syscall.ENOSPC })
	assert.Equal(t, "old", saved(t, "db"))
}

func TestOpenClearsAwayAnInterruptedSave(t *testing.T) {
	t.Chdir(t.TempDir())
	save(t, "db", "old")
	require.NoError(t, os.WriteFile("db.wilt-tmp", []byte("half"), 0o600))
	assert.Equal(t, "old", saved(t, "db"))
	assert.Equal(t, []string{"db", "db.lock"}, listing(t))
}

func TestPermissions(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	modeAfterSave := func() fs.FileMode {
		save(t, "db", "v")
		info, err := os.Stat("db")
		require.NoError(t, err)
		return info.Mode()
	}
	assert.Equal(t, fs.FileMode(0o600), modeAfterSave())
	require.NoError(t, os.Chmod("db", 0o664))
	assert.Equal(t, fs.FileMode(0o664), modeAfterSave())
}

func TestLinksAreFollowed(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.MkdirAll("a/b", 0o700))
	require.NoError(t, os.Symlink("a/b", "dir"))
	require.NoError(t, os.Symlink("dir/../db", "link"))
	for _, value := range []string{"while the link dangles", "once it has a target"} {
		save(t, "link", value)
		assert.Equal(t, value, saved(t, "a/db"))
	}

	require.NoError(t, os.Symlink("loop", "loop"))
	_, err := Open("loop", newStore(t))
	assert.Error(t, err)

	mustOpen(t, "link")
	t.Chdir("dir")
	_, err = Open("../db", newStore(t))
	assert.ErrorIs(t, err, ErrLocked)
}

func TestSaveIgnoresALaterChangeOfDirectory(t *testing.T) {
	first := t.TempDir()
	t.Chdir(first)
	f, _ := mustOpen(t, "db")
	t.Chdir(t.TempDir())
	require.NoError(t, f.Save())
	assert.FileExists(t, filepath.Join(first, "db"))
}

func TestConcurrentSavesEndWithTheLatestState(t *testing.T) {
	t.Chdir(t.TempDir())
	f, s := mustOpen(t, "db")
	var savers sync.WaitGroup
	for range 8 {
		savers.Go(func() {
			_, err := s.IncrBy("k", 1, expiry.Never())
			assert.NoError(t, errors.Join(err, f.Save()))
		})
	}
	savers.Wait()
	require.NoError(t, f.Close())
	assert.Equal(t, "8", saved(t, "db"))
}

func TestTheLockOutlivesItsFile(t *testing.T) {
	needUnix(t) // Windows could not remove the directory afterwards.
	t.Chdir(t.TempDir())
	_, err := Open("db", newStore(t))
	require.NoError(t, err)
	runtime.GC()
	runtime.GC()
	_, err = Open("db", newStore(t))
	assert.ErrorIs(t, err, ErrLocked)
}

func TestARemovedLockLosesNoSave(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	first, _ := mustOpen(t, "db")
	require.NoError(t, errors.Join(first.Save(), os.Remove("db.lock"), first.Save()))
	_, err := Open("db", newStore(t))
	require.ErrorIs(t, err, ErrLocked, "Save has made the lock anew")

	require.NoError(t, os.Remove("db.lock"))
	save(t, "db", "the second store's")
	assert.ErrorIs(t, first.Save(), ErrLocked)
	assert.ErrorIs(t, first.Save(), ErrLocked)
	assert.Equal(t, "the second store's", saved(t, "db"))
}

func TestABackupWithAListenerIsLeftAlone(t *testing.T) {
	backup, err := os.ReadFile("../durable/testdata/v2.snapshot")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("db", backup, 0o600))
	_, err = Open("db", newStore(t))
	assert.ErrorIs(t, err, ErrHasListener)
}
