package durable

import (
	"bytes"
	"errors"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

// successor is a directory as a second process sees it.
type successor struct {
	*simdisk.Disk
	loads atomic.Int64 // of a snapshot
	store chan *Store
	// beforeList takes work that is to come between its reading of the head and of the names.
	beforeList chan func()
}

func (n *successor) List() ([]string, error) {
	select {
	case work := <-n.beforeList:
		work()
	default:
	}
	return n.Disk.List()
}

func (n *successor) Open(name string) (disk.File, error) {
	if strings.HasSuffix(name, ".snapshot") {
		n.loads.Add(1)
	}
	return n.Disk.Open(name)
}

// awaitTurn starts an Open, and returns once that has read all there is.
func awaitTurn(t *testing.T, d *simdisk.Disk, options Options, sizes sizes) *successor {
	n := &successor{Disk: d, store: make(chan *Store, 1), beforeList: make(chan func(), 1)}
	options.LockWait = time.Hour
	go func() { n.store <- mustOpen(t, n, options, sizes) }()
	synctest.Wait()
	return n
}

func TestASuccessorFollowsTheLogAcrossCompactions(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, clock, e := simdisk.New(), at(0), &ears{}
		old := mustOpen(t, d, e.on(manual(clock)), scaled)
		require.NoError(t, old.Compact())
		next := awaitTurn(t, d, e.on(manual(clock)), scaled)
		for i := range 1000 {
			require.NoError(t, old.Set(numbered("k", i%50), strings.Repeat("v", 100), until(clock.Add(1)+30)))
			old.Sweep()
			time.Sleep(lockPoll)
		}
		require.Greater(t, old.DiskStats().Compactions, int64(3))
		want := contents(old)
		e.take()
		require.NoError(t, old.Close())

		s := <-next.store
		s.Sweep()
		assert.Equal(t, want, contents(s))
		assert.Empty(t, e.take(), "the old owner has told them")
		assert.EqualValues(t, 1, next.loads.Load())
		require.NoError(t, s.Set("first", "", never))
		assert.Equal(t, contents(s), contents(mustOpen(t, d.AfterKill(), manual(clock), scaled)))
	})
}

func TestASuccessorKeepsItsPlaceIfACompactionEndsWhileItLooks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		old := mustOpen(t, d, manual(at(0)), scaled)
		require.NoError(t, old.Compact())
		next := awaitTurn(t, d, manual(at(0)), scaled)
		next.beforeList <- func() { assert.NoError(t, errors.Join(old.Set("late", "v", never), old.Compact())) }
		time.Sleep(10 * lockPoll)
		require.NoError(t, old.Close())
		assert.Equal(t, "v", must((<-next.store).Get("late")))
		assert.EqualValues(t, 1, next.loads.Load())
	})
}

func TestASuccessorSaysOnceThatItIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var logged bytes.Buffer
		defer slog.SetDefault(slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(&logged, nil)))
		d := simdisk.New()
		old := mustOpen(t, d, manual(at(0)), scaled)
		assert.Empty(t, logged.String(), "an Open that does not wait")
		next := awaitTurn(t, d, manual(at(0)), scaled)
		assert.Contains(t, logged.String(), "ready to take")
		time.Sleep(10 * lockPoll)
		require.NoError(t, old.Close())
		<-next.store
		assert.Equal(t, 1, strings.Count(logged.String(), "ready to take"))
	})
}

func TestASuccessorStartsOverWhenTheLogLeavesItBehind(t *testing.T) {
	for name, leave := range map[string]func(*Store, *simdisk.Disk) error{
		"two compactions": func(s *Store, _ *simdisk.Disk) error {
			return errors.Join(s.Compact(), s.Set("between", "", never), s.Compact())
		},
		"Restore": func(s *Store, _ *simdisk.Disk) error {
			backup := snapshotOf(s.Store)
			return errors.Join(s.Set("undone", "", never), s.Restore(bytes.NewReader(backup)))
		},
		"a failed disk": func(s *Store, d *simdisk.Disk) error {
			mend := fail(d)
			_ = s.Set("in flight", "", never)
			mend()
			return s.Compact()
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			old := mustOpen(t, d, Options{}, uncompacted)
			fillKeys(t, old, 3, never)
			next := awaitTurn(t, d, Options{}, uncompacted)
			require.NoError(t, errors.Join(leave(old, d), old.Set("last", "", never)), name)
			want := contents(old)
			require.NoError(t, old.Close())
			assert.Equal(t, want, contents(<-next.store), name)
		})
	}
}

