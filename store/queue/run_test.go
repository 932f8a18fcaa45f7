package queue

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

const day = 24 * time.Hour

func TestAJobStartsAtTheFirstMillisecondThatIsNotEarly(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		seen := new(recorder)
		start(t, q, seen.handle)
		pass(time.Minute)
		add(t, must(New(s, "q", Options{})), "a", time.Now().Add(time.Hour+time.Microsecond))
		pass(time.Hour + 999*time.Microsecond)
		assert.Empty(t, seen.ids())
		pass(time.Microsecond)
		assert.Equal(t, []string{"a"}, seen.ids())
	})
}

func TestAMockClockDecides(t *testing.T) {
	now := clock.NewMock()
	q := must(New(memory(t, store.Options{Clock: now}), "q", Options{}))
	add(t, q, "sooner", now.Now().Add(day))
	add(t, q, "later", now.Now().Add(day+time.Millisecond))
	seen := &recorder{next: func(ctx context.Context, _ Job) error { return ctx.Err() }}
	start(t, q, seen.handle)
	now.Add(day)
	await(t, q, Counts{Waiting: 1})
	now.Add(100 * 365 * day)
	await(t, q, Counts{})
	assert.Equal(t, []string{"sooner", "later"}, seen.ids())
}

func TestOtherWritesDoNotWakeAnIdleQueue(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		add(t, q, "a", time.Now().Add(day))
		var rounds atomic.Int64
		counted := newFaulty(s)
		counted.set(func(commit func() error) error {
			rounds.Add(1)
			return commit()
		})
		start(t, must(New(counted, "q", Options{})), untilCancelled)
		for range 100 {
			require.NoError(t, s.Set("other", "", expiry.Never()))
			pass(time.Minute)
		}
		assert.EqualValues(t, 1, rounds.Load())
	})
}

func TestTheDefaultsTry25TimesAndKeepTheDeadFor30Days(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, _ *store.Store, q *Queue) {
		seen := &recorder{next: func(context.Context, Job) error { return errors.New(strings.Repeat("e", 5000)) }}
		start(t, q, seen.handle)
		add(t, q, "a", atOnce)
		pass(23 * day)
		jobs, jittered := seen.jobs(), false
		require.Len(t, jobs, 25)
		for i := 1; i < len(jobs); i++ {
			pause, usual := jobs[i].Due.Sub(jobs[i-1].Due).Seconds(), math.Pow(float64(i), 4)
			assert.InEpsilon(t, usual, pause, 0.102)
			jittered = jittered || pause != usual
		}
		assert.True(t, jittered)
		dead := deadOf(t, q)[0]
		assert.Len(t, dead.Error, 1024)
		pass(time.Until(dead.Died.Add(30*day - time.Millisecond)))
		assert.Equal(t, Counts{Dead: 1}, counts(q))
		pass(time.Millisecond)
		assert.Equal(t, Counts{}, counts(q))
	})
}

func TestHowAHandlerFails(t *testing.T) {
	for reason, c := range map[string]struct {
		handle   func() error
		attempts int
	}{
		"panic: oh":                         {func() error { panic("oh") }, 2},
		"the handler called runtime.Goexit": {func() error { runtime.Goexit(); return nil }, 2},
		"panic: runtime error":              {func() error { return (*fs.PathError)(nil) }, 2},
		"context canceled":                  {func() error { return context.Canceled }, 2},
		"no such user: permanent failure":   {func() error { return fmt.Errorf("no such user: %w", ErrPermanent) }, 1},
	} {
		inBubble(t, Options{MaxAttempts: 2}, func(t *testing.T, _ *store.Store, q *Queue) {
			add(t, q, "a", atOnce)
			start(t, q, func(context.Context, Job) error { return c.handle() })
			pass(time.Minute)
			assert.Contains(t, deadOf(t, q)[0].Error, reason)
			assert.Equal(t, c.attempts, deadOf(t, q)[0].Attempts)
		})
	}
}

func TestLaterUsesNoAttempt(t *testing.T) {
	inBubble(t, Options{MaxAttempts: 1}, func(t *testing.T, _ *store.Store, q *Queue) {
		seen := &recorder{next: func(context.Context, Job) error { return fmt.Errorf("busy: %w", Later(time.Hour)) }}
		add(t, q, "a", atOnce)
		start(t, q, seen.handle)
		pass(5 * time.Hour)
		require.Len(t, seen.jobs(), 6)
		assert.Equal(t, 1, seen.jobs()[5].Attempt)
	})
}

func TestALongJobKeepsItsLease(t *testing.T) {
	inBubble(t, Options{Workers: 1}, func(t *testing.T, _ *store.Store, q *Queue) {
		seen := &recorder{next: untilCancelled}
		add(t, q, "a", atOnce)
		start(t, q, seen.handle)
		start(t, q, seen.handle)
		pass(time.Hour)
		assert.Equal(t, []string{"a"}, seen.ids())
	})
}

