package queue

import (
	"context"
	"log/slog"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/store"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	if dir := os.Getenv(victimDir); dir != "" {
		victim(dir)
	}
	os.Exit(m.Run())
}

var atOnce time.Time

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func failure[T any](_ T, err error) error { return err }

func memory(t *testing.T, options store.Options) *store.Store {
	s := must(store.New(options))
	t.Cleanup(func() { _ = s.Close() })
	return s
}

// inBubble runs a test on an empty store, in the fake time of testing/synctest.
func inBubble(t *testing.T, options Options, test func(*testing.T, *store.Store, *Queue)) {
	synctest.Test(t, func(t *testing.T) {
		s := memory(t, store.Options{})
		test(t, s, must(New(s, "q", options)))
	})
}

// pass lets fake time go by, and the queue do what is then due.
func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// start runs a queue until stop is called or the test ends. Stop returns what Run did.
func start(t *testing.T, q *Queue, handle func(context.Context, Job) error) (stop func() error) {
	ctx, cancel := context.WithCancel(context.Background())
	result := make(chan error, 1)
	go func() { result <- q.Run(ctx, handle) }()
	stop = sync.OnceValue(func() error {
		cancel()
		return <-result
	})
	t.Cleanup(func() { _ = stop() })
	return stop
}

func add(t *testing.T, q *Queue, id string, due time.Time) {
	t.Helper()
	require.True(t, must(q.Add(t.Context(), id, "for "+id, due)))
}

// addMany adds jobs that are due at once, and returns their ids.
func addMany(t *testing.T, q *Queue, n int) (ids []string) {
	for i := range n {
		ids = append(ids, strconv.Itoa(i))
		add(t, q, ids[i], atOnce)
	}
	return ids
}

func counts(q *Queue) Counts { return must(q.Counts(context.Background())) }

// await waits in real time, for longer than an overloaded machine needs.
func await(t *testing.T, q *Queue, want Counts) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) { assert.Equal(c, want, counts(q)) }, time.Minute, 2*time.Millisecond)
}

func deadOf(t *testing.T, q *Queue) (dead []DeadJob) {
	for job, err := range q.Dead(t.Context()) {
		require.NoError(t, err)
		dead = append(dead, job)
	}
	return dead
}

// recorder is a handler that notes its jobs, and then calls next if there is one.
type recorder struct {
	next func(context.Context, Job) error

	mu   sync.Mutex
	seen []Job
}

func (r *recorder) handle(ctx context.Context, job Job) error {
	r.mu.Lock()
	r.seen = append(r.seen, job)
	r.mu.Unlock()
	if r.next == nil {
		return nil
	}
	return r.next(ctx, job)
}

func (r *recorder) jobs() []Job {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.seen)
}

func (r *recorder) ids() (ids []string) {
	for _, job := range r.jobs() {
		ids = append(ids, job.ID)
	}
	return ids
}

// drain runs the jobs one at a time until the counts are as wanted.
func drain(t *testing.T, backend store.Backend, want Counts) *recorder {
	t.Helper()
	q, r := must(New(backend, "q", Options{Workers: 1})), new(recorder)
	stop := start(t, q, r.handle)
	await(t, q, want)
	require.NoError(t, stop())
	return r
}

func untilCancelled(ctx context.Context, _ Job) error {
	<-ctx.Done()
	return ctx.Err()
}

// faulty is a backend whose transactions go through a fault, while one is set.
type faulty struct {
	store.Backend
	fault *atomic.Pointer[fault]
}

type fault func(commit func() error) error

func newFaulty(backend store.Backend) faulty { return faulty{backend, new(atomic.Pointer[fault])} }

func (f faulty) set(to fault) { f.fault.Store(&to) }

func (f faulty) mend() { f.fault.Store(nil) }

func (f faulty) cut() { f.set(func(func() error) error { return os.ErrDeadlineExceeded }) }

func (f faulty) Bind(ctx context.Context) store.Backend { return faulty{f.Backend.Bind(ctx), f.fault} }

func (f faulty) Atomically(keys []string, fn func(store.Commands) error) error {
	commit := func() error { return f.Backend.Atomically(keys, fn) }
	if fault := f.fault.Load(); fault != nil {
		return (*fault)(commit)
	}
	return commit()
}
