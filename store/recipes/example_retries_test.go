package recipes_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strconv"
	"time"

	"github.com/wilt/wilt/clock"
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/durable"
)

const maxAttempts = 5

// Schedule has a job tried after a pause that doubles with each attempt.
func Schedule(s store.Commands, job string, attempt int) error {
	_, err := s.HSet("retries", job, strconv.Itoa(attempt), expiry.After(time.Second<<attempt))
	return err
}

// Retrier returns the OnExpired that tries the jobs. After a crash a job can be
// tried again although it succeeded, so try must be harmless to repeat.
func Retrier(try func(job string, attempt int) error) func(*store.Store, store.Event) {
	return func(s *store.Store, e store.Event) {
		if e.Key != "retries" {
			return
		}
		attempt, _ := strconv.Atoi(e.Value)
		err := try(e.Field, attempt)
		if err != nil && attempt < maxAttempts {
			err = Schedule(s, e.Field, attempt+1)
		}
		if err != nil {
			slog.Error("no further attempt is scheduled", "job", e.Field, "error", err)
		}
	}
}

// A job that fails twice, while its service restarts between any two attempts.
func Example_retries() {
	dir, err := os.MkdirTemp("", "retries")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	now := clock.NewMock()
	options := durable.Options{Store: store.Options{Clock: now}}
	options.OnExpired = Retrier(func(job string, attempt int) error {
		fmt.Println(job, "attempt", attempt)
		if attempt < 3 {
			return errors.New("no answer")
		}
		return nil
	})

	for run := range 5 {
		s, err := durable.Open(dir, options)
		if err != nil {
			panic(err)
		}
		if run == 0 {
			err = Schedule(s, "invoice-7", 1)
		}
		s.Sweep() // waits for the handler, as a real service has no need to
		if err := errors.Join(err, s.Close()); err != nil {
			panic(err)
		}
		now.Add(time.Minute) // The pause ends while nothing runs.
	}
	// Output:
	// invoice-7 attempt 1
	// invoice-7 attempt 2
	// invoice-7 attempt 3
}
