package queue

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/engine"
)

// transaction is one atomic change of a queue. It keeps its first error, which
// undoes the whole of it, so its steps need not check for one.
type transaction struct {
	*Queue
	commands store.Commands
	now      int64
	err      error
}

// update runs change in a transaction, and again if the index had to be rebuilt. On a
// server it can also run several times, so it must set its results afresh.
func (q *Queue) update(ctx context.Context, change func(*transaction) bool) (result bool, err error) {
	atomically := func(ctx context.Context, step func(*transaction)) error {
		keys := []string{q.keys.jobs, q.keys.index, q.keys.running, q.keys.dead}
		return q.backend.Bind(ctx).Atomically(keys, func(commands store.Commands) error {
			now, err := commands.Time()
			tx := &transaction{q, commands, now.UnixMilli(), err}
			step(tx)
			return tx.err
		})
	}
	step := func(tx *transaction) { result = change(tx) }
	if err = atomically(ctx, step); errors.Is(err, errDamagedIndex) {
		slog.Warn("wilt: rebuilding the damaged index of a queue", "key", q.keys.index)
		// No timeout may keep a large queue from ever being repaired.
		if err = atomically(engine.WithReserve(context.WithoutCancel(ctx)), (*transaction).reindex); err == nil {
			err = atomically(ctx, step)
		}
	}
	return result && err == nil, err
}

func (tx *transaction) check(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *transaction) get(key, field string) (value string, found bool) {
	value, err := tx.commands.HGet(key, field)
	if !errors.Is(err, store.ErrNotFound) {
		tx.check(err)
	}
	return value, err == nil
}

func (tx *transaction) getAll(key string) map[string]string {
	values, err := tx.commands.HGetAll(key)
	tx.check(err)
	return values
}

func (tx *transaction) set(key, field, value string) {
	_, err := tx.commands.HSet(key, field, value, expiry.Never())
	tx.check(err)
}

func (tx *transaction) del(key, field string) {
	_, err := tx.commands.HDel(key, field)
	tx.check(err)
}

func (tx *transaction) length(key string) int {
	n, err := tx.commands.HLen(key)
	tx.check(err)
	return n
}

// getMany takes one round trip to a server, after which get takes none for these fields.
func (tx *transaction) getMany(key string, fields []string) []store.Item {
	if len(fields) == 0 {
		return nil
	}
	items, err := tx.commands.HMGet(key, fields...)
	tx.check(err)
	return items
}

// dueAt rounds up, so that no job is early.
func (tx *transaction) dueAt(due time.Time) int64 {
	if due.IsZero() {
		return tx.now
	} else if year := due.UTC().Year(); year < 1 || year > 9999 {
		tx.check(fmt.Errorf("%w: a job cannot be due in the year %d", store.ErrInvalidArgument, year))
	}
	return due.Add(time.Millisecond - 1).UnixMilli()
}

func (tx *transaction) after(d time.Duration) int64 {
	return tx.dueAt(time.UnixMilli(tx.now).Add(max(d, 0)))
}

// job returns a waiting or running job. One that is damaged dies here, and is not found.
func (tx *transaction) job(id string) (_ record, found bool) {
	value, found := tx.get(tx.keys.jobs, id)
	job, whole := decodeRecord(id, value)
	if found && !whole {
		tx.bury(record{id: id, payload: value}, damagedRecord)
	}
	return job, whole
}

func (tx *transaction) add(id, payload string, due int64) (added bool) {
	_, exists := tx.job(id)
	if !exists {
		tx.schedule(record{id: id, payload: payload}, due)
	}
	return !exists
}

// schedule has a job wait, behind the others that are due at that time.
func (tx *transaction) schedule(job record, due int64) {
	job.due, job.serial = due, int64(tx.serial.Add(1))
	tx.put(job)
}

func (tx *transaction) put(job record) {
	tx.set(tx.keys.jobs, job.id, job.encode())
	tx.splice(job.entry(), 0)
}

// take removes a waiting or running job, with its entry or its lease.
func (tx *transaction) take(id string) (_ record, found bool) {
	job, found := tx.job(id)
	if found {
		tx.splice(job.entry(), 1)
		tx.remove(id)
	}
	return job, found
}

func (tx *transaction) remove(id string) {
	tx.del(tx.keys.jobs, id)
	tx.del(tx.keys.running, id)
}

// randomName names a lease or a dead job. It is unique, and no secret.
func randomName() string { return strconv.FormatUint(rand.Uint64(), 36) }
