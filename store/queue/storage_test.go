package queue

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/internal/change"
	"github.com/wilt/wilt/store/internal/engine"
	"github.com/wilt/wilt/store/internal/test/redistest"
	"github.com/wilt/wilt/store/remote"
	"github.com/wilt/wilt/store/transfer"
)

func onRedis(t *testing.T) (*remote.Store, *redis.Client) {
	client := redis.NewClient(&redis.Options{Addr: redistest.Start(t, redistest.Redis).Addr, ReadTimeout: time.Minute})
	t.Cleanup(func() { _ = client.Close() })
	return must(remote.New(client)), client
}

// finishWhileFull has fill use up the backend's room, and then has jobs fail, die and finish.
func finishWhileFull(t *testing.T, backend store.Backend, fill func(), refusal error) {
	q := must(New(backend, "q", Options{MaxAttempts: 2, Backoff: func(int) time.Duration { return 0 }}))
	addMany(t, q, 50)
	fill()
	require.ErrorIs(t, failure(q.Add(t.Context(), "more", "", atOnce)), refusal)
	require.True(t, must(q.Cancel(t.Context(), "0")))
	require.True(t, must(q.Move(t.Context(), "1", atOnce)))
	require.Equal(t, Counts{Waiting: 49}, counts(q))
	start(t, q, func(_ context.Context, job Job) error {
		if job.ID == "2" || job.Attempt == 1 {
			return os.ErrInvalid
		}
		return nil
	})
	await(t, q, Counts{Dead: 1})
}

func TestAFullStoreFinishesItsJobs(t *testing.T) {
	s := memory(t, store.Options{MaxBytes: 1 << 20})
	finishWhileFull(t, s, func() {
		// More than the jobs can free, as after a restart with a lower cap.
		must(s.Bind(engine.WithReserve(t.Context())).Append("filler", strings.Repeat("f", 2<<20)))
	}, store.ErrFull)
}

func TestAFullRedisFinishesItsJobs(t *testing.T) {
	s, client := onRedis(t)
	finishWhileFull(t, s, func() { require.NoError(t, client.ConfigSet(t.Context(), "maxmemory", "1").Err()) }, store.ErrFull)
}

// fullDisk is a log that, like package durable's on a full disk, has only its reserve left.
type fullDisk struct {
	change.Log
	full atomic.Bool
}

func (d *fullDisk) Refusal(reserve bool) error {
	if d.full.Load() && !reserve {
		return durable.ErrUnwritable
	}
	return d.Log.Refusal(reserve)
}

func TestAFullDiskFinishesItsJobs(t *testing.T) {
	s := must(durable.Open(t.TempDir(), durable.Options{Store: store.Options{ManualSweep: true}}))
	t.Cleanup(func() { assert.NoError(t, s.Close()) })
	disk := &fullDisk{Log: engine.Of(s).Group.Log}
	engine.Of(s).SetLog(disk)
	finishWhileFull(t, s, func() { disk.full.Store(true) }, durable.ErrUnwritable)
}

// sample leaves a dead job, one whose process died, and 40 that wait. Its clock is at 1970.
func sample(t *testing.T, backend store.Backend) {
	link := newFaulty(backend)
	q := must(New(link, "q", Options{Workers: 1, KeepDead: 200 * 365 * day}))
	add(t, q, "dead", atOnce)
	add(t, q, "running", atOnce)
	for i := range 40 {
		add(t, q, strconv.Itoa(i), time.Unix(int64(100+i), 0))
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	require.Error(t, q.Run(ctx, func(_ context.Context, job Job) error {
		if job.ID == "running" {
			link.cut()
			stop()
		}
		return ErrPermanent
	}))
}

func checkSample(t *testing.T, backend store.Backend) {
	q := must(New(backend, "q", Options{}))
	require.Equal(t, Counts{Waiting: 40, Running: 1, Dead: 1}, counts(q))
	tx := &transaction{Queue: q, commands: backend}
	require.Len(t, tx.front(), 14, "the index is read as it is")

	want := []Job{{"running", "for running", 2, time.Unix(0, 0)}}
	for i := range 40 {
		want = append(want, Job{strconv.Itoa(i), "for " + strconv.Itoa(i), 1, time.Unix(int64(100+i), 0)})
	}
	assert.Equal(t, want, drain(t, backend, Counts{Dead: 1}).jobs())
	dead := deadOf(t, q)[0]
	assert.Equal(t, DeadJob{dead.Ref, "dead", "for dead", 1, "permanent failure", time.Unix(0, 0)}, dead)
}

func TestJobsSurviveDowntimeABackupAndAMove(t *testing.T) {
	dir, backup := t.TempDir(), filepath.Join(t.TempDir(), "backup.wilt")
	epoch := clock.NewMock()
	epoch.Set(time.Unix(0, 0))
	s := must(durable.Open(dir, durable.Options{Store: store.Options{Clock: epoch}}))
	sample(t, s)
	require.NoError(t, durable.Backup(dir, backup))
	require.NoError(t, s.Close())

	s = must(durable.Open(dir, durable.Options{}))
	defer s.Close()
	t.Run("to Redis", func(t *testing.T) {
		server, _ := onRedis(t)
		must(transfer.Copy(t.Context(), server, s, transfer.Options{Pattern: "queue:*"}))
		checkSample(t, server)
	})
	t.Run("decades later", func(t *testing.T) { checkSample(t, s) })
	t.Run("from the backup", func(t *testing.T) { checkSample(t, restored(t, backup)) })
}

func restored(t *testing.T, file string) *store.Store {
	s := memory(t, store.Options{})
	require.NoError(t, s.Restore(bytes.NewReader(must(os.ReadFile(file)))))
	return s
}

// The file is a snapshot of sample. It must never be written again.
func TestTheFirstLayoutIsRead(t *testing.T) { checkSample(t, restored(t, "testdata/layout1.wilt")) }
