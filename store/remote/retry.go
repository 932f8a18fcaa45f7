package remote

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/redis/go-redis/v9"
)

// patience is how long a call goes on after its first passing refusal.
const patience = 5 * time.Second

// passing matches the error replies that say "not now". The last is to a script
// that touched a missing key of a migrating slot. That happens before its first
// write, when Redis has just dropped a hash that had ended, or else to a chunk of
// package transfer, which is to be written over again.
var passing = regexp.MustCompile(`^(TRYAGAIN|LOADING|CLUSTERDOWN|MASTERDOWN|READONLY|BUSY|MOVED|ASK) ` +
	`|^ERR (max number of clients|(Script a|A)ttempted to access a non local key)`)

// isPassing reports a refusal that proves that nothing ran, and that may not last.
func isPassing(err error) bool {
	var refusal redis.Error
	return errors.Is(err, redis.ErrPoolTimeout) || errors.Is(err, errUnsettled) ||
		errors.As(err, &refusal) && passing.MatchString(refusal.Error())
}

// withoutRetries returns the store for a call that has a better course than to wait.
func (s *Store) withoutRetries() *Store {
	hasty := *s
	hasty.noRetries = true
	return &hasty
}

// insist repeats try while it meets passing refusals, within patience.
func (s *Store) insist(try func() error) error {
	err := try()
	if err == nil || s.noRetries || !isPassing(err) {
		return err
	}
	for n, start := 0, time.Now(); isPassing(err) && time.Since(start) < patience; n++ {
		if ended := s.backOff(n, 250*time.Millisecond); ended != nil {
			return errors.Join(ended, err)
		}
		err = try()
	}
	return err
}

// backOff waits after the nth failure, for a random time whose bound doubles
// from a millisecond up to longest. It fails if the context ends first.
func (s *Store) backOff(n int, longest time.Duration) error {
	select {
	case <-time.After(rand.N(min(time.Millisecond<<min(n, 16), longest))):
		return nil
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}
