package remote

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/store"
)

// effect is the most that a command does.
type effect uint8

const (
	reads  effect = iota // so it may be sent twice
	frees                // it deletes or changes deadlines, as a full server allows
	writes               // it may add data
)

// once is a command that go-redis does not retry. Left to itself, it resends
// any command after a timeout or a broken connection, when the server may well
// have run it. Each of its retry loops (single, Sentinel, cluster, pipeline)
// asks NoRetry first. A cluster client still follows MOVED, ASK and READONLY,
// which all say that the command has not run.
//
// Every write goes as one, since even a second SET can undo another client's.
// None may be a command that a cluster client splits by slot, such as DEL or
// MSET, because the parts are new commands that would be retried.
type once struct{ redis.Cmder }

func (once) NoRetry() bool { return true }

func (e effect) guard(cmd redis.Cmder) redis.Cmder {
	if e != reads {
		return once{cmd}
	}
	return cmd
}

// send runs cmd, which then holds its reply.
func (s *Store) send(e effect, cmd redis.Cmder) error {
	if err := cmp.Or(s.broken, checkSizes(cmd)); err != nil {
		return err
	}
	switch {
	case e != reads && s.revocation != nil:
		return s.translate(s.revokeAndSend(once{cmd}))
	case e == reads && s.mayCache: // a pipeline goes round the cache
		return s.translate(s.insist(func() error { return s.pipeline(cmd) }))
	default:
		return s.translate(s.insist(func() error { return s.client.Process(s.ctx, e.guard(cmd)) }))
	}
}

// pipeline sends commands in one round trip, and returns the error of the last.
func (s *Store) pipeline(cmds ...redis.Cmder) error {
	pipe := s.client.Pipeline()
	for _, cmd := range cmds {
		cmd.SetErr(nil)
		_ = pipe.Process(s.ctx, cmd) // only queues it
	}
	_, err := pipe.Exec(s.ctx)
	if last := cmds[len(cmds)-1].Err(); last != nil || errors.As(err, new(redis.Error)) {
		return last
	}
	return err
}

// revokeAndSend sends the store's revocations, and then cmd. They are commands of
// their own because a script on a key and its leases would have to wait for a slot
// that is moving.
func (s *Store) revokeAndSend(cmd redis.Cmder) error {
	cmds := s.revocation.commands(s.ctx)
	err := s.insist(func() error { return s.pipeline(append(cmds, cmd)...) })
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	// The server may have become ready between a revocation and cmd. Any other refusal
	// is to a user who has no right to leases, and whose loads take none.
	for _, revocation := range cmds {
		if isPassing(revocation.Err()) {
			if err := s.insist(func() error { return s.pipeline(revocation) }); err != nil {
				return err
			}
		}
	}
	return err
}

func checkSizes(cmd redis.Cmder) error {
	for _, arg := range cmd.Args() {
		if text, ok := arg.(string); ok && len(text) > store.MaxStringBytes {
			return fmt.Errorf("%w: a string of %d bytes", store.ErrTooLarge, len(text))
		}
	}
	return nil
}

// text runs a command that answers with a string, or with nil for a miss.
func (s *Store) text(e effect, args ...any) (string, error) {
	cmd := redis.NewStringCmd(s.ctx, args...)
	if err := s.send(e, cmd); err != nil {
		return "", err
	}
	return cmd.Val(), nil
}

// count runs a command that answers with an integer.
func (s *Store) count(e effect, args ...any) (int, error) {
	cmd := redis.NewIntCmd(s.ctx, args...)
	if err := s.send(e, cmd); err != nil {
		return 0, err
	}
	return int(cmd.Val()), nil
}

// list runs a read that answers with strings.
func (s *Store) list(args ...any) ([]string, error) {
	cmd := redis.NewStringSliceCmd(s.ctx, args...)
	if err := s.send(reads, cmd); err != nil {
		return nil, err
	}
	return cmd.Val(), nil
}

// onString runs a plain command that finds a string. The server refuses one on a
// hash whose fields have all expired but are not swept yet, which is a miss.
func onString[T any](s *Store, key string, command func() (T, error)) (T, error) {
	result, err := command()
	if !errors.Is(err, store.ErrWrongType) {
		return result, err
	}
	switch kind, typeErr := s.Type(key); {
	case typeErr != nil:
		return result, typeErr
	case kind == store.TypeNone:
		return result, store.ErrNotFound
	case kind == store.TypeHash:
		return result, err
	}
	return command() // it has become a string meanwhile
}
