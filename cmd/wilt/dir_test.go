package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/durable"
)

const lookAdvice = "wilt: to look at it meanwhile, add --read-only\n"

func TestDirSurvivesAKillAndCanBeExportedInUse(t *testing.T) {
	t.Chdir(t.TempDir())
	p := start(t, "serve", "--addr", "127.0.0.1:0", "--dir", "data", "--sync", "always")
	client, ctx := connect(t, p.err, ""), t.Context()
	require.NoError(t, client.MSet(ctx, "revoked", "v", "kept", "v").Err())
	require.NoError(t, client.Save(ctx).Err())
	require.NoError(t, client.Del(ctx, "revoked").Err())
	assert.Equal(t, map[string]string{"appendonly": "yes"}, client.ConfigGet(ctx, "appendonly").Val())
	assert.Subset(t, client.InfoMap(ctx, "persistence").Val()["Persistence"],
		map[string]string{"aof_enabled": "1", "aof_last_write_status": "ok", "rdb_saves": "1", "unsynced_bytes": "0"})

	assert.Equal(t, outcome{err: "wilt: open data: in use by another store\n" + lookAdvice, status: exitFailure}, wilt(t, "", "--dir", "data"))
	exported := wilt(t, "", "export", "data")
	assert.Contains(t, exported.out, "kept")
	assert.NotContains(t, exported.out, "revoked")

	require.NoError(t, p.Process.Kill())
	p.end(t)
	assert.Equal(t, outcome{out: "1) \"kept\"\n"}, wilt(t, "KEYS *", "--dir", "data"))
}

func TestSyncNamesItsMode(t *testing.T) {
	for name, want := range map[string]durable.Sync{"everysec": durable.SyncEverySecond, "always": durable.SyncAlways} {
		opts, err := parseOptions([]string{"--dir", "d", "--sync", name})
		require.NoError(t, err)
		assert.Equal(t, want, opts.sync)
	}
}

func TestWhatAdvanceMadeDueStaysGone(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, flag := range []string{"--file=db", "--dir=data"} {
		require.Zero(t, wilt(t, "SET k v EX 3600\nADVANCE 1h", flag, "--clock=mock", "--no-sweep").status)
		assert.Equal(t, outcome{out: "(nil)\n"}, wilt(t, "GET k", flag))
	}
}

func TestAdvanceLeavesStoredDataWhole(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, flag := range []string{"--file=db", "--dir=data"} {
		require.Zero(t, wilt(t, "HSETEX h EX 3600 FIELDS 1 f v", flag).status)
		assert.Regexp(t, `^\(error\) .*--read-only\n\(integer\) 1\n$`, wilt(t, "ADVANCE 2h\nEXISTS h", flag, "--clock=mock").out)
		assert.Equal(t, outcome{out: "OK\n(integer) 0\n"}, wilt(t, "ADVANCE 2h\nEXISTS h", flag, "--clock=mock", "--read-only"))
		assert.Equal(t, outcome{out: "(integer) 1\n"}, wilt(t, "EXISTS h", flag))
	}
}

func TestAServerTakesADirectoryOverAtTheSameAddress(t *testing.T) {
	t.Chdir(t.TempDir())
	old := start(t, "serve", "--addr", "127.0.0.1:0", "--dir", "data")
	client := connect(t, old.err, "")
	heir := start(t, "serve", "--addr", client.Options().Addr, "--dir", "data", "--lock-wait", "1m")
	assert.Contains(t, readLine(t, heir.err), "ready to take the directory over")
	assert.Contains(t, wilt(t, "", "--dir", "data", "--lock-wait", "10ms").err, "in use")
	require.NoError(t, client.Set(t.Context(), "k", "late", 0).Err())
	require.NoError(t, old.Process.Kill())
	assert.Equal(t, "late", connect(t, heir.err, "").Get(t.Context(), "k").Val())
}

func TestImportMovesAFileToADirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Zero(t, wilt(t, "HSETEX h PXAT 4102444800002 FIELDS 1 f v", "--file", "db").status)
	assert.Equal(t, outcome{err: "wilt: imported keys: 1, fields: 1, pending expiries: 0\n"}, wilt(t, "", "import", "db", "data"))
	assert.Equal(t, outcome{out: "1) (integer) 4102444800002\n"}, wilt(t, "HPEXPIRETIME h FIELDS 1 f", "--dir", "data"))
	assert.Equal(t,
		outcome{err: "wilt: data has data already; import into a new directory\n", status: exitFailure},
		wilt(t, "", "import", "db", "data"))
}

