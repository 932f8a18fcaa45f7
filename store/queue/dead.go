package queue

import (
	"context"
	"fmt"
	"iter"
	"time"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// DeadJob is a job that will not be tried again unless [Queue.Retry] asks for it.
type DeadJob struct {
	Ref         string // tells this record from others, since an id can die more than once
	ID, Payload string
	Attempts    int    // 0 if the job's record was damaged, and then Payload is that record
	Error       string // the first KiB of the last attempt's error
	Died        time.Time
}

const damagedRecord = "the job's record is damaged"

// Dead lists the dead jobs, in no order. Like any scan, it may miss those that
// come or go meanwhile, and on Redis it can give one twice.
func (q *Queue) Dead(ctx context.Context) iter.Seq2[DeadJob, error] {
	return func(yield func(DeadJob, error) bool) {
		for field, err := range q.backend.Bind(ctx).HScan(q.keys.dead, "*") {
			if !yield(decodeDead(field.Name, field.Value), err) {
				return
			}
		}
	}
}

// Retry makes the dead job with that [DeadJob.Ref] due at once, with all its attempts.
// If a job with its id is waiting or running, Retry changes nothing and returns false.
// An unknown ref gives [store.ErrNotFound], and a damaged job [store.ErrInvalidArgument].
func (q *Queue) Retry(ctx context.Context, ref string) (added bool, err error) {
	return q.update(ctx, func(tx *transaction) bool {
		value, found := tx.get(q.keys.dead, ref)
		switch dead := decodeDead(ref, value); {
		case !found:
			tx.check(fmt.Errorf("%w: no dead job has the Ref %.100q", store.ErrNotFound, ref))
		case dead.Attempts == 0:
			tx.check(fmt.Errorf("%w: %s", store.ErrInvalidArgument, damagedRecord))
		case tx.add(dead.ID, dead.Payload, tx.now):
			tx.del(q.keys.dead, ref)
			return true
		}
		return false
	})
}

// bury moves a job that has no entry in the index to the dead ones.
func (tx *transaction) bury(job record, reason string) {
	tx.remove(job.id)
	value := pack(job.id, job.payload, decimal(job.attempts), reason[:min(len(reason), 1<<10)], decimal(tx.now))
	_, err := tx.commands.HSet(tx.keys.dead, randomName(), value, expiry.After(tx.options.KeepDead))
	tx.check(err)
}

func decodeDead(ref, value string) DeadJob {
	if items := unpack(value); len(items) == 5 {
		return DeadJob{ref, items[0], items[1], int(number(items[2])), items[3], time.UnixMilli(number(items[4]))}
	}
	return DeadJob{Ref: ref, Payload: value, Error: damagedRecord}
}
