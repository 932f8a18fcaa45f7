package queue

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/test/backendtest"
)

func TestOnEveryBackend(t *testing.T) {
	backendtest.Run(t, backendtest.Cases{
		"jobs run in order of due time":         runInOrder,
		"no job is early":                       neverEarly,
		"an id is added once":                   addedOnce,
		"names, ids and payloads are any bytes": anyBytes,
		"replicas share the jobs":               replicasShare,
		"a job fails, dies and is retried":      failsAndDies,
		"a running job is cancelled or moved":   cancelledOrMoved,
		"a lease is renewed":                    leaseRenewed,
		"a lost lease cannot finish its job":    leaseLost,
		"shutdown gives the jobs back":          shutdown,
		"a damaged record stops no other":       damagedRecords,
		"a damaged index is rebuilt":            damagedIndex,
	})
}

func runInOrder(t *testing.T, r backendtest.Replicas) {
	q, want := must(New(r[0], "q", Options{})), make([]string, 80)
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(len(want)) {
		want[i] = strconv.Itoa(i)
		add(t, q, want[i], time.Unix(int64(i-40), 0))
	}
	for i := range 40 { // Equal times keep the order of their adding.
		want = append(want, fmt.Sprint("tied", 40-i))
		add(t, q, want[len(want)-1], time.Unix(1000, 0))
	}
	add(t, q, "future", time.Now().Add(time.Hour))
	require.True(t, must(q.Cancel(t.Context(), "0")))
	require.True(t, must(q.Move(t.Context(), "1", atOnce)))
	assert.Equal(t, append(want[2:], "1"), drain(t, r[1], Counts{Waiting: 1}).ids())
}

func neverEarly(t *testing.T, r backendtest.Replicas) {
	q := must(New(r[0], "q", Options{}))
	start(t, must(New(r[1], "q", Options{})), func(_ context.Context, job Job) error {
		assert.GreaterOrEqual(t, must(r[1].Time()).UnixNano(), number(job.Payload))
		return nil
	})
	for i := range 30 {
		due := time.Now().Add(time.Duration(i) * 3333 * time.Microsecond)
		require.True(t, must(q.Add(t.Context(), strconv.Itoa(i), decimal(due.UnixNano()), due)))
	}
	await(t, q, Counts{})
}

func addedOnce(t *testing.T, r backendtest.Replicas) {
	var added atomic.Int64
	backendtest.Together(8, func(i int) {
		if must(must(New(r[i%2], "q", Options{})).Add(t.Context(), "a", "first", atOnce)) {
			added.Add(1)
		}
	})
	require.EqualValues(t, 1, added.Load())

	q := must(New(r[0], "q", Options{}))
	stop := start(t, q, untilCancelled)
	await(t, q, Counts{Running: 1})
	assert.False(t, must(q.Add(t.Context(), "a", "second", atOnce)))
	require.NoError(t, stop())
	assert.Equal(t, "first", drain(t, r[1], Counts{}).jobs()[0].Payload)

	assert.False(t, must(q.Move(t.Context(), "a", atOnce)))
	add(t, q, "a", atOnce)
	assert.True(t, must(q.Cancel(t.Context(), "a")))
	assert.False(t, must(q.Cancel(t.Context(), "a")))
	assert.Empty(t, must(r[0].Keys("*")), "an empty queue stores nothing")
}

func anyBytes(t *testing.T, r backendtest.Replicas) {
	for _, name := range backendtest.OddNames {
		require.True(t, must(must(New(r[0], name, Options{})).Add(t.Context(), name, strings.Repeat(name, 20_000), atOnce)))
	}
	for _, name := range backendtest.OddNames {
		q, seen := must(New(r[1], name, Options{})), new(recorder)
		stop := start(t, q, seen.handle)
		await(t, q, Counts{})
		require.NoError(t, stop())
		require.Equal(t, []string{name}, seen.ids())
		assert.Equal(t, strings.Repeat(name, 20_000), seen.jobs()[0].Payload)
	}
}

func replicasShare(t *testing.T, r backendtest.Replicas) {
	queues, seen, want := make([]*Queue, 4), new(recorder), make([]string, 200)
	for i := range queues {
		queues[i] = must(New(r[i%2], "q", Options{Workers: 3}))
		start(t, queues[i], seen.handle)
	}
	backendtest.Together(len(queues), func(i int) {
		for n := i; n < len(want); n += len(queues) {
			want[n] = strconv.Itoa(n)
			assert.True(t, must(queues[i].Add(t.Context(), want[n], "", atOnce)))
		}
	})
	await(t, queues[0], Counts{})
	assert.ElementsMatch(t, want, seen.ids())
}

func failsAndDies(t *testing.T, r backendtest.Replicas) {
	pauses := []time.Duration{time.Millisecond, 2 * time.Millisecond} // none follows the last attempt
	q := must(New(r[0], "q", Options{MaxAttempts: 3, Backoff: func(attempt int) time.Duration { return pauses[attempt-1] }}))
	add(t, q, "a", atOnce)
	stop := start(t, q, func(_ context.Context, job Job) error { return fmt.Errorf("failure %d", job.Attempt) })
	await(t, q, Counts{Dead: 1})
	dead := deadOf(t, q)[0]
	assert.Equal(t, DeadJob{dead.Ref, "a", "for a", 3, "failure 3", dead.Died}, dead)
	assert.WithinDuration(t, time.Now(), dead.Died, time.Minute)

	add(t, q, "a", atOnce)
	await(t, q, Counts{Dead: 2})
	require.NoError(t, stop())
	both := deadOf(t, q)
	assert.True(t, must(q.Retry(t.Context(), both[0].Ref)))
	assert.False(t, must(q.Retry(t.Context(), both[1].Ref)), "its id is waiting")
	assert.ErrorIs(t, failure(q.Retry(t.Context(), both[0].Ref)), store.ErrNotFound)
	job := drain(t, r[1], Counts{Dead: 1}).jobs()[0]
	assert.Equal(t, Job{"a", "for a", 1, job.Due}, job)
}

