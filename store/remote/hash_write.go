package remote

import (
	"github.com/wilt/wilt/expiry"
	"github.com/wilt/wilt/store"
)

// HSet is [store.Store.HSet]: HSETEX.
func (s *Store) HSet(key, field, value string, when expiry.When) (created bool, err error) {
	return only(s.HMSet(key, when, store.Pair{Name: field, Value: value}))
}

// HSetNX is [store.Store.HSetNX]: HSETEX FNX.
func (s *Store) HSetNX(key, field, value string, when expiry.When) (bool, error) {
	return s.HMSetNX(key, when, store.Pair{Name: field, Value: value})
}

// HSetXX is [store.Store.HSetXX]: HSETEX FXX.
func (s *Store) HSetXX(key, field, value string, when expiry.When) (bool, error) {
	return s.HMSetXX(key, when, store.Pair{Name: field, Value: value})
}

// HMSet is [store.Store.HMSet]: HSETEX.
func (s *Store) HMSet(key string, when expiry.When, pairs ...store.Pair) (created []bool, err error) {
	_, r, err := s.hset("", key, when, pairs)
	if err != nil {
		return nil, err
	}
	return each(len(pairs), r.flag), nil
}

// HMSetNX is [store.Store.HMSetNX]: HSETEX FNX.
func (s *Store) HMSetNX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	done, _, err := s.hset("NX", key, when, pairs)
	return done, err
}

// HMSetXX is [store.Store.HMSetXX]: HSETEX FXX.
func (s *Store) HMSetXX(key string, when expiry.When, pairs ...store.Pair) (bool, error) {
	done, _, err := s.hset("XX", key, when, pairs)
	return done, err
}

func (s *Store) hset(cond, key string, when expiry.When, pairs []store.Pair) (done bool, created *reply, err error) {
	args := append(make([]string, 0, 1+2*len(pairs)), cond)
	for _, pair := range pairs {
		args = append(args, pair.Name, pair.Value)
	}
	r, err := s.evalWhen(hsetScript, key, when, lastForField, args...)
	return r.flag(), r, err
}

var hsetScript = newScript(writes, `
local at, cond, reply = resolve(ARGV[1]), ARGV[2], {1}
open('hash')
if cond ~= '' then
  for i = 3, #ARGV, 2 do
    if cond == (fieldDeadline(ARGV[i]) and 'NX' or 'XX') then return {0} end
  end
end
for i = 3, #ARGV, 2 do
  reply[#reply + 1] = setField(ARGV[i], ARGV[i + 1], at) and 1 or 0
end
return reply`)

// HDel is [store.Store.HDel]: HDEL.
func (s *Store) HDel(key string, fields ...string) (int, error) {
	r, err := s.eval(hdelScript, []string{key}, fields...)
	return int(r.integer()), err
}

var hdelScript = newScript(writes, `
open('hash')
local count = 0
for _, field in ipairs(ARGV) do
  if fieldDeadline(field) then count = count + call('HDEL', key, field) end
end
return {count}`)

// HSetIfEqual is [store.Store.HSetIfEqual]: HGET and HSETEX.
func (s *Store) HSetIfEqual(key, field, old, value string, when expiry.When) (bool, error) {
	r, err := s.evalWhen(hsetIfScript, key, when, lastForField, field, old, value)
	return r.flag(), err
}

var hsetIfScript = newScript(writes, `
if not fieldDeadline(ARGV[2]) or call('HGET', key, ARGV[2]) ~= ARGV[3] then return {0} end
setField(ARGV[2], ARGV[4], resolve(ARGV[1]))
return {1}`)

// HDelIfEqual is [store.Store.HDelIfEqual]: HGET and HDEL.
func (s *Store) HDelIfEqual(key, field, value string) (bool, error) {
	return s.HSetIfEqual(key, field, value, "", expiry.After(0))
}
