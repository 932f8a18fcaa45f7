package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

// filesHere returns the contents of every file under the working directory.
func filesHere(t *testing.T) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		files[path] = string(data)
		return err
	}))
	return files
}

func TestReadOnlyLooksBesideTheOwnerAndChangesNothing(t *testing.T) {
	for _, flag := range []string{"--file=db", "--dir=data"} {
		t.Chdir(t.TempDir())
		owner := start(t, flag)
		require.Equal(t, "OK", owner.ask(t, "SET k v"))
		require.Equal(t, "OK", owner.ask(t, "SAVE"))
		before := filesHere(t)

		got := wilt(t, "DEL k\nEVAL \"return redis.call('FLUSHALL')\" 0\nSAVE\nGET k", flag, "--read-only")
		assert.Regexp(t, `^(\(error\) READONLY .*\n){2}\(error\) ERR SAVE .*--read-only\n"v"\n$`, got.out)
		client := connect(t, start(t, "serve", "--addr", "127.0.0.1:0", flag, "--read-only").err, "")
		assert.ErrorContains(t, client.Del(t.Context(), "k").Err(), "READONLY")
		assert.Equal(t, "v", client.Get(t.Context(), "k").Val())
		assert.True(t, assert.ObjectsAreEqual(before, filesHere(t)), "a file has changed")
	}
}

func TestABackupIsCurrentOrLeavesTheLastOne(t *testing.T) {
	t.Chdir(t.TempDir())
	owner := start(t, "--dir", "data")
	for _, value := range []string{"old", "new"} {
		require.Equal(t, "OK", owner.ask(t, "SET k "+value))
		require.Equal(t, outcome{}, wilt(t, "", "backup", "data", "backup"))
	}
	before := filesHere(t)
	assert.Equal(t, exitFailure, wilt(t, "", "backup", "missing", "backup").status)
	assert.True(t, assert.ObjectsAreEqual(before, filesHere(t)), "a file has changed")

	require.Zero(t, wilt(t, "", "import", "backup", "restored").status)
	assert.Equal(t, outcome{out: "\"new\"\n"}, wilt(t, "GET k", "--dir", "restored"))
}

// promiseExpiries leaves in "data" a key and a field that fell due while their service was down.
func promiseExpiries(t *testing.T) {
	t.Chdir(t.TempDir())
	past := clock.NewMock()
	past.Set(time.Now().Add(-time.Hour))
	s, err := durable.Open("data", durable.Options{Store: store.Options{Clock: past}, OnExpired: func(*store.Store, store.Event) {}})
	require.NoError(t, err)
	require.NoError(t, s.Set("key", "v", expiry.After(time.Minute)))
	_, err = s.HSet("hash", "field", "v", expiry.After(time.Minute))
	require.NoError(t, err)
	require.NoError(t, s.Close())
}

// heard starts the service again, and returns the expiries that it is told.
func heard(t *testing.T, dir string) (names []string) {
	s, err := durable.Open(dir, durable.Options{OnExpired: func(_ *store.Store, e store.Event) { names = append(names, e.Key+e.Field) }})
	require.NoError(t, err)
	s.Sweep()
	require.NoError(t, s.Close())
	return names
}

func TestNoCommandLosesAPromisedExpiry(t *testing.T) {
	const script = "DBSIZE\nSET key other\nFLUSHALL\nADVANCE 1d\nSAVE"
	for _, args := range []string{
		"--dir data", "--dir data --no-sweep", "--dir data --clock mock", "--dir data --read-only", "export data", "salvage data", "import backup data",
	} {
		promiseExpiries(t)
		require.Zero(t, wilt(t, "", "backup", "data", "backup").status)
		wilt(t, script, strings.Fields(args)...)
		assert.Contains(t, wilt(t, script, "--file", "backup").err, "wilt import")
		require.Zero(t, wilt(t, "", "backup", "data", "later").status)

		for _, backup := range []string{"backup", "later"} {
			require.Zero(t, wilt(t, "", "import", backup, backup+".d").status)
		}
		for _, dir := range []string{"data", "backup.d", "later.d"} {
			assert.ElementsMatch(t, []string{"key", "hashfield"}, heard(t, dir), "%s after %s", dir, args)
		}
	}
}

func TestNoListenerDropsThePromisedExpiries(t *testing.T) {
	promiseExpiries(t)
	for _, look := range []string{"--read-only", "--no-sweep"} {
		assert.Contains(t, wilt(t, "DBSIZE\nINFO persistence", "--dir", "data", look).out, "expiry_listener:1\r\npending_expiries:2\r\n")
	}
	require.Equal(t, outcome{}, wilt(t, "", "--dir", "data", "--no-listener"))
	assert.Contains(t, wilt(t, "DBSIZE\nINFO persistence", "--dir", "data").out, "expiry_listener:0\r\npending_expiries:0\r\n")
	assert.Empty(t, heard(t, "data"))
}