func cancelledOrMoved(t *testing.T, r backendtest.Replicas) {
	q, other := must(New(r[0], "q", Options{})), must(New(r[1], "q", Options{}))
	addMany(t, q, 2)
	causes := make(chan error)
	stop := start(t, q, func(ctx context.Context, _ Job) error {
		<-ctx.Done()
		causes <- context.Cause(ctx)
		return nil
	})
	await(t, q, Counts{Running: 2})
	assert.True(t, must(other.Cancel(t.Context(), "0")))
	assert.True(t, must(other.Move(t.Context(), "1", time.Now().Add(time.Hour))))
	assert.Equal(t, []error{ErrLeaseLost, ErrLeaseLost}, []error{<-causes, <-causes})
	require.NoError(t, stop())
	assert.Equal(t, Counts{Waiting: 1}, counts(q))
}

func leaseRenewed(t *testing.T, r backendtest.Replicas) {
	q := must(New(r[0], "q", Options{Lease: 900 * time.Millisecond}))
	add(t, q, "a", atOnce)
	start(t, q, untilCancelled)
	await(t, q, Counts{Running: 1})
	token, end := decodeLease(must(r[1].HGet(q.keys.running, "a")))
	require.Eventually(t, func() bool {
		value, _ := r[1].HGet(q.keys.running, "a")
		same, later := decodeLease(value)
		return same == token && later > end
	}, time.Minute, 5*time.Millisecond)
}

func leaseLost(t *testing.T, r backendtest.Replicas) {
	for _, result := range []error{nil, Later(time.Hour), ErrPermanent} {
		link := newFaulty(r[0])
		cutOff, q := must(New(link, "q", Options{Lease: 50 * time.Millisecond})), must(New(r[1], "q", Options{}))
		add(t, q, "a", atOnce)
		lost := make(chan error)
		stopCutOff := start(t, cutOff, func(ctx context.Context, _ Job) error {
			link.cut()
			<-ctx.Done()
			lost <- context.Cause(ctx)
			return result
		})
		require.ErrorIs(t, <-lost, ErrLeaseLost)

		taken := make(chan Job)
		stop := start(t, q, func(ctx context.Context, job Job) error {
			taken <- job
			return untilCancelled(ctx, job)
		})
		assert.Equal(t, 2, (<-taken).Attempt)
		link.mend()
		require.NoError(t, stopCutOff())
		assert.Equal(t, Counts{Running: 1}, counts(q))
		require.NoError(t, stop())
		require.True(t, must(q.Cancel(t.Context(), "a")))
	}
}

func shutdown(t *testing.T, r backendtest.Replicas) {
	q := must(New(r[0], "q", Options{Workers: 4, MaxAttempts: 1}))
	ids := addMany(t, q, 6)
	stop := start(t, q, func(ctx context.Context, job Job) error {
		<-ctx.Done()
		return map[string]error{"0": nil, "1": ctx.Err(), "2": errors.New("broken pipe"), "3": errors.Join(ErrPermanent, ctx.Err())}[job.ID]
	})
	await(t, q, Counts{Waiting: 2, Running: 4})
	require.NoError(t, stop())
	require.Equal(t, Counts{Waiting: 5}, counts(q))
	seen := drain(t, r[1], Counts{})
	assert.Equal(t, ids[1:], seen.ids())
	assert.Equal(t, 1, seen.jobs()[0].Attempt)
}

func damagedRecords(t *testing.T, r backendtest.Replicas) {
	q := must(New(r[0], "q", Options{}))
	addMany(t, q, 5)
	whole := must(r[0].HGet(q.keys.jobs, "2"))
	damage := map[string]string{"0": "", "1": "by hand", "2": whole[:len(whole)-1] + "3"}
	for id, value := range damage {
		must(r[0].HSet(q.keys.jobs, id, value, expiry.Never()))
	}
	must(r[0].HDel(q.keys.jobs, "3"))
	must(r[0].HSet(q.keys.running, "stray", "no lease", expiry.Never()))
	add(t, q, "1", atOnce)
	assert.Equal(t, []string{"4", "1"}, drain(t, r[1], Counts{Dead: 3}).ids())
	for _, dead := range deadOf(t, q) {
		assert.Equal(t, DeadJob{dead.Ref, dead.ID, damage[dead.ID], 0, damagedRecord, dead.Died}, dead)
		assert.ErrorIs(t, failure(q.Retry(t.Context(), dead.Ref)), store.ErrInvalidArgument)
	}
	must(r[0].HSet(q.keys.dead, "ref", "junk", expiry.Never()))
	assert.Contains(t, deadOf(t, q), DeadJob{Ref: "ref", Payload: "junk", Error: damagedRecord})
}

func damagedIndex(t *testing.T, r backendtest.Replicas) {
	q, firstLeaf := must(New(r[0], "q", Options{})), nodeField(0, "")
	for _, damage := range []func(){
		func() { must(r[0].Del(q.keys.index)) },
		func() { must(r[0].HDel(q.keys.index, firstLeaf)) },
		func() { must(r[0].HSet(q.keys.index, rootField, "junk", expiry.Never())) },
	} {
		ids := addMany(t, q, 40)
		damage()
		assert.Equal(t, ids, drain(t, r[1], Counts{}).ids())
		assert.Empty(t, must(r[0].Keys("*")))
	}
}
