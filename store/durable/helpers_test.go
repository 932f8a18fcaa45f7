package durable

import (
	"flag"
	"log/slog"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable/internal/disk"
	"github.com/wilt/wilt/store/durable/internal/simdisk"
)

var soak = flag.Int("soak", 1, "multiplies the number of seeded histories, and of kills")

// thinning is 3 under the race detector, which takes a third of the histories.
func thinning() int {
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 3
	}
	return 1
}

func TestMain(m *testing.M) {
	runVictim()
	runBenchmarkRole()
	slog.SetDefault(slog.New(slog.DiscardHandler))
	goleak.VerifyTestMain(m)
}

// tiny makes short histories cross segments and compact.
var tiny = sizes{segment: 256, reserve: 256, slack: 600, small: 1 << 20, stalled: 1 << 30}

// uncompacted leaves compaction to the test.
var uncompacted = sizes{segment: 256, slack: 1 << 40, stalled: 1 << 30}

// roomy is uncompacted with one segment.
var roomy = sizes{segment: 1 << 20, slack: 1 << 40, stalled: 1 << 30}

var (
	never = expiry.Never()
	modes = map[string]Sync{"every second": SyncEverySecond, "always": SyncAlways}
)

func forModes(t *testing.T, test func(*testing.T, Sync)) {
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) { test(t, mode) })
	}
}

// handClock is in Unix milliseconds, and can be set back.
type handClock struct{ atomic.Int64 }

func (c *handClock) Now() time.Time { return time.UnixMilli(c.Load()) }

func at(milli int64) *handClock {
	c := &handClock{}
	c.Store(milli)
	return c
}

func manual(c *handClock) Options { return Options{Store: store.Options{Clock: c, ManualSweep: true}} }

// until is the deadline at a millisecond, or none for zero.
func until(milli int64) expiry.When {
	if milli == 0 {
		return never
	}
	return expiry.At(time.UnixMilli(milli))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i) }

func mustOpen(t testing.TB, d disk.Dir, options Options, sizes sizes) *Store {
	t.Helper()
	s, err := open(d, options, sizes)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func mustOpenPath(t testing.TB, dir string, options Options) *Store {
	t.Helper()
	s, err := Open(dir, options)
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// syncedPart returns what the worst power cut leaves.
func syncedPart(d *simdisk.Disk) *simdisk.Disk {
	return d.AfterPowerCut(rand.New(rand.NewPCG(0, 0)), 0)
}

// someOf returns what a power cut may leave.
func someOf(d *simdisk.Disk, seed int) *simdisk.Disk {
	return d.AfterPowerCut(rand.New(rand.NewPCG(uint64(seed), 0)), 0.5)
}

// fill makes the disk refuse all that takes room, until the result is called.
func fill(d *simdisk.Disk) (free func()) {
	d.Before(func(op simdisk.Op) error {
		if op.Verb == "write" {
			return syscall.ENOSPC
		}
		return nil
	})
	return func() { d.Before(nil) }
}

// fail makes the disk refuse everything, until the result is called.
func fail(d *simdisk.Disk) (mend func()) {
	d.Before(func(simdisk.Op) error { return syscall.EIO })
	return func() { d.Before(nil) }
}

// ears is an OnExpired that takes notes.
type ears struct {
	mu    sync.Mutex
	heard []string
}

func (e *ears) hear(_ *store.Store, event store.Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.heard = append(e.heard, describe(event))
}

func (e *ears) take() (heard []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	heard, e.heard = e.heard, nil
	return heard
}

func (e *ears) on(options Options) Options {
	options.OnExpired = e.hear
	return options
}
