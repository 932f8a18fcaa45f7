package queue

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// Options configures a [Queue]. The zero value works. Options are not stored, so
// each [Queue.Run] applies those of its own Queue.
type Options struct {
	// Workers is how many handlers one Run calls at once. Zero is 10.
	Workers int
	// Lease is how long a job stays with a process that has died or lost its
	// connection. It does not limit how long a handler runs. Zero is 30 seconds.
	Lease time.Duration
	// MaxAttempts is how often a job is tried before it is dead. Zero is 25.
	MaxAttempts int
	// Backoff returns the pause after a failed attempt, of which the first is 1.
	// Nil is attempt⁴ seconds, give or take a tenth, which spreads 25 attempts over
	// about 20 days. It is called from several goroutines.
	Backoff func(attempt int) time.Duration
	// KeepDead is how long a dead job is kept. Zero is 30 days.
	KeepDead time.Duration
}

func defaultBackoff(attempt int) time.Duration {
	seconds := math.Pow(float64(min(attempt, 100)), 4) // which a Duration can hold
	return time.Duration(seconds * (0.9 + 0.2*rand.Float64()) * float64(time.Second))
}

// Job is one attempt at a job, as its handler sees it.
type Job struct {
	ID, Payload string
	Attempt     int       // counts from 1
	Due         time.Time // when this attempt was to start
}

const (
	maxIDBytes = 1 << 10
	// maxPayloadBytes leaves room for the rest of a dead job's record.
	maxPayloadBytes = store.MaxStringBytes / 2
)

// Queue is a named queue in a backend. It is safe for concurrent use.
type Queue struct {
	backend store.Backend
	keys    keys
	options Options
	// serial keeps jobs that are due in the same millisecond in the order of their adding.
	serial atomic.Uint32
}

// New returns the queue of that name, without calling the backend. It fails with
// [store.ErrInvalidArgument] for an empty name, an option out of range, or a
// store that evicts, since that would lose jobs.
func New(backend store.Backend, name string, options Options) (*Queue, error) {
	var problem string
	switch {
	case backend == nil || name == "":
		problem = "a queue needs a backend and a name"
	case engine.Evicts(backend):
		problem = "a store that evicts would lose jobs: give the queue one with EvictNone"
	case options.Workers < 0 || options.MaxAttempts < 0 || options.KeepDead < 0:
		problem = "Workers, MaxAttempts and KeepDead cannot be negative"
	case options.Lease != 0 && options.Lease < 10*time.Millisecond:
		problem = "a Lease of under 10 ms could not be renewed in time"
	}
	if problem != "" {
		return nil, fmt.Errorf("%w: %s", store.ErrInvalidArgument, problem)
	}
	options.Workers = cmp.Or(options.Workers, 10)
	options.Lease = cmp.Or(options.Lease, 30*time.Second)
	options.MaxAttempts = cmp.Or(options.MaxAttempts, 25)
	options.KeepDead = cmp.Or(options.KeepDead, 30*24*time.Hour)
	if options.Backoff == nil {
		options.Backoff = defaultBackoff
	}
	return &Queue{backend: backend, keys: keysOf(name), options: options}, nil
}

// Add stores a job that is to run at due, or at once if due is the zero Time. If a
// job with that id is waiting or running, it changes nothing and returns false.
//
// An id is any 1 to 1,024 bytes, and a payload any bytes up to 256 MiB.
func (q *Queue) Add(ctx context.Context, id, payload string, due time.Time) (added bool, err error) {
	switch {
	case id == "":
		return false, fmt.Errorf("%w: a job needs an id", store.ErrInvalidArgument)
	case len(id) > maxIDBytes || len(payload) > maxPayloadBytes:
		return false, fmt.Errorf("%w: an id has at most %d bytes, and a payload %d", store.ErrTooLarge, maxIDBytes, maxPayloadBytes)
	}
	return q.update(ctx, func(tx *transaction) bool { return tx.add(id, payload, tx.dueAt(due)) })
}

// Move gives a job another due time, where the zero Time is now, and reports whether
// it was waiting or running. An attempt that is running is cancelled, as by
// [Queue.Cancel], and does not count.
func (q *Queue) Move(ctx context.Context, id string, due time.Time) (found bool, err error) {
	return q.update(engine.WithReserve(ctx), func(tx *transaction) bool {
		at := tx.dueAt(due)
		job, found := tx.take(id)
		if found {
			tx.schedule(job, at)
		}
		return found
	})
}

// Cancel removes a job, and reports whether it was waiting or running. The
// handler of a running job has its context cancelled with [ErrLeaseLost].
func (q *Queue) Cancel(ctx context.Context, id string) (found bool, err error) {
	return q.update(engine.WithReserve(ctx), func(tx *transaction) bool {
		_, found := tx.take(id)
		return found
	})
}

// Counts is how many jobs a queue has in each state.
type Counts struct {
	Waiting int // whether they are due or not
	Running int // with those whose lease has ended, until a Run takes them back
	Dead    int
}

// Counts counts the jobs. It takes no lock, so on a busy queue the three numbers
// are from slightly different moments.
func (q *Queue) Counts(ctx context.Context) (Counts, error) {
	tx := transaction{commands: q.backend.Bind(ctx)}
	running, jobs, dead := tx.length(q.keys.running), tx.length(q.keys.jobs), tx.length(q.keys.dead)
	return Counts{max(jobs-running, 0), running, dead}, tx.err
}
