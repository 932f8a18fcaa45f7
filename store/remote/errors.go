package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store"
)

// The errors that only a remote store gives, to be tested with errors.Is. A
// call that returns one has changed nothing.
var (
	// ErrCrossSlot reports a call on keys that a cluster keeps apart.
	ErrCrossSlot = errors.New("keys are in different cluster slots: give them the same hash tag, as in {user:1}:name and {user:1}:cart")
	// ErrServerTooOld reports a server that lacks a command that the call needs.
	ErrServerTooOld = errors.New("server is too old: field TTLs came with Redis 7.4 or Valkey 9.0")
)

// refusals gives the sentinel for each error reply, by how the reply starts.
var refusals = []struct {
	prefix   string
	sentinel error
}{
	{"WRONGTYPE", store.ErrWrongType},
	{"CROSSSLOT", ErrCrossSlot},
	{"OOM", store.ErrFull},
	{"value is not an integer", store.ErrNotInteger},
	{"hash value is not an integer", store.ErrNotInteger},
	{"value is not a valid float", store.ErrNotFloat},
	{"hash value is not a float", store.ErrNotFloat},
	{"increment or decrement would overflow", store.ErrOverflow},
	{"increment would produce NaN", store.ErrOverflow},
	{"value is NaN or Infinity", store.ErrOverflow},
	{"string exceeds maximum allowed size", store.ErrTooLarge},
}

// tooOld matches what a server says of a script that calls a command that it
// lacks and, before Redis 7, of a script that starts with "#!lua".
var tooOld = regexp.MustCompile(`Unknown (Redis )?command called from|Invalid command passed to|^Error compiling script`)

// translate turns an error of go-redis into that of the embedded store.
func (s *Store) translate(err error) error {
	var refusal redis.Error
	switch {
	case err == nil:
		return nil
	case errors.Is(err, redis.Nil):
		return store.ErrNotFound
	case errors.Is(err, redis.ErrClosed):
		return store.ErrClosed
	case !errors.As(err, &refusal):
		return s.unanswered(err)
	}
	text := strings.TrimPrefix(refusal.Error(), "ERR ")
	for _, r := range refusals {
		if strings.HasPrefix(text, r.prefix) {
			return r.sentinel
		}
	}
	if tooOld.MatchString(text) {
		return fmt.Errorf("%w (%w)", ErrServerTooOld, err)
	}
	return fmt.Errorf("remote store: %w", err)
}

// unanswered handles the error of a call that got no reply.
func (s *Store) unanswered(err error) error {
	// The master may have died. A cluster client would go on asking it for up
	// to a minute after a replica has taken over. The reload does not wait.
	if cluster, ok := s.client.(clusterClient); ok {
		cluster.ReloadState(s.ctx)
	}
	// go-redis reports a context's deadline as the socket's.
	if deadline, ok := s.ctx.Deadline(); ok && errors.Is(err, os.ErrDeadlineExceeded) && !time.Now().Before(deadline) {
		return fmt.Errorf("remote store: %w (%w)", context.DeadlineExceeded, err)
	}
	return fmt.Errorf("remote store: %w", err)
}
