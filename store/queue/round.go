package queue

import (
	"sort"
	"time"
)

// A Run does its work on the backend in rounds. A round is one transaction, which
// settles the Run's attempts and then claims a job for each free worker. So a busy Run
// shares a commit among many jobs, and its workers do not conflict with each other.

// settle records the attempts that have ended, and renews the leases of the others
// once a third has passed. It reads no lease of another Run.
func (tx *transaction) settle(attempts []*attempt) {
	var ids, ended []string
	for _, a := range attempts {
		if ids = append(ids, a.ID); a.outcome != nil {
			ended = append(ended, a.ID)
		}
	}
	tx.getMany(tx.keys.jobs, ended)
	for i, lease := range tx.getMany(tx.keys.running, ids) {
		a := attempts[i]
		switch token, end := decodeLease(lease.Value); {
		case token != a.token:
			a.leaseEnd = tx.now
		case a.outcome != nil:
			tx.release(a.ID, *a.outcome)
		case end < tx.after(tx.options.Lease/3*2):
			tx.lease(a)
		default:
			a.leaseEnd = end
		}
	}
}

func (tx *transaction) lease(a *attempt) {
	a.leaseEnd = tx.after(tx.options.Lease)
	tx.set(tx.keys.running, a.ID, pack(a.token, decimal(a.leaseEnd)))
}

// release ends a lease, and does with its job what the outcome says.
func (tx *transaction) release(id string, o outcome) {
	job, found := tx.job(id)
	if tx.remove(id); o.failed {
		job.attempts++
	}
	switch {
	case !found || o.done:
	case o.last || o.failed && job.attempts >= int64(tx.options.MaxAttempts):
		tx.bury(job, o.reason)
	case o.postponed:
		tx.schedule(job, tx.after(o.delay))
	default:
		tx.put(job)
	}
}

// claim leases up to n jobs that are due, among them those whose leases have ended.
// It brings next forward to when there will be another.
func (tx *transaction) claim(n int, next int64) (claimed []*attempt, _ int64) {
	for id, value := range tx.getAll(tx.keys.running) {
		if _, end := decodeLease(value); end > tx.now {
			next = min(next, end)
		} else {
			tx.release(id, outcome{failed: true, reason: "the lease ended: the job's process died, stalled or lost its connection"})
		}
	}
	for len(claimed) < n && tx.err == nil {
		entries := tx.front()
		if len(entries) == 0 {
			break
		} else if due := dueOf(entries[0]); due > tx.now {
			return claimed, min(next, due)
		}
		ids := make([]string, sort.Search(min(len(entries), n-len(claimed)), func(i int) bool { return dueOf(entries[i]) > tx.now }))
		for i := range ids {
			ids[i] = entries[i][idOffset:]
		}
		tx.splice(entries[0], len(ids))
		tx.getMany(tx.keys.jobs, ids)
		for i, id := range ids {
			// A job that was damaged, or deleted by hand, has left its entry behind.
			if job, found := tx.job(id); found && job.entry() == entries[i] {
				a := &attempt{Job: Job{id, job.payload, int(job.attempts) + 1, time.UnixMilli(job.due)}, token: randomName()}
				tx.lease(a)
				claimed = append(claimed, a)
			}
		}
	}
	return claimed, next
}
