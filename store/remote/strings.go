package remote

import (
	"errors"
	"strings"

	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// Get is [store.Store.Get]: GET.
func (s *Store) Get(key string) (string, error) {
	return onString(s, key, func() (string, error) { return s.text(reads, "get", key) })
}

// GetWithTTL is [store.Store.GetWithTTL]: GET and PEXPIRETIME.
func (s *Store) GetWithTTL(key string) (string, expiry.TTL, error) {
	return found(only(s.readKeys(getWithTTLScript, key)))
}

var getWithTTLScript = newScript(reads, `
local value = getString()
return value and {now(), keyDeadline(key), value} or {0, ABSENT_KEY}`)

// GetEx is [store.Store.GetEx]: GETEX.
func (s *Store) GetEx(key string, when expiry.When) (string, error) {
	encoded, err := encodeWhen(when, lastForKey)
	if err != nil {
		return "", err
	}
	args := []any{"getex", key}
	switch when {
	case expiry.Keep():
		return s.Get(key)
	case expiry.Never():
		args = append(args, "persist")
	default:
		args = withDeadline(args, encoded)
	}
	return onString(s, key, func() (string, error) { return s.changing(when, key).text(writes, args...) })
}

// withDeadline appends the option of SET or GETEX for an encoded deadline.
func withDeadline(args []any, encoded string) []any {
	if ttl, ok := strings.CutPrefix(encoded, "+"); ok {
		return append(args, "px", ttl)
	}
	return append(args, "pxat", encoded)
}

// GetDel is [store.Store.GetDel]: GETDEL.
func (s *Store) GetDel(key string) (string, error) {
	return onString(s, key, func() (string, error) { return s.deleting(key).text(writes, "getdel", key) })
}

// MGet is [store.Store.MGet]: GET and PEXPIRETIME of each key.
func (s *Store) MGet(keys ...string) ([]store.Item, error) {
	if len(keys) == 0 {
		return []store.Item{}, nil
	}
	return s.readKeys(mgetScript, keys...)
}

var mgetScript = newScript(reads, `
local reply = {now()}
for i, name in ipairs(KEYS) do
  local value = call('MGET', name)[1]
  reply[2 * i], reply[2 * i + 1] = value and keyDeadline(name) or ABSENT_KEY, value
end
return reply`)

// StrLen is [store.Store.StrLen]: STRLEN.
func (s *Store) StrLen(key string) (int, error) {
	length, err := onString(s, key, func() (int, error) { return s.count(reads, "strlen", key) })
	if errors.Is(err, store.ErrNotFound) {
		return 0, nil
	}
	return length, err
}

// Set is [store.Store.Set]: SET.
func (s *Store) Set(key, value string, when expiry.When) error {
	if when == expiry.Keep() {
		// KEEPTTL alone would take over the deadline of a hash that has ended.
		return s.MSet(when, store.Pair{Name: key, Value: value})
	}
	return s.set(key, value, when)
}

// set sends a plain SET with these options.
func (s *Store) set(key, value string, when expiry.When, options ...any) error {
	encoded, err := encodeValueWhen(when, lastForKey)
	if err != nil {
		return err
	}
	args := append([]any{"set", key, value}, options...)
	switch when {
	case expiry.Never():
	case expiry.Keep():
		args = append(args, "keepttl")
	default:
		args = withDeadline(args, encoded)
	}
	return errOf(s.changing(when, key).text(writes, args...))
}

// SetNX is [store.Store.SetNX]: SET NX GET.
func (s *Store) SetNX(key, value string, when expiry.When) (bool, error) {
	return s.setIf("NX", key, value, when)
}

// SetXX is [store.Store.SetXX]: SET XX GET.
func (s *Store) SetXX(key, value string, when expiry.When) (bool, error) {
	return s.setIf("XX", key, value, when)
}

// setIf adds GET to have the server refuse a hash, which may have ended.
func (s *Store) setIf(cond, key, value string, when expiry.When) (bool, error) {
	switch err := s.set(key, value, when, cond, "get"); {
	case errors.Is(err, store.ErrWrongType):
		return s.mset(cond, when, store.Pair{Name: key, Value: value})
	case errors.Is(err, store.ErrNotFound):
		return cond == "NX", nil
	default:
		return err == nil && cond == "XX", err
	}
}

// MSet is [store.Store.MSet]: SET of each key.
func (s *Store) MSet(when expiry.When, pairs ...store.Pair) error {
	_, err := s.mset("", when, pairs...)
	return err
}

// MSetNX is [store.Store.MSetNX]: SET of each key, if none exists.
func (s *Store) MSetNX(when expiry.When, pairs ...store.Pair) (bool, error) {
	return s.mset("NX", when, pairs...)
}

func (s *Store) mset(cond string, when expiry.When, pairs ...store.Pair) (bool, error) {
	if len(pairs) == 0 {
		_, err := encodeWhen(when, lastForKey)
		return err == nil, err
	}
	encoded, err := encodeValueWhen(when, lastForKey)
	if err != nil {
		return false, err
	}
	pairs, _ = lastOfEach(pairs)
	keys, args := make([]string, len(pairs)), []string{encoded, cond}
	for i, pair := range pairs {
		keys[i], args = pair.Name, append(args, pair.Value)
	}
	r, err := s.changing(when, keys...).eval(msetScript, keys, args...)
	return r.flag(), err
}

var msetScript = newScript(writes, `
local when, cond, existed = ARGV[1], ARGV[2], {}
for i = 1, (cond ~= '' or when == 'keep') and #KEYS or 0 do
  existed[i] = kind(KEYS[i]) ~= 'none'
  if cond == (existed[i] and 'NX' or 'XX') then return {0} end
end
for i = 1, #KEYS do setString(KEYS[i], ARGV[i + 2], when, existed[i]) end
return {1}`)

// lastOfEach returns each name once, in its first place and with its last value,
// and says which pairs were repeats.
func lastOfEach(pairs []store.Pair) (distinct []store.Pair, repeated []bool) {
	places, repeated := make(map[string]int, len(pairs)), make([]bool, len(pairs))
	for i, pair := range pairs {
		if place, seen := places[pair.Name]; seen {
			distinct[place], repeated[i] = pair, true
		} else {
			places[pair.Name], distinct = len(distinct), append(distinct, pair)
		}
	}
	return distinct, repeated
}

// SetIfEqual is [store.Store.SetIfEqual]: SET IFEQ.
func (s *Store) SetIfEqual(key, old, value string, when expiry.When) (bool, error) {
	r, err := s.changing(when, key).evalWhen(setIfScript, key, when, lastForKey, "==", old, value)
	return r.flag(), err
}

// SetIfNotEqual is [store.Store.SetIfNotEqual]: SET IFNE.
func (s *Store) SetIfNotEqual(key, old, value string, when expiry.When) (bool, error) {
	r, err := s.changing(when, key).evalWhen(setIfScript, key, when, lastForKey, "!=", old, value)
	return r.flag(), err
}

var setIfScript = newScript(writes, `
local old = getString()
if (old == ARGV[2]) ~= (ARGV[1] == '==') then return {0} end
setString(key, ARGV[3], ARGV[4], old)
return {1}`)

// GetSet is [store.Store.GetSet]: SET GET.
func (s *Store) GetSet(key, value string, when expiry.When) (old string, existed bool, err error) {
	r, err := s.changing(when, key).evalWhen(getSetScript, key, when, lastForKey, value)
	existed = r.more()
	return r.text(), existed, err
}

var getSetScript = newScript(writes, `
local old = getString()
setString(key, ARGV[1], ARGV[2], old)
return old and {old} or {}`)

// Append is [store.Store.Append]: APPEND.
func (s *Store) Append(key, suffix string) (int, error) {
	length, err := s.changing(expiry.Keep(), key).count(writes, "append", key, suffix)
	if !errors.Is(err, store.ErrWrongType) {
		return length, err
	}
	r, err := s.eval(appendScript, []string{key}, suffix) // it may be a hash that has ended
	return int(r.integer()), err
}

var appendScript = newScript(writes, `
if kind(key) ~= 'none' then return {call('APPEND', key, ARGV[1])} end
call('SET', key, ARGV[1])
return {#ARGV[1]}`)

// DelIfEqual is [store.Store.DelIfEqual]: DELEX IFEQ.
func (s *Store) DelIfEqual(key, value string) (bool, error) {
	r, err := s.deleting(key).eval(delIfScript, []string{key}, "==", value)
	return r.flag(), err
}

// DelIfNotEqual is [store.Store.DelIfNotEqual]: DELEX IFNE.
func (s *Store) DelIfNotEqual(key, value string) (bool, error) {
	r, err := s.deleting(key).eval(delIfScript, []string{key}, "!=", value)
	return r.flag(), err
}

var delIfScript = newScript(frees, `
local value = getString()
if not value or (value == ARGV[2]) ~= (ARGV[1] == '==') then return {0} end
return {call('UNLINK', key)}`)
