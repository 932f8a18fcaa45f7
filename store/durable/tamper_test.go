package durable

import (
	"errors"
	"maps"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// aSecond lets a store notice what was done to its files, and do what it can about it.
func aSecond() {
	time.Sleep(time.Second)
	synctest.Wait()
}

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows does not let a locked file be removed")
	}
}

func TestFilesThatVanishAreWrittenAnew(t *testing.T) {
	harms := map[string]func(d *simdisk.Disk, name string){
		"removed":   func(d *simdisk.Disk, name string) { must(0, d.Remove(name)) },
		"emptied":   func(d *simdisk.Disk, name string) { must(0, must(d.Edit(name)).Truncate(0)) },
		"replaced":  func(d *simdisk.Disk, name string) { d.Put(name, []byte("x")) },
		"copied in": func(d *simdisk.Disk, name string) { d.Put(name, d.Files()[name]) },
	}
	for harm, do := range harms {
		for i, files := 0, 1; i < files; i++ {
			synctest.Test(t, func(t *testing.T) {
				d := diskWith(sample(t), "", nil)
				s := mustOpen(t, d, Options{}, uncompacted)
				fillKeys(t, s, 5, never)
				aSecond()
				names := slices.Sorted(maps.Keys(d.Files()))
				files = len(names)
				do(d, names[i])
				aSecond()
				require.NoError(t, errors.Join(s.Set("after", "", never), s.Sync()), "%s was %s", names[i], harm)
				require.Equal(t, contents(s), contents(mustOpen(t, syncedPart(d), Options{}, uncompacted)), "%s was %s", names[i], harm)
				if harm != "copied in" {
					assert.EqualValues(t, 1, s.DiskStats().Recoveries)
				}
			})
		}
	}
}

func TestSyncAndCloseDoNotVouchForFilesThatAreGone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, vouch := range []func(*Store) error{(*Store).Sync, (*Store).Close} {
			d := simdisk.New()
			s := mustOpen(t, d, Options{}, uncompacted)
			require.NoError(t, errors.Join(s.Set("k", "v", never), s.Sync(), d.Remove(firstLog)))
			d.Before(func(op simdisk.Op) error {
				if op.Name == "wilt.tmp" {
					return syscall.EACCES
				}
				return nil
			})
			err := vouch(s)
			assert.ErrorIs(t, err, ErrUncertain)
			assert.ErrorContains(t, err, firstLog+" was removed")
		}
	})
}

func TestAnotherStoresFilesAreLeftAlone(t *testing.T) {
	for _, inPlace := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			d, other := simdisk.New(), sample(t)
			s := mustOpen(t, d, Options{}, uncompacted)
			require.NoError(t, s.Set("mine", "v", never))
			for name, data := range other {
				if inPlace {
					must(must(d.Edit(name)).WriteAt(data, 0))
				} else {
					d.Put(name, data)
				}
			}
			for range 3 {
				aSecond()
				assert.ErrorContains(t, s.DiskStats().Failure, "another store's")
				assert.ErrorIs(t, s.Set("more", "v", never), ErrUnwritable)
			}
			assert.ErrorIs(t, s.Close(), ErrUncertain)
			assert.Len(t, contents(mustOpen(t, d, Options{}, uncompacted)), sampleKeys)
		})
	}
}

func TestARemovedLockLetsNobodyIn(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		s := mustOpenPath(t, "data", Options{})
		require.NoError(t, os.Remove("data/wilt.lock"))
		assert.ErrorIs(t, failure(Open("data", Options{})), ErrLocked)
		aSecond()
		assert.FileExists(t, "data/wilt.lock")
		assert.NoError(t, errors.Join(s.Set("k", "v", never), s.Close()))
	})
}

func TestAStoreWhoseDirectoryIsReplacedRefusesWrites(t *testing.T) {
	needUnix(t)
	t.Chdir(t.TempDir())
	synctest.Test(t, func(t *testing.T) {
		first := mustOpenPath(t, "data", Options{})
		require.NoError(t, errors.Join(first.Set("first", "", never), os.Rename("data", "moved")))
		second := mustOpenPath(t, "data", Options{})
		require.NoError(t, second.Set("second", "", never))
		aSecond()
		assert.ErrorContains(t, first.Set("k", "v", never), "removed, moved or replaced")
		assert.Error(t, first.Compact())
		require.NoError(t, second.Close())
		assert.Equal(t, []string{"second"}, must(mustOpenPath(t, "data", Options{ReadOnly: true}).Keys("*")))

		require.NoError(t, errors.Join(os.RemoveAll("data"), os.Rename("moved", "data")))
		aSecond()
		assert.NoError(t, errors.Join(first.Set("k", "v", never), first.Close()), "once the directory is back")
		assert.Len(t, contents(mustOpenPath(t, "data", Options{})), 2)
	})
}

func TestTheLockOutlivesTheHandleThatOpenReturned(t *testing.T) {
	dir := t.TempDir()
	var kept *store.Store
	var j *journal
	func() {
		s := must(Open(dir, Options{}))
		kept, j = s.Store, s.journal
	}()
	runtime.GC()
	runtime.GC()
	assert.ErrorIs(t, failure(Open(dir, Options{})), ErrLocked)
	assert.NoError(t, errors.Join(kept.Close(), j.close()))
}

// On Windows, another program that reads a file keeps it from being removed.
func TestAFileThatCannotBeRemovedYetGoesLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, uncompacted)
		fillKeys(t, s, 3, never)
		d.Before(func(op simdisk.Op) error {
			if op.Verb == "remove" && strings.HasSuffix(op.Name, ".log") {
				return syscall.EACCES
			}
			return nil
		})
		assert.ErrorIs(t, s.Compact(), syscall.EACCES)
		require.NoError(t, errors.Join(s.Set("k", "v", never), s.Close()))
		s = mustOpen(t, d, Options{}, uncompacted)
		time.Sleep(time.Minute)
		assert.ErrorIs(t, s.DiskStats().CompactionFailure, syscall.EACCES)

		d.Before(nil)
		aSecond()
		assert.NoError(t, s.DiskStats().CompactionFailure)
		assert.Zero(t, s.DiskStats().Compactions)
		assert.NotContains(t, d.Files(), firstLog)
	})
}
