package durable

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/command"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

func TestOpenMakesADirectoryForItsOwnerAlone(t *testing.T) {
	root := t.TempDir()
	t.Chdir(root)
	s := mustOpenPath(t, "a/b", Options{})
	t.Chdir(t.TempDir())
	dir := filepath.Join(root, "a", "b")
	require.NoError(t, os.WriteFile(filepath.Join(dir, "0.log"), nil, 0o600))
	big := strings.Repeat("0123456789", 1<<20) // spans three segments
	require.NoError(t, s.Set("in the snapshot", "v", never))
	require.NoError(t, s.Compact())
	require.NoError(t, s.Set("big", big, never))
	require.NoError(t, s.Close())

	require.NoError(t, filepath.Walk(filepath.Join(root, "a"), func(path string, info fs.FileInfo, err error) error {
		assert.True(t, runtime.GOOS == "windows" || info.Mode().Perm()&0o077 == 0, path)
		return err
	}))
	assert.FileExists(t, filepath.Join(dir, "0.log"), "it is not one of the store's")
	s = mustOpenPath(t, dir, Options{})
	assert.True(t, must(s.Get("big")) == big)
	assert.Equal(t, 2, must(s.DBSize()))
}

func TestOpenRefusesNonsense(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, options := range []Options{
		{Sync: 2}, {LockWait: -1}, {Store: store.Options{MaxBytes: -1}},
		{OnExpired: noteExpiry, Store: store.Options{DropEvents: true}},
		{OnExpired: noteExpiry, NoListener: true}, {OnExpired: noteExpiry, ReadOnly: true}, {NoListener: true, ReadOnly: true},
	} {
		assert.ErrorIs(t, failure(Open("db", options)), store.ErrInvalidArgument)
	}
	assert.ErrorIs(t, failure(Open("", Options{})), store.ErrInvalidArgument)
	require.NoError(t, os.WriteFile("file", []byte("a snapshot, say"), 0o600))
	assert.ErrorContains(t, failure(Open("file", Options{})), "not a directory")
	assert.ErrorIs(t, Snapshot("missing", io.Discard), fs.ErrNotExist)
	assert.ErrorIs(t, Snapshot(".", io.Discard), errNoStore)
	assert.ErrorIs(t, failure(Salvage(".")), errNoStore)
}

func TestOneDirectoryHasOneOwner(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		first := mustOpenPath(t, dir, Options{})
		assert.ErrorIs(t, failure(Open(dir, Options{})), ErrLocked)
		assert.ErrorIs(t, failure(Open(dir, Options{LockWait: time.Second})), ErrLocked)
		assert.ErrorIs(t, failure(Salvage(dir)), ErrLocked)

		time.AfterFunc(time.Second, func() {
			assert.NoError(t, errors.Join(first.Set("last words", "v", never), first.Close()))
		})
		assert.Len(t, contents(mustOpenPath(t, dir, Options{LockWait: 2 * time.Second})), 1)
	})
}

func TestAClosedStoreTouchesNoFile(t *testing.T) {
	d := simdisk.New()
	s := mustOpen(t, d, Options{}, uncompacted)
	require.NoError(t, s.Close())
	d.Before(func(op simdisk.Op) error {
		t.Errorf("it went on to %v", op)
		return nil
	})
	for _, err := range []error{s.Set("k", "v", never), s.Sync(), s.Compact()} {
		assert.ErrorIs(t, err, store.ErrClosed)
	}
	assert.Zero(t, s.Sweep())
	assert.NoError(t, s.DiskStats().Failure)
	assert.NoError(t, s.Close())
}

