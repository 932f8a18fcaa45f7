package durable

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"strings"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// call is a write that has been applied to a model, and can be made on a store.
type call func(store.Commands) error

func failure[T any](_ T, err error) error { return err }

// The keys of a history. Strings and hashes keep to their own, so no call fails.
var (
	stringKeys = []string{"s0", "s1", "s2"}
	hashKeys   = []string{"h0", "h1", ""}
	fieldNames = []string{"a", "b", ""}
)

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

// drawCall applies a random write to m, in which nothing is due.
func drawCall(random *rand.Rand, m model, now int64) call {
	str, hash, field := pick(random, stringKeys), pick(random, hashKeys), pick(random, fieldNames)
	value := numbered("v", random.IntN(1000)) + strings.Repeat("\x00", pick(random, []int{0, 0, 0, 0, 0, 40, 300}))
	deadline := pick(random, []int64{0, now + 1, now + 2, now + 3, now + 5})
	family := pick(random, [][]string{stringKeys, hashKeys})
	key, other := pick(random, family), pick(random, family)
	k, exists := m[key]

	switch kind := random.IntN(14); {
	case kind == 0:
		s := m[str]
		s.Value += value
		m[str] = s
		return func(s store.Commands) error { return failure(s.Append(str, value)) }
	case kind == 1 && exists:
		delete(m, key)
		return func(s store.Commands) error { return failure(s.Del(key)) }
	case kind == 2 && exists && deadline == 0:
		k.Deadline = 0
		m[key] = k
		return func(s store.Commands) error { return failure(s.Persist(key)) }
	case kind <= 3 && exists && deadline != 0:
		k.Deadline = deadline
		m[key] = k
		return func(s store.Commands) error { return failure(s.Expire(key, until(deadline), expiry.Always)) }
	case kind == 4 && exists && key != other:
		m[other] = k
		delete(m, key)
		return func(s store.Commands) error { return s.Rename(key, other) }
	case kind == 5 && exists && key != other:
		m[other] = k.clone()
		return func(s store.Commands) error { return s.Copy(key, other) }
	case kind == 6:
		m.deleteField(hash, field)
		return func(s store.Commands) error { return failure(s.HDel(hash, field)) }
	case kind == 7:
		if e, found := m[hash].Fields[field]; found {
			m.putField(hash, field, modelEntry{e.Value, now + 4})
		}
		return func(s store.Commands) error { return failure(s.HExpire(hash, field, until(now+4), expiry.Always)) }
	case kind == 8:
		var pairs []store.Pair
		for _, name := range fieldNames {
			m.putField(hash, name, modelEntry{value, deadline})
			pairs = append(pairs, store.Pair{Name: name, Value: value})
		}
		return func(s store.Commands) error { return failure(s.HMSet(hash, until(deadline), pairs...)) }
	case kind <= 10:
		m[str] = modelKey{modelEntry: modelEntry{value, deadline}}
		return func(s store.Commands) error { return s.Set(str, value, until(deadline)) }
	default:
		m.putField(hash, field, modelEntry{value, deadline})
		return func(s store.Commands) error { return failure(s.HSet(hash, field, value, until(deadline))) }
	}
}

var errAbort = errors.New("abort")

// drawTransaction is drawCall for several calls, which may be undone.
func drawTransaction(random *rand.Rand, m model, now int64) func(*Store) error {
	abort := random.IntN(4) == 0
	if abort {
		m = m.clone()
	}
	calls := []call{drawCall(random, m, now), drawCall(random, m, now), drawCall(random, m, now)}
	return func(s *Store) error {
		err := s.UpdateAll(func(tx *store.Tx) error {
			for _, call := range calls {
				if err := call(tx); err != nil {
					return err
				}
			}
			if abort {
				return errAbort
			}
			return nil
		})
		if errors.Is(err, errAbort) {
			return nil
		}
		return err
	}
}

func snapshotOf(s *store.Store) []byte {
	var out bytes.Buffer
	if err := s.Save(&out); err != nil {
		panic(err)
	}
	return out.Bytes()
}
