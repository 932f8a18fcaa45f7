package remote

import (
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
if not open('string') then return {0, ABSENT_KEY, ''} end
return {now(), math.min(call('PEXPIRETIME', key), INEXACT), call('GET', key)}`)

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
	return onString(s, key, func() (string, error) { return s.text(writes, args...) })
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
	return onString(s, key, func() (string, error) { return s.text(writes, "getdel", key) })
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
  reply[2 * i] = value and math.min(call('PEXPIRETIME', name), INEXACT) or ABSENT_KEY
  reply[2 * i + 1] = value or ''
end
return reply`)

// StrLen is [store.Store.StrLen]: STRLEN.
func (s *Store) StrLen(key string) (int, error) {
	return onString(s, key, func() (int, error) { return s.count(reads, "strlen", key) })
}

// Set is [store.Store.Set]: SET.
func (s *Store) Set(key, value string, when expiry.When) error {
	encoded, err := encodeWhen(when, lastForKey)
	if err != nil {
		return err
	}
	args := []any{"set", key, value}
	switch when {
	case expiry.Never():
	case expiry.Keep():
		// KEEPTTL alone would take over the deadline of a hash that has ended.
		return s.MSet(when, store.Pair{Name: key, Value: value})
	default:
		args = withDeadline(args, encoded)
	}
	_, err = s.text(writes, args...)
	return err
}

// SetNX is [store.Store.SetNX]: SET NX.
func (s *Store) SetNX(key, value string, when expiry.When) (bool, error) {
	return s.mset("NX", when, store.Pair{Name: key, Value: value})
}

// SetXX is [store.Store.SetXX]: SET XX.
func (s *Store) SetXX(key, value string, when expiry.When) (bool, error) {
	return s.mset("XX", when, store.Pair{Name: key, Value: value})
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
	encoded, err := encodeWhen(when, lastForKey)
	if err != nil || len(pairs) == 0 {
		return err == nil, err
	}
	keys, args := make([]string, len(pairs)), []string{encoded, cond}
	for i, pair := range pairs {
		keys[i], args = pair.Name, append(args, pair.Value)
	}
	r, err := s.eval(msetScript, keys, args...)
	return r.flag(), err
}

var msetScript = newScript(writes, `
local at, cond = resolve(ARGV[1]), ARGV[2]
for _, name in ipairs(KEYS) do
  if cond == (kind(name) == 'none' and 'XX' or 'NX') then return {0} end
end
for i, name in ipairs(KEYS) do setString(name, ARGV[i + 2], at) end
return {1}`)

// SetIfEqual is [store.Store.SetIfEqual]: SET IFEQ.
func (s *Store) SetIfEqual(key, old, value string, when expiry.When) (bool, error) {
	r, err := s.evalWhen(setIfScript, key, when, lastForKey, "==", old, value)
	return r.flag(), err
}

// SetIfNotEqual is [store.Store.SetIfNotEqual]: SET IFNE.
func (s *Store) SetIfNotEqual(key, old, value string, when expiry.When) (bool, error) {
	r, err := s.evalWhen(setIfScript, key, when, lastForKey, "!=", old, value)
	return r.flag(), err
}

var setIfScript = newScript(writes, `
local equal = open('string') and call('GET', key) == ARGV[3]
if equal ~= (ARGV[2] == '==') then return {0} end
setString(key, ARGV[4], resolve(ARGV[1]))
return {1}`)

// GetSet is [store.Store.GetSet]: SET GET.
func (s *Store) GetSet(key, value string, when expiry.When) (old string, existed bool, err error) {
	r, err := s.evalWhen(getSetScript, key, when, lastForKey, value)
	existed = r.more()
	return r.text(), existed, err
}

var getSetScript = newScript(writes, `
local reply = open('string') and {call('GET', key)} or {}
setString(key, ARGV[2], resolve(ARGV[1]))
return reply`)

// Append is [store.Store.Append]: APPEND.
func (s *Store) Append(key, suffix string) (int, error) {
	return onString(s, key, func() (int, error) { return s.count(writes, "append", key, suffix) })
}

// DelIfEqual is [store.Store.DelIfEqual]: DELEX IFEQ.
func (s *Store) DelIfEqual(key, value string) (bool, error) {
	r, err := s.eval(delIfScript, []string{key}, "==", value)
	return r.flag(), err
}

// DelIfNotEqual is [store.Store.DelIfNotEqual]: DELEX IFNE.
func (s *Store) DelIfNotEqual(key, value string) (bool, error) {
	r, err := s.eval(delIfScript, []string{key}, "!=", value)
	return r.flag(), err
}

var delIfScript = newScript(writes, `
if not open('string') or (call('GET', key) == ARGV[2]) ~= (ARGV[1] == '==') then return {0} end
return {call('DEL', key)}`)