func TestReplayNeedsNoClock(t *testing.T) {
	d, clock := simdisk.New(), at(0)
	s := mustOpen(t, d, manual(clock), uncompacted)
	must(s.HSet("extended", "f", "v", until(10)))
	must(s.HExpire("extended", "f", until(100), expiry.Always))
	must(s.HSet("again", "old", "v", until(10)))
	must(s.Expire("again", until(50), expiry.Always))
	require.NoError(t, s.Set("read as gone", "v", until(10)))
	clock.Store(10)
	must(s.HSet("again", "new", "v", never))
	require.Zero(t, must(s.Exists("read as gone")))
	require.NoError(t, s.Close())

	for _, now := range []int64{0, 60} {
		assert.Equal(t, model{
			"extended": {Fields: map[string]modelEntry{"f": {"v", 100}}},
			"again":    {Fields: map[string]modelEntry{"new": {"v", 0}}},
		}, contents(mustOpen(t, d.AfterKill(), manual(at(now)), uncompacted)))
	}
}

func TestTheLogGrowsOnlyByWhatChanged(t *testing.T) {
	s := mustOpen(t, simdisk.New(), Options{}, roomy)
	cost := func(write func() error) int64 {
		before := s.DiskStats().LogBytes
		require.NoError(t, write())
		return s.DiskStats().LogBytes - before
	}
	long, pairs := strings.Repeat("k", 10_000), make([]store.Pair, 1000)
	for i := range pairs {
		pairs[i].Name = numbered("", i)
	}
	assert.EqualValues(t, 42, cost(func() error { return s.Set("twelve bytes", "sixteen bytes...", expiry.After(time.Hour)) }))
	assert.Less(t, cost(func() error { return failure(s.HMSet(long, never, pairs...)) }), int64(17_000))
	require.NoError(t, errors.Join(s.Rename(long, "h"), s.Set("s", long, never)))
	for name, write := range map[string]func() error{
		"Append": func() error { return failure(s.Append("s", "more")) },
		"Copy":   func() error { return s.Copy("h", "copy") },
		"Rename": func() error { return errors.Join(s.Rename("h", "g"), s.Rename("g", "h")) },
		"Expire": func() error { return failure(s.Expire("s", expiry.After(time.Hour), expiry.Always)) },
	} {
		assert.Less(t, cost(write), int64(30), name)
	}
}

func TestReopeningUnderASmallerCap(t *testing.T) {
	const count, limit = 2000, 64 << 10
	d := simdisk.New()
	s := mustOpen(t, d, Options{}, realSizes)
	for i := range count {
		require.NoError(t, s.Set(numbered("k", i), strings.Repeat("v", 100), expiry.After(time.Hour)))
	}
	require.NoError(t, s.Close())

	s = mustOpen(t, d, Options{Store: store.Options{MaxBytes: limit}}, realSizes)
	assert.Equal(t, count, must(s.DBSize()))
	assert.ErrorIs(t, s.Set("more", "v", never), store.ErrFull)
	require.NoError(t, s.Close())

	for _, policy := range []store.Eviction{store.EvictLRU, store.EvictSoonest, store.EvictCold} {
		d := d.AfterKill()
		s := mustOpen(t, d, Options{Store: store.Options{MaxBytes: limit, Eviction: policy}}, realSizes)
		assert.LessOrEqual(t, s.Stats().Bytes, int64(limit), policy)
		for i := range 100 {
			require.NoError(t, s.Set(numbered("new", i), strings.Repeat("v", 100), expiry.After(time.Hour)))
		}
		want := contents(s)
		assert.Greater(t, len(want), 100, policy)
		assert.Equal(t, want, contents(mustOpen(t, d.AfterKill(), Options{}, realSizes)), "what was evicted stays gone")
	}
}

