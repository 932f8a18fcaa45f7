package store_test

import (
	"bytes"
	"errors"
	"flag"
	"runtime/debug"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const (
	allCauses = store.Expired | store.Evicted | store.Deleted | store.Replaced
	// epoch is where test clocks start, in Unix milliseconds.
	epoch int64 = 1_735_732_800_000
	// lastFieldMilli is the latest deadline of a field.
	lastFieldMilli int64 = 1<<46 - 1
)

var (
	never    = expiry.Never()
	inSecond = expiry.After(time.Second)
	inHour   = expiry.After(time.Hour)
	errAbort = errors.New("abort")
)

var underRace = sync.OnceValue(func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
})

// scaled picks the size of a test: the reduced one under -race or -short.
func scaled[T int | string](full, reduced T) T {
	if underRace() || flag.Parsed() && testing.Short() {
		return reduced
	}
	return full
}

// handClock is a mock clock that moves without the real millisecond that each
// move of clock.Mock takes, and counts its readings.
type handClock struct{ milli, reads atomic.Int64 }

func newHandClock(milli int64) *handClock {
	c := new(handClock)
	c.milli.Store(milli)
	return c
}

func (c *handClock) Now() time.Time {
	c.reads.Add(1)
	return time.UnixMilli(c.milli.Load())
}

func (c *handClock) Add(d time.Duration) { c.milli.Add(d.Milliseconds()) }

// open returns a store whose structure is checked when the test ends.
func open(t *testing.T, options store.Options) *store.Store {
	t.Helper()
	return openSharded(t, options, 64)
}

func openSharded(t *testing.T, options store.Options, shards int) *store.Store {
	t.Helper()
	s, err := store.NewWithLayout(options, shards, 0)
	require.NoError(t, err)
	t.Cleanup(func() {
		if err := s.Check(); !errors.Is(err, store.ErrClosed) {
			assert.NoError(t, err)
		}
		assert.NoError(t, s.Close())
	})
	return s
}

// openManual is open with no sweeper, and a clock that the test moves.
func openManual(t *testing.T, options store.Options) (*store.Store, *handClock) {
	t.Helper()
	clock := newHandClock(epoch)
	options.Clock, options.ManualSweep = clock, true
	return open(t, options), clock
}

// must returns the value of a call that the test needs to succeed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// errOf returns the error of a call.
func errOf[T any](_ T, err error) error { return err }

func numbered(prefix string, i int) string { return prefix + strconv.Itoa(i) }

// fillHash gives a hash the fields f0, f1 and so on.
func fillHash(s store.Commands, key string, count int, when expiry.When) {
	for i := range count {
		must(s.HSet(key, numbered("f", i), numbered("v", i), when))
	}
}

func snapshotOf(s *store.Store) []byte {
	var out bytes.Buffer
	return must(&out, s.Save(&out)).Bytes()
}

// writerFunc lets a test act in the middle of a Save.
type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// recorder keeps the events of a subscription.
type recorder struct {
	mu     sync.Mutex
	events []store.Event
}

func record(s *store.Store, causes store.Cause) *recorder {
	r := new(recorder)
	s.Subscribe(causes, r.add)
	return r
}

func (r *recorder) add(e store.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, e)
}

// take returns the events since the last take.
func (r *recorder) take() []store.Event {
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	r.events = nil
	return events
}

// brief is take, as in "Expired key.field=value".
func (r *recorder) brief() (lines []string) {
	for _, e := range r.take() {
		name := e.Key
		if e.IsField {
			name += "." + e.Field
		}
		lines = append(lines, e.Cause.String()+" "+name+"="+e.Value)
	}
	return lines
}
