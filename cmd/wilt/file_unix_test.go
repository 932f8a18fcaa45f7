//go:build unix

package main

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSignalSaves(t *testing.T) {
	for _, sig := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(sig.String(), func(t *testing.T) {
			if sig == syscall.SIGHUP && signal.Ignored(sig) {
				t.Skip("running under nohup")
			}
			t.Chdir(t.TempDir())
			p := start(t, "--file", "db")
			assert.Equal(t, "OK", p.ask(t, "SET k v"))
			require.NoError(t, p.Process.Signal(sig))
			status, stderr := p.end(t)
			assert.Equal(t, exitFailure, status)
			assert.Equal(t, "wilt: interrupted\n", stderr)
			assert.Equal(t, "\"v\"\n", wilt(t, "GET k", "--file", "db").out)
		})
	}
}

func TestSignalSavesWhileOutputIsStuck(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "--file", "db")
	assert.Equal(t, "OK", p.ask(t, "SET k "+strings.Repeat("x", 2<<20)+"\nGET k"))
	_, err := p.out.ReadByte()
	require.NoError(t, err)
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	p.end(t)
	assert.Equal(t, "(integer) 2097152\n", wilt(t, "STRLEN k", "--file", "db").out)
}

func TestClosedOutputLosesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "--file", "db")
	require.NoError(t, p.outPipe.Close())
	p.send(t, strings.Repeat("INCR k\n", 20_000))
	require.NoError(t, p.in.Close())
	status, stderr := p.end(t)
	assert.Equal(t, exitFailure, status)
	assert.Contains(t, stderr, "broken pipe")
	assert.Equal(t, "\"20000\"\n", wilt(t, "GET k", "--file", "db").out)
}

func TestFailedWriteKeepsThePreviousSnapshot(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Zero(t, wilt(t, "SET k old", "--file", "db").status)

	self, err := os.Executable()
	require.NoError(t, err)
	p := startCommand(t, exec.CommandContext(t.Context(), "sh", "-c", `ulimit -f 200 && exec "$0" --file db`, self))
	assert.Equal(t, "OK", p.ask(t, "SET k "+strings.Repeat("x", 1<<20)))
	assert.Regexp(t, `^\(error\) ERR save .*file too large$`, p.ask(t, "SAVE"))
	require.NoError(t, p.in.Close())
	status, stderr := p.end(t)
	assert.Equal(t, exitFailure, status)
	assert.Regexp(t, `^wilt: line 2: .*\nwilt: save .*file too large\n`, stderr)
	assert.NoFileExists(t, "db.wilt-tmp")
	assert.Equal(t, "\"old\"\n", wilt(t, "GET k", "--file", "db").out)
}

func TestKillInMidSaveKeepsThePreviousSnapshot(t *testing.T) {
	t.Chdir(t.TempDir())
	size := func(path string) int64 {
		if info, err := os.Stat(path); err == nil {
			return info.Size()
		}
		return 0
	}
	require.Zero(t, wilt(t, "SET k old", "--file", "db").status)
	old, err := os.ReadFile("db")
	require.NoError(t, err)

	// The save can end between the look at its file and the kill, so try again.
	for range 20 {
		require.NoError(t, os.WriteFile("db", old, 0o600))
		p := start(t, "--file", "db")
		require.Equal(t, "OK", p.ask(t, "SET k "+strings.Repeat("x", 1<<20)))
		for i := range 32 {
			require.Equal(t, "(integer) 1", p.ask(t, "COPY k k"+strconv.Itoa(i)))
		}
		p.send(t, "SAVE\n")
		for limit := time.Now().Add(time.Minute); size("db.wilt-tmp") == 0 && size("db") == int64(len(old)); {
			require.True(t, time.Now().Before(limit), "the save never began")
		}
		require.NoError(t, p.Process.Kill())
		p.end(t)
		if size("db.wilt-tmp") > 0 {
			assert.Equal(t, "\"old\"\n", wilt(t, "GET k", "--file", "db").out)
			assert.NoFileExists(t, "db.wilt-tmp")
			return
		}
	}
	t.Fatal("no kill landed in mid-save")
}

func TestServeSavesOnSIGTERM(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "serve", "--addr", "127.0.0.1:0", "--file", "db")
	require.NoError(t, connect(t, p.err, "").Set(t.Context(), "k", "v", 0).Err())
	require.NoError(t, p.Process.Signal(syscall.SIGTERM))
	status, _ := p.end(t)
	assert.Zero(t, status)
	assert.Equal(t, "\"v\"\n", wilt(t, "GET k", "--file", "db").out)
}
