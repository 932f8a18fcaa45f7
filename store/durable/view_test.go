package durable

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

func readOnly(c *handClock) Options {
	options := manual(c)
	options.ReadOnly = true
	return options
}

// interrupted is a directory whose reader is held up before each thing that it does.
type interrupted struct {
	*simdisk.Disk
	before func()
}

func (d interrupted) List() ([]string, error) {
	d.before()
	return d.Disk.List()
}

func (d interrupted) Open(name string) (disk.File, error) {
	d.before()
	f, err := d.Disk.Open(name)
	if err != nil {
		return nil, err
	}
	return interruptedFile{f, d.before}, nil
}

type interruptedFile struct {
	disk.File
	before func()
}

func (f interruptedFile) ReadAt(p []byte, offset int64) (int, error) {
	f.before()
	return f.File.ReadAt(p, offset)
}

func TestAViewHasEveryAcknowledgedWriteWheneverTheOwnerCompacts(t *testing.T) {
	for _, snapshotFirst := range []bool{false, true} {
		for step, steps := 1, 1; step <= steps; step++ {
			d := simdisk.New()
			s := mustOpen(t, d, Options{}, uncompacted)
			if snapshotFirst {
				require.NoError(t, s.Compact())
			}
			fillKeys(t, s, 5, never)
			steps = 0
			view, err := open(interrupted{d, func() {
				if steps++; steps == step {
					require.NoError(t, errors.Join(s.Compact(), s.Set("later", "", never), s.Compact()))
				}
			}}, readOnly(at(0)), uncompacted)
			require.NoError(t, err, "step %d", step)
			require.Len(t, must(view.Keys("k*")), 5, "step %d", step)
			require.NoError(t, errors.Join(view.Close(), s.Close()))
		}
	}
}

func TestAViewIsWholeAtEachStepOfACompaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		s := mustOpen(t, d, Options{}, tiny)
		for range 2 {
			fillKeys(t, s, 3, never)
			synctest.Wait()
			d.Before(func(op simdisk.Op) error {
				view := mustOpen(t, d, readOnly(at(0)), tiny)
				assert.Len(t, contents(view), 3, "before %v", op)
				return nil
			})
			require.NoError(t, s.Compact())
			d.Before(nil)
		}
	})
}

func TestAViewChangesNothing(t *testing.T) {
	d, e := simdisk.New(), &ears{}
	s := mustOpen(t, d, e.on(manual(at(0))), uncompacted)
	require.NoError(t, errors.Join(s.Set("due", "v", until(10)), s.Set("k", "v", never), s.Close()))
	d.Before(func(op simdisk.Op) error {
		t.Errorf("it went on to %v", op)
		return nil
	})
	view := mustOpen(t, d, readOnly(at(10)), uncompacted)
	assert.Equal(t, 1, view.Sweep())
	assert.Equal(t, "v", must(view.Get("k")))
	for _, err := range []error{
		view.Set("k", "w", never), failure(view.Del("k")), view.FlushAll(), view.Compact(),
		view.Restore(bytes.NewReader(snapshotOf(view.Store))),
		view.Update([]string{"k"}, func(tx *store.Tx) error { return failure(tx.Del("k")) }),
	} {
		assert.ErrorIs(t, err, store.ErrReadOnly)
		assert.ErrorContains(t, err, "opened read-only")
	}
	stats := view.DiskStats()
	assert.True(t, stats.Listener && stats.Pending == 1 && stats.LogBytes > 0, stats)
	assert.NoError(t, errors.Join(view.Sync(), view.Close()))
	d.Before(nil)

	mustOpen(t, d, e.on(manual(at(10))), uncompacted).Sweep()
	assert.Equal(t, []string{"due=v@10"}, e.take())
}

func TestAViewMakesNoDirectory(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "missing")
	assert.ErrorIs(t, failure(Open(dir, Options{ReadOnly: true})), fs.ErrNotExist)
	assert.NoDirExists(t, dir)
}

// withPending returns a directory with three pending expiries, and a key that is due at 40.
func withPending(t *testing.T) *simdisk.Disk {
	d := stuck(t, false)
	s := mustOpen(t, d, manual(at(0)), uncompacted)
	require.NoError(t, errors.Join(s.Set("s", "again", until(40)), s.Close()))
	return d
}

func TestABackupOwesWhatItsDirectoryDid(t *testing.T) {
	want := []string{"s=1@10", "last.f=2@20", "whole=map[a:3 b:4]@30", "s=again@40"}
	for _, options := range []Options{manual(at(0)), readOnly(at(0))} {
		synctest.Test(t, func(t *testing.T) {
			backup := snapshotOf(mustOpen(t, withPending(t), options, uncompacted).Store)

			// The restoring run has no handler, and comes upon what is due.
			d, e := simdisk.New(), &ears{}
			s := mustOpen(t, d, manual(at(50)), uncompacted)
			require.NoError(t, s.Restore(bytes.NewReader(backup)))
			s.Sweep()
			mustOpen(t, d.AfterKill(), e.on(manual(at(50))), uncompacted).Sweep()
			assert.Equal(t, want, e.take())

			s = mustOpen(t, simdisk.New(), e.on(manual(at(50))), uncompacted)
			require.NoError(t, s.Restore(bytes.NewReader(backup)))
			s.Sweep()
			assert.Equal(t, want, e.take())
			assert.Zero(t, s.DiskStats().Pending)

			plain := must(store.New(store.Options{Clock: at(35)}))
			defer plain.Close()
			plain.Subscribe(store.Expired, func(event store.Event) { e.hear(plain, event) })
			require.NoError(t, plain.Restore(bytes.NewReader(backup)))
			plain.Sweep()
			assert.Equal(t, want[:3], e.take())
			assert.Equal(t, "again", must(plain.Get("s")))
		})
	}
}

func TestALargeLedgerSurvivesACompaction(t *testing.T) {
	const count = 3000
	d, e := simdisk.New(), &ears{}
	require.NoError(t, mustOpen(t, d, e.on(Options{}), roomy).Close())
	clock := at(0)
	s := mustOpen(t, d, manual(clock), roomy)
	var want []string
	for i := range count {
		value := strings.Repeat("v", i%7*50) // on both sides of maxPacked
		require.NoError(t, s.Set(numbered("k", i), value, until(1)))
		want = append(want, numbered("k", i)+"="+value+"@1")
	}
	clock.Store(1)
	s.Sweep()
	require.NoError(t, errors.Join(s.Compact(), s.Close()))
	s = mustOpen(t, d, e.on(manual(clock)), roomy)
	s.Sweep()
	assert.ElementsMatch(t, want, e.take())
	assert.Zero(t, s.journal.totals().bytes)
}

func TestBackupWritesAWholeFileOrNone(t *testing.T) {
	t.Chdir(t.TempDir())
	s := mustOpenPath(t, "data", Options{})
	require.NoError(t, s.Set("k", "v", never))
	require.NoError(t, Backup("data", "backup"))
	assert.Equal(t, snapshotOf(s.Store), must(os.ReadFile("backup")))

	assert.ErrorIs(t, Backup("missing", "backup"), fs.ErrNotExist)
	assert.ErrorContains(t, Backup("data", "data"), "not a regular file")
	assert.ErrorContains(t, Backup("data", "data/wilt.head"), "may use the name")
	assert.Equal(t, snapshotOf(s.Store), must(os.ReadFile("backup")))
	assert.Equal(t, []string{"backup", "data"}, must(filepath.Glob("*")))
	assert.NoError(t, Snapshot("data", io.Discard))
}