func TestAWrongPathLeavesNothingBehind(t *testing.T) {
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("cut", []byte("WILT"), 0o600))
	require.NoError(t, os.Mkdir("other", 0o700))
	for args, complaint := range map[string]string{
		"import cut data": "import cut", "import other data": "import other", "--dir cut": "cut is a file; use it with --file",
		"backup cut other": "directory first", "backup other .": "not a plain file", "backup other data": "holds no store",
		"--dir data --read-only": "open data", "--file data --read-only": "open data",
		"salvage other": "holds no store", "salvage missing": "salvage missing",
	} {
		got := wilt(t, "", strings.Fields(args)...)
		assert.Equal(t, exitFailure, got.status, args)
		assert.Contains(t, got.err, complaint)
		assert.NotContains(t, got.err, "wilt.lock")
	}
	assert.NoDirExists(t, "data")
	assert.NoFileExists(t, "data")
	assert.NoFileExists(t, filepath.Join("other", "wilt.lock"))
}

func TestSalvageOpensADamagedDirectory(t *testing.T) {
	t.Chdir(t.TempDir())
	require.Zero(t, wilt(t, "SET a first\nSET b second\nSET c third", "--dir", "data").status)
	log := filepath.Join("data", "wilt-000000000000.log")
	data, err := os.ReadFile(log)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(log, []byte(strings.Replace(string(data), "second", "Second", 1)), 0o600))

	const cause = "the directory is damaged: wilt-000000000000.log: the frame that begins at byte 14 fails its checksum\n"
	assert.Equal(t, outcome{
		err:    "wilt: open data: " + cause + "wilt: restore a backup, or keep what precedes the damage with 'wilt salvage'\n",
		status: exitFailure,
	}, wilt(t, "KEYS *", "--dir", "data"))
	assert.Equal(t, outcome{err: "wilt: read data: " + cause, status: exitFailure}, wilt(t, "", "export", "data"))
	assert.Equal(t,
		outcome{err: "wilt: " + cause + "wilt: kept keys: 1, fields: 0; the old files are copied to damaged-1-*\n"},
		wilt(t, "", "salvage", "data"))
	assert.Equal(t, outcome{err: "wilt: data is sound, and is left as it is\n"}, wilt(t, "", "salvage", "data"))
	assert.Equal(t, outcome{out: "1) \"a\"\n"}, wilt(t, "KEYS *", "--dir", "data"))
}

func TestAClientCanTellThatSavingFails(t *testing.T) {
	for flag, obstacle := range map[string]string{"--file": "db.wilt-tmp", "--dir": "db/wilt.tmp"} {
		t.Chdir(t.TempDir())
		synctest.Test(t, func(t *testing.T) {
			opts, err := parseOptions([]string{flag, "db"})
			require.NoError(t, err)
			in := &instance{saves: saves{last: time.Now()}}
			closeStore, err := in.open(opts, store.Options{})
			require.NoError(t, err)
			defer func() { assert.NoError(t, closeStore()) }()
			session := newShell(in, io.Discard).session
			do := func(line string) command.Reply { return session.Do(strings.Fields(line)) }
			start := time.Now().Unix()

			require.NoError(t, os.MkdirAll(filepath.Join(obstacle, "full"), 0o700))
			time.Sleep(time.Minute)
			assert.Equal(t, command.KindError, do("SAVE").Kind)
			assert.Equal(t, start, do("LASTSAVE").Int)
			assert.Regexp(t, `(?s)rdb_last_bgsave_status:err\r.*last_error:.*directory`, do("INFO persistence").Text)

			require.NoError(t, os.RemoveAll(obstacle))
			assert.Equal(t, command.OK(), do("SAVE"))
			assert.Equal(t, start+60, do("LASTSAVE").Int)
			assert.Contains(t, do("INFO persistence").Text, "rdb_last_bgsave_status:ok")
		})
	}
}