func TestAJobThatKillsItsProcessEnds(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		add(t, q, "a", atOnce)
		var starts []time.Duration
		for began := time.Now(); counts(q).Dead == 0 && len(starts) < 5; {
			link := newFaulty(s)
			stop := start(t, must(New(link, "q", Options{MaxAttempts: 3})), func(context.Context, Job) error {
				link.cut()
				starts = append(starts, time.Since(began))
				return nil
			})
			pass(25 * time.Second)
			_ = stop()
		}
		assert.Equal(t, []time.Duration{0, 30 * time.Second, time.Minute}, starts)
		assert.Contains(t, deadOf(t, q)[0].Error, "the lease ended")
	})
}

func TestAClaimWhoseReplyIsLostUsesNoAttempt(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		add(t, q, "a", atOnce)
		link, seen := newFaulty(s), new(recorder)
		link.set(func(commit func() error) error {
			link.mend()
			return errors.Join(commit(), os.ErrDeadlineExceeded)
		})
		start(t, must(New(link, "q", Options{MaxAttempts: 1})), seen.handle)
		pass(time.Second)
		assert.Equal(t, []string{"a"}, seen.ids())
		assert.Equal(t, Counts{}, counts(q))
	})
}

func TestAnOutcomeIsRecordedAfterAnOutage(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		link := newFaulty(s)
		seen := &recorder{next: func(context.Context, Job) error {
			link.cut()
			return nil
		}}
		stop := start(t, must(New(link, "q", Options{})), seen.handle)
		add(t, q, "a", atOnce)
		pass(10 * time.Minute)
		link.mend()
		pass(time.Second)
		assert.Equal(t, Counts{}, counts(q))
		add(t, q, "b", atOnce)
		pass(time.Second)
		assert.ErrorIs(t, stop(), os.ErrDeadlineExceeded)
		assert.Equal(t, []string{"a", "b"}, seen.ids())
	})
}

func TestShutdownWaitsForAHandlerAndKeepsItsLease(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, _ *store.Store, q *Queue) {
		add(t, q, "a", atOnce)
		stop := start(t, q, func(context.Context, Job) error {
			time.Sleep(time.Hour)
			return nil
		})
		pass(0)
		other, began := new(recorder), time.Now()
		start(t, q, other.handle)
		require.NoError(t, stop())
		assert.Equal(t, time.Hour, time.Since(began))
		assert.Equal(t, Counts{}, counts(q))
		assert.Empty(t, other.ids())
	})
}

func TestRunEndsWithItsStore(t *testing.T) {
	inBubble(t, Options{}, func(t *testing.T, s *store.Store, q *Queue) {
		add(t, q, "a", atOnce)
		time.AfterFunc(time.Minute, func() { _ = s.Close() })
		assert.ErrorIs(t, q.Run(t.Context(), untilCancelled), store.ErrClosed)
	})
}

func TestBadInputIsRefused(t *testing.T) {
	s, ctx := memory(t, store.Options{}), t.Context()
	cache := memory(t, store.Options{MaxBytes: 1 << 20, Eviction: store.EvictLRU})
	q := must(New(s, "q", Options{}))
	add(t, q, "a", atOnce)
	for i, err := range []error{
		failure(New(nil, "q", Options{})),
		failure(New(s, "", Options{})),
		failure(New(cache, "q", Options{})),
		failure(New(s, "q", Options{Workers: -1})),
		failure(New(s, "q", Options{Lease: 30})),
		failure(q.Add(ctx, "", "", atOnce)),
		failure(q.Add(ctx, "b", "", time.Unix(math.MaxInt64/2, 0))),
		failure(q.Move(ctx, "a", time.Unix(time.Now().UnixMilli(), 0))),
		q.Run(ctx, nil),
	} {
		assert.ErrorIs(t, err, store.ErrInvalidArgument, i)
	}
	assert.ErrorIs(t, failure(q.Add(ctx, strings.Repeat("i", 1025), "", atOnce)), store.ErrTooLarge)
	assert.Equal(t, []string{"a"}, drain(t, s, Counts{}).ids())

	require.NoError(t, s.Set(q.keys.jobs, "a string", expiry.Never()))
	assert.ErrorIs(t, q.Run(ctx, untilCancelled), store.ErrWrongType)
}

func TestTheLargestOptionsWork(t *testing.T) {
	const most = math.MaxInt64
	options := Options{Workers: math.MaxInt, Lease: most, KeepDead: most, Backoff: func(int) time.Duration { return most }}
	inBubble(t, options, func(t *testing.T, _ *store.Store, q *Queue) {
		addMany(t, q, 2)
		start(t, q, func(ctx context.Context, job Job) error {
			time.Sleep(time.Second)
			assert.NoError(t, ctx.Err())
			return map[string]error{"0": ErrPermanent, "1": os.ErrClosed}[job.ID]
		})
		pass(365 * day)
		assert.Equal(t, Counts{Waiting: 1, Dead: 1}, counts(q))
	})
}