// The old owner dies before each of its operations in turn, having been followed up to there.
func TestASuccessorTakesOverFromAnOwnerThatDies(t *testing.T) {
	for death, ops := 1, 1; death <= ops; death++ {
		synctest.Test(t, func(t *testing.T) {
			d := simdisk.New()
			owner := &mortal{Disk: d}
			old := mustOpen(t, owner, Options{}, tiny)
			next := awaitTurn(t, d, Options{}, tiny)
			owner.dieAt(death)
			var acknowledged []string
			for i := 0; i < 12 && old.Set(numbered("k", i), strings.Repeat("v", 90), never) == nil; i++ {
				acknowledged = append(acknowledged, numbered("k", i))
				time.Sleep(lockPoll)
			}
			_ = old.Close()
			ops = owner.count()

			s := <-next.store
			require.Subset(t, must(s.Keys("*")), acknowledged, "death %d", death)
			require.NoError(t, errors.Join(s.Set("first", "", never), s.Sync()))
			require.Equal(t, contents(s), contents(mustOpen(t, syncedPart(d), Options{}, tiny)), "death %d", death)
		})
	}
}

func TestAHandoverThatIsCutShortLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		owner := &mortal{Disk: d}
		old := mustOpen(t, owner, Options{}, uncompacted)
		next := awaitTurn(t, d, Options{}, tiny)
		require.NoError(t, errors.Join(old.Set("synced", "", never), old.Sync()))
		fillKeys(t, old, 3, never)
		owner.dieAt(1)
		var kills, cuts []*simdisk.Disk
		d.Before(func(simdisk.Op) error {
			kills, cuts = append(kills, d.AfterKill()), append(cuts, someOf(d, len(cuts)))
			return nil
		})
		require.Error(t, old.Close())
		<-next.store
		synctest.Wait()
		d.Before(nil)
		require.NotEmpty(t, kills)
		for i := range kills {
			assert.Len(t, contents(mustOpen(t, kills[i], Options{}, tiny)), 4)
			assert.Contains(t, contents(mustOpen(t, cuts[i], Options{}, tiny)), "synced")
		}
	})
}

func TestCloseDoesNotWaitForTheRestOfACompaction(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := simdisk.New()
		limits := roomy
		limits.slack = 1 << 20
		s := mustOpen(t, d, Options{}, limits)
		d.Before(func(op simdisk.Op) error {
			if op == (simdisk.Op{Verb: "write", Name: "wilt.tmp"}) {
				time.Sleep(time.Second)
			}
			return nil
		})
		require.NoError(t, s.Set("k", strings.Repeat("v", 1<<20), never))
		synctest.Wait()
		require.True(t, s.DiskStats().Compacting)
		start := time.Now()
		require.NoError(t, s.Close())
		assert.LessOrEqual(t, time.Since(start), time.Second)
		assert.NotContains(t, d.Files(), "wilt.tmp")
		assert.Len(t, contents(mustOpen(t, syncedPart(d), Options{}, roomy)), 1)
	})
}

func TestAnOpenThatGivesUpHasChangedNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, e := simdisk.New(), &ears{}
		old := mustOpen(t, d, manual(at(0)), uncompacted)
		require.NoError(t, errors.Join(old.Set("k", "v", until(10)), old.Sync()))
		before := d.Files()
		assert.ErrorIs(t, failure(open(d, e.on(Options{LockWait: time.Second}), uncompacted)), ErrLocked)
		assert.Equal(t, before, d.Files())
		assert.Empty(t, e.take())
	})
}

// mortal is a directory as a process sees it that can die: from then on, nothing that it
// does reaches the disk, and closing its store only releases the lock.
type mortal struct {
	*simdisk.Disk
	ops, death atomic.Int64
}

// dieAt has it die before its nth change from now.
func (m *mortal) dieAt(n int) {
	m.ops.Store(0)
	m.death.Store(int64(n))
}

func (m *mortal) count() int { return int(m.ops.Load()) }

func (m *mortal) do(change func() error) error {
	if death := m.death.Load(); m.ops.Add(1) >= death && death > 0 {
		return errors.New("dead")
	}
	return change()
}

func (m *mortal) Rename(from, to string) error {
	return m.do(func() error { return m.Disk.Rename(from, to) })
}
func (m *mortal) Remove(name string) error { return m.do(func() error { return m.Disk.Remove(name) }) }
func (m *mortal) Sync() error              { return m.do(m.Disk.Sync) }

func (m *mortal) Edit(name string) (f disk.File, err error) {
	err = m.do(func() error {
		f = mortalFile{must(m.Disk.Edit(name)), m}
		return nil
	})
	return f, err
}

type mortalFile struct {
	disk.File
	owner *mortal
}

func (f mortalFile) Sync() error { return f.owner.do(f.File.Sync) }

func (f mortalFile) Truncate(size int64) error {
	return f.owner.do(func() error { return f.File.Truncate(size) })
}

func (f mortalFile) WriteAt(p []byte, offset int64) (n int, err error) {
	err = f.owner.do(func() (err error) {
		n, err = f.File.WriteAt(p, offset)
		return err
	})
	return n, err
}
