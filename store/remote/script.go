package remote

import (
	"crypto/sha1"
	_ "embed"
	"encoding/hex"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
	"github.com/wilt/wilt/store/internal/deadline"
)

// prelude is the helpers that every script starts with.
//
//go:embed prelude.lua
var prelude string

// script is a Lua program that answers with a flat list of strings and
// integers. It stands in for redis.Script, whose commands cannot be made [once].
type script struct {
	effect         effect
	source, digest string
}

func newScript(e effect, body string) *script { return scriptOf(e, prelude+body) }

func scriptOf(e effect, source string) *script {
	digest := sha1.Sum([]byte(source))
	return &script{e, source, hex.EncodeToString(digest[:])}
}

// byDigest and bySource return the command that runs p.
func (s *Store) byDigest(p *script, keys, args []string) *redis.StringSliceCmd {
	return s.evalCommand("evalsha", p.digest, keys, args)
}

func (s *Store) bySource(p *script, keys, args []string) *redis.StringSliceCmd {
	return s.evalCommand("eval", p.source, keys, args)
}

func (s *Store) evalCommand(name, program string, keys, args []string) *redis.StringSliceCmd {
	words := append(make([]any, 0, 3+len(keys)+len(args)), name, program, len(keys))
	for _, key := range keys {
		words = append(words, key)
	}
	for _, arg := range args {
		words = append(words, arg)
	}
	return redis.NewStringSliceCmd(s.ctx, words...)
}

// unloaded reports that the server did not know the script, and so ran nothing.
func unloaded(err error) bool { return redis.HasErrorPrefix(err, "NOSCRIPT") }

// eval runs p. After an error the reply is empty.
func (s *Store) eval(p *script, keys []string, args ...string) (*reply, error) {
	cmd := s.byDigest(p, keys, args)
	err := s.send(p.effect, cmd)
	if unloaded(err) {
		cmd = s.bySource(p, keys, args)
		err = s.send(p.effect, cmd)
	}
	if err != nil {
		return &reply{}, err
	}
	return &reply{cmd.Val()}, nil
}

// evalWhen runs p on one key, with when, encoded, before the other arguments.
func (s *Store) evalWhen(p *script, key string, when expiry.When, last int64, args ...string) (*reply, error) {
	encoded, err := encodeWhen(when, last)
	if err != nil {
		return &reply{}, err
	}
	return s.eval(p, []string{key}, append([]string{encoded}, args...)...)
}

// The last deadline that each kind of entry can carry.
var (
	lastForKey   = deadline.MaxKey.UnixMilli()
	lastForField = deadline.MaxField.UnixMilli()
)

// distant is a TTL of about a thousand years. From there on, the deadline is
// worked out on this side, where it can be checked and added without rounding,
// and where a difference between the two clocks no longer matters.
const distant = 1 << 45

// encodeWhen returns "never", "keep", a positive Unix millisecond, or "+" and
// a positive number of milliseconds from the server's now.
func encodeWhen(when expiry.When, last int64) (string, error) {
	if err := when.Err(); err != nil {
		return "", err
	}
	switch when {
	case expiry.Never():
		return "never", nil
	case expiry.Keep():
		return "keep", nil
	}
	at, _ := when.AbsoluteMilli()
	ttl, _ := when.RelativeMilli()
	if ttl > 0 {
		if ttl < distant {
			return "+" + decimal(ttl), nil
		}
		at = time.Now().UnixMilli() + ttl
	}
	if at > last || at < 0 && ttl > 0 {
		return "", fmt.Errorf("%w: %v is past the last deadline", store.ErrInvalidExpiry, when)
	}
	return decimal(max(at, 1)), nil
}

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

// reply is what is left to read of a script's answer. Past the end it gives
// zero values.
type reply struct{ words []string }

func (r *reply) more() bool { return len(r.words) > 0 }

func (r *reply) text() string {
	if !r.more() {
		return ""
	}
	word := r.words[0]
	r.words = r.words[1:]
	return word
}

func (r *reply) integer() int64 {
	n, _ := strconv.ParseInt(r.text(), 10, 64) // the scripts put only integers here
	return n
}

func (r *reply) flag() bool { return r.text() == "1" }

func (r *reply) result() expiry.Result { return expiry.Result(r.integer()) }

// What stands in for a deadline in a reply, and the first deadline that a
// script cannot report exactly. The prelude has the same.
const (
	absentKey   = -3
	absentField = -2
	forever     = -1
	inexact     = 1 << 53
)

func ttlAt(now, at int64) expiry.TTL {
	switch at {
	case absentKey:
		return expiry.TTLWithout(expiry.NoKey)
	case absentField:
		return expiry.TTLWithout(expiry.NoField)
	case forever:
		return expiry.TTLWithout(expiry.NoDeadline)
	default:
		return expiry.TTLUntilMilli(at, at-now)
	}
}

// each reads n answers.
func each[T any](n int, read func() T) []T {
	answers := make([]T, n)
	for i := range answers {
		answers[i] = read()
	}
	return answers
}

// only turns the answer of a call on several entries into that for one.
func only[T any](answers []T, err error) (T, error) {
	if err != nil {
		var zero T
		return zero, err
	}
	return answers[0], nil
}

// found turns an Item into the answer of a call for which a miss is an error.
func found(item store.Item, err error) (string, expiry.TTL, error) {
	if err == nil && !item.Found() {
		err = store.ErrNotFound
	}
	return item.Value, item.TTL, err
}
