package main

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/hibiken/asynq"
	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/bench/internal/harness"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
	"github.com/wilt/wilt/store/queue"
	"github.com/wilt/wilt/store/remote"
)

// jobQueue is wilt's queue or asynq.
type jobQueue interface {
	add(ctx context.Context, id string, due time.Time) error
	// finish returns once n jobs are done, and the backend knows that.
	finish(ctx context.Context, n int) error
}

// open gives Redis its fastest setting: it keeps nothing on disk, and is reached over a Unix socket.
func open(ctx context.Context, side, dir string, workers int) (jobQueue, func() error, error) {
	switch side {
	case inMemory:
		s, err := store.New(store.Options{})
		return newWiltQueue(s, workers, func() error { return s.Close() }, err)
	case onDisk:
		s, err := durable.Open(dir, durable.Options{})
		return newWiltQueue(s, workers, func() error { return s.Close() }, err)
	}
	socket := filepath.Join(dir, "socket")
	server, err := harness.StartRedis(ctx, "redis-server", "--unixsocket", socket)
	if err != nil {
		return nil, nil, err
	}
	client := redis.NewClient(&redis.Options{Network: "unix", Addr: socket})
	stop := func() error {
		defer server.Stop()
		return client.Close()
	}
	if side == asynqSide {
		workers := asynq.NewServerFromRedisClient(client, asynq.Config{Concurrency: workers, LogLevel: asynq.ErrorLevel})
		return asynqQueue{client, asynq.NewClientFromRedisClient(client), workers}, func() error {
			workers.Shutdown() // which waits out a pause between polls, and so is not timed
			return stop()
		}, nil
	}
	s, err := remote.New(client)
	if err != nil {
		return nil, nil, errors.Join(err, stop())
	}
	return newWiltQueue(s, workers, stop, nil)
}

type wiltQueue struct {
	*queue.Queue
	backend store.Backend
}

func newWiltQueue(backend store.Backend, workers int, stop func() error, err error) (jobQueue, func() error, error) {
	if err != nil {
		return nil, nil, err
	}
	q, err := queue.New(backend, "bench", queue.Options{Workers: workers})
	return wiltQueue{q, backend}, stop, err
}

func (q wiltQueue) add(ctx context.Context, id string, due time.Time) error {
	added, err := q.Add(ctx, id, "", due)
	if err == nil && !added {
		err = errors.New("job " + id + " is there already")
	}
	return err
}

func (q wiltQueue) finish(ctx context.Context, n int) error {
	return q.watch(ctx, n, func(queue.Job) {})
}

// watch is finish, and shows each job as it starts.
func (q wiltQueue) watch(ctx context.Context, n int, started func(queue.Job)) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	var done atomic.Int64
	return q.Run(ctx, func(_ context.Context, job queue.Job) error {
		if started(job); done.Add(1) == int64(n) {
			stop()
		}
		return nil
	})
}

type asynqQueue struct {
	redis   *redis.Client
	client  *asynq.Client
	workers *asynq.Server
}

func (q asynqQueue) add(ctx context.Context, id string, _ time.Time) error {
	_, err := q.client.EnqueueContext(ctx, asynq.NewTask("bench", nil), asynq.TaskID(id))
	return err
}

func (q asynqQueue) finish(ctx context.Context, n int) error {
	var done atomic.Int64
	err := q.workers.Start(asynq.HandlerFunc(func(context.Context, *asynq.Task) error {
		done.Add(1)
		return nil
	}))
	for active := int64(1); err == nil && active > 0; {
		time.Sleep(time.Millisecond)
		if err = ctx.Err(); done.Load() == int64(n) {
			active, err = q.redis.LLen(ctx, "asynq:{default}:active").Result()
		}
	}
	return err
}
