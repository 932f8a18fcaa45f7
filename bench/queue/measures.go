package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/queue"
)

const (
	// goroutines add the jobs, and as many run them.
	goroutines   = 10
	shortBacklog = 1000
)

// addAll adds the jobs with ids from first to first+n-1.
func addAll(ctx context.Context, q jobQueue, first, n int, due func() time.Time) error {
	var group errgroup.Group
	for g := range goroutines {
		group.Go(func() (err error) {
			for i := g; i < n && err == nil; i += goroutines {
				err = q.add(ctx, jobID(first+i), due())
			}
			return err
		})
	}
	return group.Wait()
}

func atOnce() time.Time { return time.Time{} }

// rates adds all the jobs, and then finishes them.
func (c config) rates(ctx context.Context, table *harness.Table) error {
	if !c.Rows.MatchString("Jobs added and finished") {
		return nil
	}
	for side := range c.Turns(inMemory, onDisk, onRedis, asynqSide) {
		err := with(ctx, side, goroutines, func(q jobQueue) error {
			var addErr, finishErr error
			adding := harness.Timed(func() { addErr = addAll(ctx, q, 0, c.jobs, atOnce) })
			if addErr != nil {
				return addErr
			}
			finishing := harness.Timed(func() { finishErr = q.finish(ctx, c.jobs) })
			table.Add("Jobs added", side, float64(c.jobs)*1e9/adding, harness.PerSecond)
			table.Add("Jobs finished", side, float64(c.jobs)*1e9/finishing, harness.PerSecond)
			table.Add("Jobs added and finished", side, float64(c.jobs)*1e9/(adding+finishing), harness.PerSecond)
			return finishErr
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// promptness watches an embedded queue that is idle, and then one in which a job is due each millisecond.
func (c config) promptness(ctx context.Context, table *harness.Table) error {
	const lateRow, idleRow = "From due time to start, p99", "Processor time per idle second"
	if !c.Rows.MatchString(lateRow) && !c.Rows.MatchString(idleRow) {
		return nil
	}
	for side := range c.Turns(inMemory, onDisk) {
		err := with(ctx, side, goroutines, func(q jobQueue) error {
			n := int(c.window / time.Millisecond)
			var mu sync.Mutex
			var lateness []time.Duration
			running, ctx := errgroup.WithContext(ctx)
			running.Go(func() error {
				return q.(wiltQueue).watch(ctx, n, func(job queue.Job) {
					mu.Lock()
					defer mu.Unlock()
					lateness = append(lateness, time.Since(job.Due))
				})
			})
			if used, known := harness.Idle(c.window); known {
				table.Add(idleRow, side, used, harness.Nanoseconds)
			}
			start := time.Now().Add(c.window)
			running.Go(func() error {
				return addAll(ctx, q, 0, n, func() time.Time { return start.Add(rand.N(c.window)) })
			})
			if err := running.Wait(); err != nil || len(lateness) != n {
				return errors.Join(err, fmt.Errorf("%d of %d jobs ran", len(lateness), n))
			}
			table.Add(lateRow, side, harness.Percentile(lateness, 99), harness.Nanoseconds)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// claims times one worker, which claims and finishes each job alone, in front of a backlog.
func (c config) claims(ctx context.Context, table *harness.Table) error {
	yesterday := time.Now().Add(-24 * time.Hour)
	for _, times := range []struct {
		name string
		due  func() time.Time
	}{
		{"spread", func() time.Time { return yesterday.Add(rand.N(time.Hour)) }},
		{"alike", func() time.Time { return yesterday }},
	} {
		once := c.Options
		once.Rounds = 1 // since filling takes long, one queue serves for all the rounds
		for side := range once.Turns(inMemory, onRedis) {
			for _, backlog := range []int{shortBacklog, map[string]int{inMemory: c.backlog, onRedis: c.backlog / 10}[side]} {
				row := fmt.Sprintf("Claiming and finishing one of %s jobs, due times %s", harness.Count(backlog), times.name)
				if !c.Rows.MatchString(row) {
					continue
				}
				err := with(ctx, side, 1, func(q jobQueue) error {
					const batch = shortBacklog / 4
					err := addAll(ctx, q, 0, backlog, times.due)
					if s, embedded := q.(wiltQueue).backend.(*store.Store); embedded && backlog == c.backlog {
						table.Add("Memory per job, due times "+times.name, side, float64(s.Stats().Bytes)/float64(backlog), harness.Bytes)
					}
					for round := 0; round < c.Rounds && err == nil; round++ {
						table.Add(row, side, harness.Timed(func() { err = q.finish(ctx, batch) })/batch, harness.Nanoseconds)
						err = errors.Join(err, addAll(ctx, q, backlog+round*batch, batch, times.due))
					}
					return err
				})
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}
