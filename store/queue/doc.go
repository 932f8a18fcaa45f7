// Package queue runs jobs when they are due, at least once, on any
// [store.Backend]: in memory, in a directory, or on Redis.
//
//	mails, err := queue.New(backend, "mails", queue.Options{})
//	...
//	added, err := mails.Add(ctx, "welcome:42", "ada@example.com", time.Now().Add(time.Hour))
//	...
//	err = mails.Run(ctx, func(ctx context.Context, job queue.Job) error {
//		return send(ctx, job.Payload)
//	})
//
// A job waits until it is due, and then runs under a lease, which is renewed
// until its handler returns. An error or a panic means another attempt after a
// pause. So does the death of the process, once the lease has ended, which is why
// a handler must be harmless to repeat. A job that is out of attempts is dead: it
// is kept for a time, and can be listed and retried.
//
// Any number of goroutines and processes may use one queue. The backend's clock
// decides what is due. docs/queue.md has the details.
package queue