func TestADiskThatTakesNothingRefusesWritesUntilItDoes(t *testing.T) {
	forModes(t, func(t *testing.T, mode Sync) {
		synctest.Test(t, func(t *testing.T) {
			var logged bytes.Buffer
			defer slog.SetDefault(slog.Default())
			slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
			d := simdisk.New()
			s := mustOpen(t, d, Options{Sync: mode}, uncompacted)
			require.NoError(t, s.Set("before", "v", never))
			require.NoError(t, s.Set("mortal", "v", expiry.After(time.Second)))
			free := fill(d)
			err := s.Set("in flight", "v", never)
			require.ErrorIs(t, err, ErrUncertain)
			require.ErrorIs(t, err, syscall.ENOSPC)

			time.Sleep(time.Minute)
			for _, err := range []error{s.Set("later", "v", never), failure(s.Del("before")), s.FlushAll()} {
				assert.ErrorIs(t, err, ErrUnwritable)
				assert.ErrorIs(t, err, syscall.ENOSPC)
			}
			session := command.NewTable(s.Store, command.Host[int]{}).NewSession(0)
			assert.Regexp(t, "^MISCONF .*no space", session.Do([]string{"SET", "later", "v"}).Text)
			load := func(context.Context) (string, expiry.When, error) { return "loaded", never, nil }
			assert.Equal(t, "loaded", must(s.GetOrLoad(t.Context(), "missing", load)))
			assert.ErrorIs(t, s.Sync(), ErrUncertain)
			assert.ErrorIs(t, s.DiskStats().Failure, syscall.ENOSPC)
			assert.Less(t, s.DiskStats().LogBytes, int64(100), "attempts to recover add nothing")
			assert.ElementsMatch(t, []string{"before", "in flight"}, must(s.Keys("*")))
			assert.NoError(t, s.View([]string{"in flight"}, func(tx *store.Tx) error { return failure(tx.Get("in flight")) }))

			free()
			time.Sleep(2 * time.Second)
			synctest.Wait()
			assert.Regexp(t, `^.*writes are refused.*no space.*\n.*works again"\n$`, logged.String())
			require.NoError(t, errors.Join(s.Set("after", "v", never), s.Sync(), s.DiskStats().CompactionFailure))
			assert.Equal(t, contents(s), contents(mustOpen(t, syncedPart(d), manual(at(0)), uncompacted)))
		})
	})
}

func TestCloseSaysWhetherAllIsSafe(t *testing.T) {
	for _, room := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			s := mustOpen(t, d, Options{}, uncompacted)
			free := fill(d)
			require.ErrorIs(t, s.Set("k", "v", never), ErrUncertain)
			synctest.Wait()
			if !room {
				assert.ErrorIs(t, s.Close(), ErrUncertain)
				return
			}
			free()
			require.NoError(t, s.Close())
			assert.Len(t, contents(mustOpen(t, syncedPart(d), Options{}, uncompacted)), 1)
		})
	}
}

func TestWritersShareSyncs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const writers, each, syncTime = 500, 10, time.Millisecond
		d := simdisk.New()
		s := mustOpen(t, d, Options{Sync: SyncAlways}, roomy)
		d.Before(func(op simdisk.Op) error {
			if op.Verb == "sync" {
				time.Sleep(syncTime)
			}
			return nil
		})
		start := time.Now()
		var group sync.WaitGroup
		for w := range writers {
			group.Go(func() {
				key := numbered("k", w)
				for range each {
					must(s.IncrBy(key, 1, never))
				}
				if w%100 == 0 {
					assert.Equal(t, numbered("", each), must(mustOpen(t, syncedPart(d), Options{}, uncompacted).Get(key)))
				}
			})
		}
		group.Wait()
		assert.LessOrEqual(t, time.Since(start), 2*each*syncTime, "a write waits for the sync under way, and for one more")
	})
}

func TestSnapshotReadsADirectoryThatIsInUse(t *testing.T) {
	dir := t.TempDir()
	s := mustOpenPath(t, dir, Options{})
	var done atomic.Bool
	var writer sync.WaitGroup
	defer writer.Wait()
	defer done.Store(true)
	write := func(i int) {
		assert.NoError(t, s.MSet(never, store.Pair{Name: "a", Value: numbered("", i)}, store.Pair{Name: "b", Value: numbered("", i)}))
	}
	write(0)
	writer.Go(func() {
		for i := 1; !done.Load(); i++ {
			if write(i); i%500 == 0 {
				assert.NoError(t, s.Compact())
			}
		}
	})
	copied := must(store.New(store.Options{}))
	defer copied.Close()
	for range 30 {
		var out bytes.Buffer
		require.NoError(t, errors.Join(Snapshot(dir, &out), copied.Restore(&out)))
		require.Equal(t, must(copied.Get("a")), must(copied.Get("b")))
	}
}
