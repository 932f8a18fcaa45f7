package queue_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/queue"
)

func Example() {
	backend, err := store.New(store.Options{}) // or durable.Open, or remote.New
	if err != nil {
		log.Fatal(err)
	}
	mails, err := queue.New(backend, "mails", queue.Options{Backoff: func(int) time.Duration { return time.Millisecond }})
	if err != nil {
		log.Fatal(err)
	}
	defer backend.Close()

	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	fmt.Println(mails.Add(ctx, "welcome:42", "ada@example.com", time.Now().Add(10*time.Millisecond)))
	fmt.Println(mails.Run(ctx, func(_ context.Context, job queue.Job) error {
		fmt.Println("attempt", job.Attempt, "to", job.Payload)
		if job.Attempt == 1 {
			return errors.New("no answer")
		}
		stop()
		return nil
	}))
	// Output:
	// true <nil>
	// attempt 1 to ada@example.com
	// attempt 2 to ada@example.com
	// <nil>
}
